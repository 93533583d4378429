"""The one list of methods, from which the widgets are built."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.arrays import Ints
from ..core.options import options_of
from ..methods.bipartition import bipartition
from ..methods.cut_points import cut_points
from ..methods.dbscan import dbscan
from ..methods.kmeans import kmeans
from ..methods.mean_shift import mean_shift
from ..methods.normalized_cut import normalized_cut
from ..methods.nystrom import nystrom
from ..methods.propagate import propagate
from ..methods.superpixels import superpixels
from ..methods.watershed import watershed


@dataclass(frozen=True)
class Method:
    """A function from an image to labels, and how to present it.

    `basic` names the options that a panel shows first. `outlines` draws its labels unfilled.
    `needs` gives, for an option that matters only sometimes, the choices that it depends on.
    `memory` is its peak bytes for each pixel, and for each channel of one, under the defaults.
    Unless given, it is that of `dbscan`, which takes the most.
    """

    function: Callable[..., Ints]
    title: str
    basic: tuple[str, ...]
    memory: tuple[int, int] = (42, 9)
    in_tiles: bool = False
    outlines: bool = False
    needs: Mapping[str, Mapping[str, tuple[object, ...]]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The function's public name."""
        return self.function.__name__

    def applies(self, option: str, settings: Mapping[str, Any]) -> bool:
        """Whether `option` has any effect under the other `settings`."""
        declared = options_of(self.function)
        return all(
            settings.get(name, declared[name].default) in choices
            for name, choices in self.needs.get(option, {}).items()
        )


_BY_CLASSES = {"by": ("appearance",), "criterion": ("normalized",)}
_EVOLUTION = "bins", "sigma", "population", "generations", "mutation", "crossover", "seed"

METHODS = {
    method.name: method
    for method in (
        Method(
            superpixels,
            "Superpixels",
            ("count", "size", "compactness"),
            memory=(11, 6),
            in_tiles=True,
            outlines=True,
        ),
        Method(
            normalized_cut,
            "Many regions",
            ("count",),
            memory=(28, 11),
            in_tiles=True,
            needs={
                "limit": {"count": (None,)},
                "stability": {"count": (None,), "strategy": ("recursive",)},
                "criterion": {"strategy": ("recursive",)},
                "solver": {"strategy": ("recursive",), "criterion": ("normalized",)},
                "split": {
                    "strategy": ("recursive",),
                    "criterion": ("normalized",),
                    "solver": ("spectral",),
                },
            },
        ),
        Method(
            bipartition,
            "Two parts",
            ("by",),
            memory=(4, 14),
            in_tiles=True,
            needs={
                "solver": _BY_CLASSES,
                **dict.fromkeys(_EVOLUTION, _BY_CLASSES | {"solver": ("evolution",)}),
            },
        ),
        Method(
            nystrom,
            "Spectral (Nyström)",
            ("count", "kernel"),
            memory=(10, 11),
            needs={"sigma": {"kernel": ("gaussian",)}, "samples": {"kernel": ("gaussian",)}},
        ),
        Method(
            dbscan,
            "Objects",
            ("look_for", "size"),
            in_tiles=True,
            needs={
                "look_for": {"variant": ("rounds",)},
                "size": {"variant": ("rounds",)},
                "channel": {"variant": ("rounds",)},
                "superpixel_count": {"look_for": ("auto", "regions")},
                "count": {"variant": ("rounds",)},
                "eps": {"variant": ("rounds", "plain")},
                "min_points": {"variant": ("published", "plain")},
                "keep_noise": {"variant": ("published", "plain")},
            },
        ),
        Method(
            kmeans,
            "k-means",
            ("count", "position", "on"),
            memory=(5, 4),
            needs={
                "compactness": {"position": (True,)},
                "superpixel_count": {"on": ("superpixels",)},
            },
        ),
        Method(
            mean_shift,
            "Mean shift",
            ("bandwidth", "position", "on"),
            memory=(5, 4),
            needs={"superpixel_count": {"on": ("superpixels",)}},
        ),
        Method(watershed, "Watershed", ("count", "borders"), memory=(16, 13)),
    )
}

TILED_METHODS = tuple(name for name, method in METHODS.items() if method.in_tiles)

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: method.function for name, method in METHODS.items()},
    "cut_points": cut_points,
    "propagate": propagate,
}
"""All that has settings: the methods, and what takes more than an image."""
