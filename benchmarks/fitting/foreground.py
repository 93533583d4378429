"""Tune `foreground.toml` to object F1, on some of the 2D samples that `objects` is fitted on.

This is a local search that starts from the shipped numbers. They decide the fragments, so fit
`objects` again afterwards.
"""

from . import nuclei
from .numbers import current
from .objects import scores
from .search import arguments, local_search, report


def main(argv=None):
    options = arguments(__doc__, 40, argv)
    parts = {}
    for half, part in enumerate(("fitting", "held out")):
        sources = nuclei.sources(options.data, half, options.limit)
        parts[part] = sources["DSB 2018"] + sources["generated"][:40]
    numbers = local_search(
        current("foreground"), lambda: scores(parts["fitting"])["F1"], options.trials
    )
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
