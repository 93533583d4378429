"""Tune `stain.toml` to object F1 on the even-numbered MoNuSeg images, by a local search."""

from .. import datasets
from .numbers import current
from .objects import scores
from .search import arguments, halves, local_search, report


def main(argv=None):
    options = arguments(__doc__, 30, argv)
    parts = halves(datasets.monuseg_he_nuclei(options.data, options.limit))
    numbers = current("stain")
    steps = {key: 0.1 if key[2] == "size" else 1.0 for key in numbers}
    numbers = local_search(numbers, lambda: scores(parts["fitting"])["F1"], options.trials, steps)
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
