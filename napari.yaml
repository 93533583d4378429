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
    - id: napari-gestalt.compare
      title: Compare
      python_name: napari_gestalt.widgets:ComparePanel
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
    - command: napari-gestalt.compare
      display_name: Compare
  menus:
    napari/layers/segment:
      - command: napari-gestalt.superpixels
      - command: napari-gestalt.normalized_cut
      - command: napari-gestalt.objects
      - command: napari-gestalt.cluster
      - command: napari-gestalt.cut_points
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
