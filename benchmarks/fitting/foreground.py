"""Tune `foreground.toml` to object F1, on the samples that `objects` is fitted on.

This is a local search that starts from the shipped numbers. They decide the fragments, so each
trial segments every image afresh; it leaves out the slow volumes. Fit `objects` again afterwards.
"""

from .numbers import current
from .objects import fitting_part, samples, scores
from .search import arguments, local_search, report


def main(argv=None):
    options = arguments(__doc__, 40, argv)
    parts = samples(options.data, options.limit)
    planes = [pair for pair in fitting_part(parts) if pair[0].truths[0].ndim == 2]
    numbers = local_search(current("foreground"), lambda: scores(planes)["F1"], options.trials)
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
