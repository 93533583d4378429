"""A digest of every method's labels on the data sets. Compare two runs to show that a change to
the code left all labels the same to the bit."""

import tempfile
import zlib
from pathlib import Path

import numpy as np
from skimage import io

import napari_gestalt as gestalt
from napari_gestalt.tiles.tiled_stack import segment_in_tiles

from . import datasets, harness

METHODS = ["superpixels", "bipartition", "normalized_cut", "kmeans", "mean_shift", "nystrom"]
IN_TILES = ["superpixels", "dbscan", "bipartition", "normalized_cut"]


def runs(data, limit):
    for name, load in datasets.DATASETS.items():
        for number, each in enumerate(load(data, limit=limit or 24)):
            for method in ["dbscan", *([*METHODS, "watershed"] if number < 2 else [])]:
                labels = getattr(gestalt, method)(each.image, spacing=each.spacing)
                yield f"{name} {each.name} {method}", labels
    for path in sorted(Path(data, "files").glob("*.tif")):
        image = gestalt.read_image(path, "pos0")
        yield path.name, gestalt.dbscan(image.data, axes=image.layout.axes, spacing=image.spacing)
    for name in ("dsb2018-nuclei", "monuseg-he-nuclei", "isbi2012-em", "glas-he-glands"):
        image = io.imread(datasets.files(Path(data, name, "images"), "*")[0])
        image = np.tile(image, (3, 3, 1)[: image.ndim])
        for method in IN_TILES if name[0] in "dg" else ["dbscan"]:
            with tempfile.TemporaryDirectory() as scratch:
                labels = segment_in_tiles(method, image, {}, scratch, window=500_000)
                yield f"{name} {method} in tiles", np.asarray(labels)
    field = next(datasets.dsb2018_nuclei(data)).image
    yield "surveyed", gestalt.dbscan(np.tile(field, [4200 // n + 1 for n in field.shape]))


def main():
    arguments = harness.parser(__doc__).parse_args()
    for name, labels in runs(arguments.data, arguments.limit):
        print(name, labels.max(), f"{zlib.crc32(np.ascontiguousarray(labels)):08x}", flush=True)


if __name__ == "__main__":
    main()
