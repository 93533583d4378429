"""The table of steps, from which settings, the command and the panels are built.

To add a step, write its function, name it in the package's ``__init__.pyi`` and add a row here.
Reading the table imports none of the functions, which keeps ``gestalt --help`` quick.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import napari_gestalt

from ..core.options import LevelOption, options_of

Data = Literal["image", "labels", "points", "table", "model"]


@dataclass(frozen=True)
class StepKind:
    """A public function, and what the command and the panels need to know about it.

    Attributes
    ----------
    name, title, summary : str
        The function's public name, its name in a panel, and its line in ``gestalt --help``.
    takes, gives
        The kind of data in each argument that it needs, and in its result.
    panel : str
        The panel that lists it among its methods, if any.
    basic, needs
        The options that a panel shows first; and, for an option that matters only sometimes, the
        values that other options must have.
    level_option : LevelOption or None
        The option that a slider can change after a run, without running again.
    memory : (int, int)
        Peak bytes for each pixel, and for each channel of a pixel. The default is that of `dbscan`.
    in_tiles, outlines, is_graph_cut, is_slow_to_compile : bool
        Whether it can work in tiles, is drawn unfilled, cuts a graph that can be inspected, and
        is worth compiling in a second process.
    """

    name: str
    title: str
    summary: str
    _: KW_ONLY
    takes: Mapping[str, Data] = field(default_factory=lambda: {"image": "image"})
    gives: Data = "labels"
    panel: Literal["", "superpixels", "cuts", "objects", "clusters"] = ""
    basic: tuple[str, ...] = ()
    needs: Mapping[str, Mapping[str, tuple[object, ...]]] = field(default_factory=dict)
    level_option: LevelOption | None = None
    memory: tuple[int, int] = (42, 9)
    in_tiles: bool = False
    outlines: bool = False
    is_graph_cut: bool = False
    is_slow_to_compile: bool = False

    @property
    def function(self) -> Callable[..., Any]:
        """The function, which is imported on first use. Its signature declares the options."""
        function: Callable[..., Any] = getattr(napari_gestalt, self.name)
        return function

    def applies(self, option: str, settings: Mapping[str, Any]) -> bool:
        """Whether `option` has any effect under the other `settings`."""
        declared = options_of(self.function)
        return all(
            settings.get(name, declared[name].default) in choices
            for name, choices in self.needs.get(option, {}).items()
        )


_BY_CLASSES = {"by": ("appearance",), "criterion": ("normalized",)}
_EVOLUTION = "bins", "sigma", "population", "generations", "mutation", "crossover", "seed"

_ROWS = (
    StepKind(
        "superpixels",
        "Superpixels",
        "Small, even regions that follow edges.",
        panel="superpixels",
        basic=("count", "size", "compactness"),
        memory=(11, 6),
        in_tiles=True,
        outlines=True,
    ),
    StepKind(
        "normalized_cut",
        "Many regions",
        "Many regions, by normalized cuts.",
        panel="cuts",
        basic=("count",),
        level_option=LevelOption("limit", "Ncut limit", -1, 200.0),
        memory=(28, 11),
        in_tiles=True,
        is_graph_cut=True,
        is_slow_to_compile=True,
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
    StepKind(
        "bipartition",
        "Two parts",
        "Two parts: background and foreground.",
        panel="cuts",
        basic=("by",),
        memory=(4, 14),
        in_tiles=True,
        is_graph_cut=True,
        needs={
            "solver": _BY_CLASSES,
            **dict.fromkeys(_EVOLUTION, _BY_CLASSES | {"solver": ("evolution",)}),
        },
    ),
    StepKind(
        "dbscan",
        "Objects",
        "One label for each object or region.",
        panel="objects",
        basic=("model", "look_for", "size"),
        level_option=LevelOption("eps", "Eps", 1, 1e6),
        in_tiles=True,
        is_slow_to_compile=True,
        needs={
            "model": {"variant": ("rounds",)},
            "look_for": {"variant": ("rounds",), "model": (None,)},
            "size": {"variant": ("rounds",)},
            "channel": {"variant": ("rounds",), "model": (None,)},
            "sensitivity": {
                "variant": ("rounds",),
                "look_for": ("auto", "bright_objects", "dark_objects"),
            },
            "superpixel_count": {"look_for": ("auto", "regions"), "model": (None,)},
            "count": {"variant": ("rounds",)},
            "eps": {"variant": ("rounds", "plain")},
            "min_points": {"variant": ("published", "plain")},
            "keep_noise": {"variant": ("published", "plain")},
        },
    ),
    StepKind(
        "kmeans",
        "k-means",
        "A given number of classes.",
        panel="clusters",
        basic=("count", "position", "on"),
        memory=(5, 4),
        needs={"compactness": {"position": (True,)}, "superpixel_count": {"on": ("superpixels",)}},
    ),
    StepKind(
        "mean_shift",
        "Mean shift",
        "As many classes as the values have modes.",
        panel="clusters",
        basic=("bandwidth", "position", "on"),
        memory=(5, 4),
        needs={"superpixel_count": {"on": ("superpixels",)}},
    ),
    StepKind(
        "nystrom",
        "Spectral (Nyström)",
        "Spectral clusters, from a sample of the pixels.",
        panel="clusters",
        basic=("count", "kernel"),
        memory=(10, 11),
        needs={"sigma": {"kernel": ("gaussian",)}, "samples": {"kernel": ("gaussian",)}},
    ),
    StepKind(
        "watershed",
        "Watershed",
        "Basins between borders.",
        panel="clusters",
        basic=("count", "borders"),
        memory=(16, 13),
    ),
    StepKind(
        "cut_points",
        "Cut points",
        "A part for each point.",
        takes={"points": "points"},
        basic=("count", "regularise"),
    ),
    StepKind(
        "propagate",
        "Fill",
        "Labels spread from scribbles.",
        takes={"image": "image", "scribbles": "labels"},
    ),
    StepKind(
        "classify_pixels",
        "Classify pixels",
        "Classes of pixels, by a model that learned them.",
        takes={"image": "image", "model": "model"},
        memory=(16, 9),
    ),
    StepKind(
        "class_objects",
        "Class to objects",
        "One label for each piece of a class.",
        takes={"labels": "labels"},
        basic=("value",),
    ),
    StepKind(
        "measure",
        "Measure",
        "A row for each object.",
        takes={"labels": "labels", "image": "image"},
        gives="table",
    ),
)
STEPS = {step.name: step for step in _ROWS}


def image_steps() -> dict[str, StepKind]:
    """The steps that make labels from an image alone."""
    return {name: step for name, step in command_steps().items() if "model" not in step.takes}


def command_steps() -> dict[str, StepKind]:
    """The steps that make labels from an image, and perhaps a model. Each is a subcommand."""
    return {
        name: step
        for name, step in STEPS.items()
        if list(step.takes.values()) in (["image"], ["image", "model"]) and step.gives == "labels"
    }


def tiled_steps() -> list[str]:
    """The names of the steps that can work in tiles."""
    return [name for name, step in STEPS.items() if step.in_tiles]


def panel_steps(panel: str) -> list[str]:
    """The names of the steps that `panel` lists."""
    return [name for name, step in STEPS.items() if step.panel == panel]
