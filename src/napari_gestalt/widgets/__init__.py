"""The napari side: layers to arrays and back, background work, and the panels."""

from .compare import ComparePanel
from .points import CutPointsPanel
from .segment import ClusterPanel, NormalizedCutPanel, ObjectsPanel, SuperpixelsPanel

__all__ = [
    "ClusterPanel",
    "ComparePanel",
    "CutPointsPanel",
    "NormalizedCutPanel",
    "ObjectsPanel",
    "SuperpixelsPanel",
]
