"""The one list of methods, from which the widgets are built."""

from collections.abc import Callable
from dataclasses import dataclass

from ..algorithms.arrays import Ints
from .bipartition import bipartition
from .dbscan import dbscan
from .normalized_cut import normalized_cut
from .superpixels import superpixels


@dataclass(frozen=True)
class Method:
    """A function from an image to labels, and how to present it.

    `basic` names the options that a panel shows first. `outlines` draws its labels unfilled.
    """

    function: Callable[..., Ints]
    title: str
    basic: tuple[str, ...]
    outlines: bool = False

    @property
    def name(self) -> str:
        """The function's public name."""
        return self.function.__name__


METHODS = {
    method.name: method
    for method in (
        Method(superpixels, "Superpixels", ("count", "size", "compactness"), outlines=True),
        Method(normalized_cut, "Many regions", ("count",)),
        Method(bipartition, "Two parts", ("by",)),
        Method(dbscan, "Objects", ("count",)),
    )
}
