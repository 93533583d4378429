"""The panels. Each is imported on first use, so that opening a file loads none of them."""

import lazy_loader

from ..state.script import layer_arguments

_PANELS = {
    "annotate": ["AnnotatePanel"],
    "compare": ["ComparePanel"],
    "learn": ["LearnPanel"],
    "points": ["CutPointsPanel"],
    "segment": ["ClusterPanel", "NormalizedCutPanel", "ObjectsPanel", "SuperpixelsPanel"],
}
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_PANELS)
__all__ += ["layer_arguments"]
