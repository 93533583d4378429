"""The panels of Layers > Segment."""

from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QPushButton

from ..pipeline.remarks import NO_KIND_ADVICE
from ..state.run import RunResult
from .controls.parts import open_panel
from .method_panel import MethodPanel


class SuperpixelsPanel(MethodPanel):
    """Small regions that follow the image's edges."""

    panel = "superpixels"


class NormalizedCutPanel(MethodPanel):
    """Many regions, or foreground and background."""

    panel = "cuts"


class ObjectsPanel(MethodPanel):
    """One label for each object or region."""

    panel = "objects"

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.teach = QPushButton("Teach it in Learn")
        self.teach.clicked.connect(lambda: open_panel(napari_viewer, "Learn"))
        layout = self.native.layout()
        layout.insertWidget(layout.indexOf(self.status.native) + 1, self.teach)
        self.teach.hide()

    def _set_outcome(self, outcome: RunResult | None, layer: Labels | None) -> None:
        super()._set_outcome(outcome, layer)
        self.teach.setVisible(outcome is not None and NO_KIND_ADVICE in outcome.warning())


class ClusterPanel(MethodPanel):
    """Classes of like colour, and the watershed."""

    panel = "clusters"
