"""HBDE beside exhaustive search and the other solvers: ``python -m benchmarks.evolution DATA``."""

from functools import partial
from pathlib import Path

import numpy as np

from napari_gestalt.algorithms.clustering.hill_climbing import colour_classes
from napari_gestalt.algorithms.graphs.evolution import class_affinities
from napari_gestalt.methods.cut_graph import cut_graph, ncut_value
from napari_gestalt.pipeline.stack import Stack

from . import datasets, harness

SOLVERS = {
    "HBDE": partial(cut_graph, solver="evolution"),
    "eigenvector split at zero": partial(cut_graph, solver="spectral", split="zero"),
    "multilevel": cut_graph,
}
GRAPHS = 340


def lowest_ncut(weights: np.ndarray) -> float:
    """By trying every cut."""
    size, volumes = len(weights), weights.sum(axis=1)
    first = (np.arange(1, 2 ** (size - 1))[:, None] >> np.arange(size) & 1).astype(float)
    cuts = np.einsum("pn,pn->p", first @ weights, 1 - first)
    return float(np.min(cuts / (first @ volumes) + cuts / ((1 - first) @ volumes)))


def compare(graphs: list[np.ndarray], exhaustive: bool) -> None:
    """Each solver's mean Ncut and time, and how often it has the lowest Ncut known."""
    values, times = [], []
    for weights in graphs:
        runs = harness.side_by_side({k: partial(f, weights) for k, f in SOLVERS.items()}, 2)
        values.append([ncut_value(weights, run.result) for run in runs.values()])
        times.append([run.seconds for run in runs.values()])
    best = np.array([lowest_ncut(each) for each in graphs]) if exhaustive else np.min(values, 1)
    shares = np.mean(np.array(values) <= best[:, None] * (1 + 1e-6), axis=0)
    harness.print_table(
        ["solver", "mean Ncut", "share optimal" if exhaustive else "share lowest", "ms"],
        zip(SOLVERS, np.mean(values, 0), shares, 1000 * np.mean(times, 0), strict=True),
    )


def seeded() -> None:
    """Graphs of random colours, at the chosen sigma and at a narrow one."""
    print(f"{GRAPHS} seeded graphs of 2 to 18 classes\n")
    colours = [100 * np.random.default_rng(i).random((2 + i % 17, 3)) for i in range(GRAPHS)]
    compare([class_affinities(c, 30 if i % 2 else None) for i, c in enumerate(colours)], True)


def photos(data: Path, limit: int | None) -> None:
    """The class graphs of BSDS500 val, at the chosen sigma and at the paper's."""
    frames = (
        Stack(s.image, None, None, None).frame(0) for s in datasets.bsds500(data, "val", limit)
    )
    classes = [each for each in map(colour_classes, frames) if len(each) > 2]
    sizes = [len(each) for each in classes]
    for sigma in (None, 5):
        print(f"{len(sizes)} photos with 3 to {max(sizes)} classes, sigma {sigma or 'chosen'}\n")
        compare([class_affinities(each, sigma) for each in classes], max(sizes) <= 18)


if __name__ == "__main__":
    arguments = harness.parser(__doc__).parse_args()
    harness.print_machine()
    seeded()
    photos(arguments.data, arguments.limit)
