"""DBSCAN's regions on BSDS500, beside scikit-image's Felzenszwalb segmentation."""

from functools import partial

from skimage.segmentation import felzenszwalb

import napari_gestalt as gestalt

from . import datasets, harness

METHODS = {
    "dbscan": gestalt.dbscan,
    "felzenszwalb": partial(felzenszwalb, scale=400, sigma=0.8, min_size=1000),
}


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--split", choices=["train", "val"], default="val")
    arguments = parser.parse_args()
    harness.print_machine("scikit-image")
    samples = list(datasets.bsds500(arguments.data, arguments.split, arguments.limit))
    harness.compare_regions(METHODS, samples, f"BSDS500 {arguments.split}")


if __name__ == "__main__":
    main()
