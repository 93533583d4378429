"""The panels of Layers > Segment. napari passes the viewer to an argument of this name."""

from napari.components import ViewerModel

from .method_panel import MethodPanel


class SuperpixelsPanel(MethodPanel):
    """Small pieces that follow the image's edges."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, ["superpixels"])


class NormalizedCutPanel(MethodPanel):
    """Many regions, or foreground and background."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, ["normalized_cut", "bipartition"])


class ObjectsPanel(MethodPanel):
    """One label for each object or region."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, ["dbscan"])


class ClusterPanel(MethodPanel):
    """Classes of like colour, and the watershed."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, ["kmeans", "mean_shift", "nystrom", "watershed"])
