"""The napari side: layers to arrays and back, background work, and the panels."""

from ..state.script import layer_arguments
from .annotate import AnnotatePanel
from .compare import ComparePanel
from .points import CutPointsPanel
from .segment import ClusterPanel, NormalizedCutPanel, ObjectsPanel, SuperpixelsPanel

__all__ = [
    "AnnotatePanel",
    "ClusterPanel",
    "ComparePanel",
    "CutPointsPanel",
    "NormalizedCutPanel",
    "ObjectsPanel",
    "SuperpixelsPanel",
    "layer_arguments",
]
