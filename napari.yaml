name: napari-gestalt
display_name: Gestalt
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: napari-gestalt.superpixels
      title: Superpixels
      python_name: napari_gestalt.widgets:SuperpixelsPanel
    - id: napari-gestalt.normalized_cut
      title: Normalized cut
      python_name: napari_gestalt.widgets:NormalizedCutPanel
    - id: napari-gestalt.objects
      title: Objects (DBSCAN)
      python_name: napari_gestalt.widgets:ObjectsPanel
    - id: napari-gestalt.cluster
      title: Cluster
      python_name: napari_gestalt.widgets:ClusterPanel
    - id: napari-gestalt.cut_points
      title: Cut points
      python_name: napari_gestalt.widgets:CutPointsPanel
    - id: napari-gestalt.annotate
      title: Annotate
      python_name: napari_gestalt.widgets:AnnotatePanel
    - id: napari-gestalt.learn
      title: Learn
      python_name: napari_gestalt.widgets:LearnPanel
    - id: napari-gestalt.compare
      title: Compare
      python_name: napari_gestalt.widgets:ComparePanel
    - id: napari-gestalt.recover
      title: Recover labels
      python_name: napari_gestalt.widgets.controls.recovery:RecoverPanel
    - id: napari-gestalt.sample_photo
      title: Coffee (photo)
      python_name: napari_gestalt.samples:photo
    - id: napari-gestalt.sample_tissue
      title: Stained tissue (RGB)
      python_name: napari_gestalt.samples:tissue
    - id: napari-gestalt.sample_nuclei
      title: Synthetic nuclei (16-bit)
      python_name: napari_gestalt.samples:nuclei
    - id: napari-gestalt.sample_cells_3d
      title: Synthetic cells (3D, two channels)
      python_name: napari_gestalt.samples:cells_3d
    - id: napari-gestalt.sample_grid
      title: Small grid (points)
      python_name: napari_gestalt.samples:grid
    - id: napari-gestalt.sample_blocks
      title: Two blocks (points)
      python_name: napari_gestalt.samples:blocks
    - id: napari-gestalt.sample_ring_and_blobs
      title: Ring and blobs (points)
      python_name: napari_gestalt.samples:ring_and_blobs
    - id: napari-gestalt.write_tiff
      title: Save labels as OME-TIFF
      python_name: napari_gestalt.layers.saving:write_tiff
    - id: napari-gestalt.write_zarr
      title: Save labels as OME-Zarr
      python_name: napari_gestalt.layers.saving:write_zarr
    - id: napari-gestalt.get_reader
      title: Open images and labels
      python_name: napari_gestalt.widgets.opening:get_reader
  readers:
    - command: napari-gestalt.get_reader
      filename_patterns:
        ["*.tif", "*.tiff", "*.btf", "*.tf8", "*.svs", "*.lsm", "*.companion.ome", "*.zarr",
         "*.png", "*.jpg", "*.jpeg", "*.nd2", "*.czi", "*.lif", "*.dv"]
      accepts_directories: true
  writers:
    - command: napari-gestalt.write_tiff
      display_name: labels as OME-TIFF
      layer_types: [labels]
      filename_extensions: [.ome.tif, .ome.tiff]
    - command: napari-gestalt.write_zarr
      display_name: labels as OME-Zarr
      layer_types: [labels]
      filename_extensions: [.ome.zarr]
  widgets:
    - command: napari-gestalt.superpixels
      display_name: Superpixels
    - command: napari-gestalt.normalized_cut
      display_name: Normalized cut
    - command: napari-gestalt.objects
      display_name: Objects (DBSCAN)
    - command: napari-gestalt.cluster
      display_name: Cluster
    - command: napari-gestalt.cut_points
      display_name: Cut points
    - command: napari-gestalt.annotate
      display_name: Annotate
    - command: napari-gestalt.learn
      display_name: Learn
    - command: napari-gestalt.compare
      display_name: Compare
    - command: napari-gestalt.recover
      display_name: Recover labels
  menus:
    napari/layers/segment:
      - command: napari-gestalt.superpixels
      - command: napari-gestalt.normalized_cut
      - command: napari-gestalt.objects
      - command: napari-gestalt.cluster
      - command: napari-gestalt.cut_points
    napari/layers/annotate:
      - command: napari-gestalt.annotate
      - command: napari-gestalt.learn
    napari/layers/measure:
      - command: napari-gestalt.compare
  sample_data:
    - key: photo
      display_name: Coffee (photo)
      command: napari-gestalt.sample_photo
    - key: tissue
      display_name: Stained tissue (RGB)
      command: napari-gestalt.sample_tissue
    - key: nuclei
      display_name: Synthetic nuclei (16-bit)
      command: napari-gestalt.sample_nuclei
    - key: cells_3d
      display_name: Synthetic cells (3D, two channels)
      command: napari-gestalt.sample_cells_3d
    - key: grid
      display_name: Small grid (points)
      command: napari-gestalt.sample_grid
    - key: blocks
      display_name: Two blocks (points)
      command: napari-gestalt.sample_blocks
    - key: ring_and_blobs
      display_name: Ring and blobs (points)
      command: napari-gestalt.sample_ring_and_blobs
