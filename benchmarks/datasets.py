"""Loaders for the labelled data sets. Each takes the data folder and yields samples by name.

The folder holds ``bsds500/{images,groundTruth}/{train,val}`` as that set is distributed, and
for every other set ``NAME/images`` and ``NAME/labels``, with files of the same names.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
from scipy.io import loadmat


class Sample(NamedTuple):
    """An image, one label array per annotator, and the pixel size in µm where it is known."""

    name: str
    image: np.ndarray
    truths: list[np.ndarray]
    spacing: tuple[float, ...] | None


def bsds500(data: Path, split: str = "val", limit: int | None = None) -> Iterator[Sample]:
    """RGB photos with several annotators each: 200 in "train" and 100 in "val"."""
    folder = Path(data, "bsds500")
    for path in files(folder / "images" / split, "*.jpg")[:limit]:
        truths = bsds_truths(folder / "groundTruth" / split / f"{path.stem}.mat")
        yield Sample(path.stem, iio.imread(path), truths, None)


def dsb2018_nuclei(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Fluorescent nuclei in 8-bit grey. 0 is background."""
    return _paired(data, "dsb2018-nuclei", None, limit)


def glas_he_glands(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Colon glands in H&E. 0 is everything else."""
    return _paired(data, "glas-he-glands", (0.62, 0.62), limit)


def monuseg_he_nuclei(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Nuclei in H&E. 0 is background."""
    return _paired(data, "monuseg-he-nuclei", (0.25, 0.25), limit)


def isbi2012_em(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Slices of neurites in electron microscopy. 0 is membrane."""
    return _paired(data, "isbi2012-em", (0.004, 0.004), limit)


def gonuclear_3d_nuclei(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Noisy confocal volumes of plant nuclei. 0 is background."""
    return _paired(data, "gonuclear-3d-nuclei", (0.2837, 0.127, 0.127), limit)


def nessys_3d_blastocyst(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """A volume of DAPI nuclei, sampled more finely in z than in y and x. 0 is background."""
    return _paired(data, "nessys-3d-blastocyst", (0.5002, 1.4416, 1.4416), limit)


def plantseg_3d_membranes(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """A volume of bright cell walls, too heavily filtered to stand for raw microscopy."""
    return _paired(data, "plantseg-3d-membranes", (0.235, 0.15, 0.15), limit)


def usiigaci_phase(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Adherent cells of two types in phase contrast. 0 is background."""
    return _paired(data, "usiigaci-phase", None, limit)


def bbbc010_worms(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Worms in bright field. 0 is background."""
    return _paired(data, "bbbc010-worms", None, limit)


def ccdb6843_cells(data: Path, limit: int | None = None) -> Iterator[Sample]:
    """Cultured cells, with axes CYX. 0 is background."""
    return _paired(data, "ccdb6843-cells", None, limit)


DATASETS = {
    load.__name__.replace("_", "-"): load
    for load in (
        bsds500,
        dsb2018_nuclei,
        glas_he_glands,
        monuseg_he_nuclei,
        isbi2012_em,
        gonuclear_3d_nuclei,
        nessys_3d_blastocyst,
        plantseg_3d_membranes,
    )
}


def images(data: Path, name: str) -> list[np.ndarray]:
    """The images of any set, without their labels. A movie gives its frames."""
    found = [iio.imread(path) for path in files(Path(data, name, "images"), "[!.]*")]
    return list(found[0]) if name.endswith("movie") else found


def bsds_truths(path: Path) -> list[np.ndarray]:
    """Every annotator's labels in one of BSDS500's MATLAB files."""
    annotators = loadmat(path)["groundTruth"][0]
    return [np.ascontiguousarray(one["Segmentation"][0, 0]) for one in annotators]


def files(folder: Path, pattern: str) -> list[Path]:
    """The matching files in order. Having none is an error, so that no score is of nothing."""
    if paths := sorted(folder.glob(pattern)):
        return paths
    raise FileNotFoundError(f"There is no {pattern} in {folder}.")


def _paired(
    data: Path, name: str, spacing: tuple[float, ...] | None, limit: int | None
) -> Iterator[Sample]:
    for path in files(Path(data, name, "images"), "[!.]*")[:limit]:
        truth = iio.imread(Path(data, name, "labels", path.name))
        yield Sample(path.stem, iio.imread(path), [truth], spacing)
