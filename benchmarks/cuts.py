"""Normalized cuts beside SciPy and scikit-image: ``python -m benchmarks.cuts DATA``."""

import warnings
from pathlib import Path

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import eigsh
from skimage import color, filters, graph, segmentation

from napari_gestalt import metrics
from napari_gestalt.methods.bipartition import bipartition
from napari_gestalt.methods.cut_graph import cut_graph, ncut_value
from napari_gestalt.methods.normalized_cut import normalized_cut

from . import datasets, harness

PIXEL_GRAPHS = 5
# How far a solver can beat the eigenvector depends on the graph: sigma, and the least weight.
WEIGHTINGS = [(1, 1e-3), (1, 1e-6), (3, 1e-3)]


def pixel_graph(image: np.ndarray, sigma: float, floor: float) -> sparse.csr_array:
    """Four neighbours a pixel, with a Gaussian of Lab distance; `sigma` is in RMS distances."""
    lab = color.rgb2lab(image).reshape(-1, 3)
    index = np.arange(len(lab)).reshape(image.shape[:2])
    first = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    second = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    squares = np.square(lab[first] - lab[second]).sum(axis=1)
    weights = np.exp(-squares / (2 * sigma**2 * squares.mean())) + floor
    upper = sparse.csr_array((weights, (first, second)), (len(lab), len(lab)))
    return upper + upper.T


def eigsh_cut(weights: sparse.csr_array) -> np.ndarray:
    """Shift-invert `eigsh`, and a vectorised sweep over every threshold."""
    degrees = weights.sum(axis=1)
    scale = sparse.diags_array(degrees**-0.5)
    laplacian = sparse.eye_array(len(degrees)) - scale @ weights @ scale
    values, vectors = eigsh(laplacian.tocsc(), 2, sigma=-1e-8, v0=np.ones(len(degrees)))
    order = np.argsort(scale @ vectors[:, values.argmax()])
    rank = np.argsort(order)
    edges = weights.tocoo()
    signed = edges.data * np.sign(rank[edges.col] - rank[edges.row])
    cuts = np.cumsum(np.bincount(rank[edges.row], signed))[:-1]
    volumes = np.cumsum(degrees[order])[:-1]
    return rank > np.argmin(cuts / volumes + cuts / (degrees.sum() - volumes))


def skimage_cut(image: np.ndarray) -> np.ndarray:
    """scikit-image's normalized cut, with the settings of its gallery example."""
    labels = segmentation.slic(image, compactness=30, n_segments=400, start_label=1)
    with warnings.catch_warnings(action="ignore"):
        regions = graph.rag_mean_color(image, labels, mode="similarity")
        return graph.cut_normalized(labels, regions, rng=0) + 1


def graphs(data: Path, limit: int | None) -> None:
    """`cut_graph` on pixel graphs: times, and each solver's Ncut over the peer's."""
    for sigma, floor in WEIGHTINGS:
        _graphs_of(data, limit, sigma, floor)


def _graphs_of(data: Path, limit: int | None, sigma: float, floor: float) -> None:
    solvers = {
        "eigsh and sweep": eigsh_cut,
        "cut_graph": cut_graph,
        "cut_graph, spectral": lambda weights: cut_graph(weights, solver="spectral"),
    }
    seconds, values = [], []
    for sample in datasets.bsds500(data, "val", limit or PIXEL_GRAPHS):
        weights = pixel_graph(sample.image, sigma, floor)
        calls = {name: lambda f=f, w=weights: f(w) for name, f in solvers.items()}
        timed = harness.side_by_side(calls, repeats=2).values()
        seconds.append([each.seconds for each in timed])
        values.append([ncut_value(weights, each.result) for each in timed])
    times = np.mean(seconds, axis=0)
    ratios = np.array(values) / np.array(values)[:, :1]
    harness.print_table(
        [f"481x321, sigma {sigma}, floor {floor:g}", "ms", "speed-up", "mean Ncut ratio", "worst"],
        zip(solvers, 1e3 * times, times[0] / times, ratios.mean(0), ratios.max(0), strict=True),
    )


def photos(data: Path, limit: int | None) -> None:
    """`normalized_cut` on BSDS500 val. Its constants were fitted on train."""
    methods = {
        "scikit-image": skimage_cut,
        "normalized_cut": normalized_cut,
        "normalized_cut, k-way": lambda image: normalized_cut(image, strategy="k-way"),
    }
    harness.compare_regions(methods, list(datasets.bsds500(data, "val", limit)), "BSDS500 val")


def islands(truth: np.ndarray) -> dict[str, np.ndarray]:
    """Masks of small islands: discs on a grid, and discs about points within the nuclei."""
    y, x = np.indices(truth.shape)
    seeds = np.zeros(truth.shape, bool)
    seeds.flat[np.random.default_rng(0).permutation(np.flatnonzero(truth))[::500]] = True
    return {
        "islands on a grid": np.hypot(y % 32 - 16, x % 32 - 16) < 10,
        "islands on nuclei": ndimage.distance_transform_edt(~seeds) < 12,
    }


def masked_dice(sample: datasets.Sample) -> dict[str, float]:
    """The Dice of `bipartition` within each mask of `islands`."""
    (truth,) = sample.truths
    return {
        name: metrics.dice(bipartition(sample.image, mask=mask) == 2, [truth * mask])
        for name, mask in islands(truth).items()
    }


def tissue(data: Path, limit: int | None) -> None:
    """`bipartition` on nuclei in H&E, beside the dark side of Otsu's threshold."""
    scores = []
    for sample in datasets.monuseg_he_nuclei(data, limit):
        grey = color.rgb2gray(sample.image)
        masks = grey < filters.threshold_otsu(grey), bipartition(sample.image) == 2
        scores.append([metrics.dice(each, sample.truths) for each in masks])
    rows = zip(["Otsu", "bipartition"], np.mean(scores, axis=0), strict=True)
    harness.print_table(["monuseg-he-nuclei", "Dice"], rows)


def nuclei(data: Path, limit: int | None) -> None:
    """`bipartition` on dsb2018-nuclei. Its constants were fitted on the even-numbered images."""
    methods = {
        "Otsu": lambda image: image > filters.threshold_otsu(image),
        "bipartition": lambda image: bipartition(image) == 2,
        "bipartition, refine=False": lambda image: bipartition(image, refine=False) == 2,
    }
    seconds, scores = [], []
    for sample in datasets.dsb2018_nuclei(data, limit and max(limit, 2)):
        calls = {name: lambda f=f, s=sample: f(s.image) for name, f in methods.items()}
        timed = harness.side_by_side(calls, repeats=2).values()
        seconds.append([each.seconds for each in timed])
        scores.append([metrics.dice(each.result, sample.truths) for each in timed])
    columns = [1e3 * np.mean(seconds, axis=0), np.mean(scores, 0), np.mean(scores[1::2], 0)]
    harness.print_table(
        ["dsb2018-nuclei", "ms", "Dice, all", "Dice, held-out half"],
        zip(methods, *columns, strict=True),
    )
    masked = list(map(masked_dice, datasets.dsb2018_nuclei(data, limit and max(limit, 2))))
    dices = {name: [each[name] for each in masked] for name in masked[0]}
    harness.print_table(
        ["bipartition under a mask", "Dice, all", "Dice, held-out half"],
        [(name, np.mean(each), np.mean(each[1::2])) for name, each in dices.items()],
    )


def main() -> None:
    """Run the parts that the command line names."""
    parts = {part.__name__: part for part in (graphs, photos, nuclei, tissue)}
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parser.parse_args()
    harness.print_machine("scikit-image")
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.data, arguments.limit)


if __name__ == "__main__":
    main()
