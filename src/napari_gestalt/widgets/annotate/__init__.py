"""The Annotate widget: tools that edit a Labels layer through napari's own history."""

from .panel import AnnotatePanel

__all__ = ["AnnotatePanel"]
