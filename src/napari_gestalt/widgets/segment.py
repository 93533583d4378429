"""The panels of Layers > Segment. napari passes the viewer to an argument of this name."""

from napari.components import ViewerModel

from ..workflow.steps import panel_steps
from .method_panel import MethodPanel


class SuperpixelsPanel(MethodPanel):
    """Small pieces that follow the image's edges."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, panel_steps("superpixels"))


class NormalizedCutPanel(MethodPanel):
    """Many regions, or foreground and background."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, panel_steps("cuts"))


class ObjectsPanel(MethodPanel):
    """One label for each object or region."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, panel_steps("objects"))


class ClusterPanel(MethodPanel):
    """Classes of like colour, and the watershed."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, panel_steps("clusters"))
