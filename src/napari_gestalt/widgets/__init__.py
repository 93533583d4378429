"""The napari side: layers to arrays and back, background work, and the panels."""

from .segment import NormalizedCutPanel, ObjectsPanel, SuperpixelsPanel

__all__ = ["NormalizedCutPanel", "ObjectsPanel", "SuperpixelsPanel"]
