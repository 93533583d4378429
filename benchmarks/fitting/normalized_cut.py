"""Tune `normalized_cut.toml` to covering, PRI and VI on the train split of BSDS500.

This is a local search that starts from the shipped numbers. Each trial cuts every photo afresh.
"""

from functools import partial

import napari_gestalt as gestalt

from .numbers import current
from .regions import merit, photo_scores, photos
from .search import arguments, local_search, report


def main(argv=None):
    options = arguments(__doc__, 10, argv)
    parts, scores = photos(options), partial(photo_scores, gestalt.normalized_cut)
    start = current("normalized_cut")
    numbers = local_search(start, lambda: merit(scores(parts["fitting"])), options.trials)
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
