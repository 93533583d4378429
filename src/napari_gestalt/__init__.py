"""Segment scientific images with no training, GPU or download."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import metrics as metrics
    from .analysis.measure import measure as measure
    from .files.images import read_image as read_image
    from .methods.bipartition import bipartition as bipartition
    from .methods.cut_graph import cut_graph as cut_graph
    from .methods.cut_graph import ncut_value as ncut_value
    from .methods.cut_points import cut_points as cut_points
    from .methods.dbscan import Hierarchy as Hierarchy
    from .methods.dbscan import dbscan as dbscan
    from .methods.dbscan import hierarchy as hierarchy
    from .methods.kmeans import kmeans as kmeans
    from .methods.mean_shift import mean_shift as mean_shift
    from .methods.normalized_cut import normalized_cut as normalized_cut
    from .methods.nystrom import nystrom as nystrom
    from .methods.propagate import propagate as propagate
    from .methods.split import split as split
    from .methods.superpixels import superpixels as superpixels
    from .methods.watershed import watershed as watershed
    from .pipeline.report import Report as Report

# Each name loads on first use, so that a program pays only for the methods that it calls.
_MODULES = {
    "Hierarchy": "methods.dbscan",
    "Report": "pipeline.report",
    "bipartition": "methods.bipartition",
    "cut_graph": "methods.cut_graph",
    "cut_points": "methods.cut_points",
    "dbscan": "methods.dbscan",
    "hierarchy": "methods.dbscan",
    "kmeans": "methods.kmeans",
    "mean_shift": "methods.mean_shift",
    "measure": "analysis.measure",
    "metrics": "metrics",
    "ncut_value": "methods.cut_graph",
    "normalized_cut": "methods.normalized_cut",
    "nystrom": "methods.nystrom",
    "propagate": "methods.propagate",
    "read_image": "files.images",
    "split": "methods.split",
    "superpixels": "methods.superpixels",
    "watershed": "methods.watershed",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f".{_MODULES[name]}", __name__)
    return module if name == "metrics" else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
