"""Compare covering, PRI and VI with the official BSDS500 benchmark's output; fail if they differ.

The official values are pooled over the five images of its example, so all five are always used.
"""

import sys

import numpy as np
from scipy.io import loadmat

from . import harness
from .datasets import bsds_truths, files

# The official files hold six significant digits.
TOLERANCE = 1e-5


def main() -> None:
    folder = harness.parser(__doc__).parse_args().data / "bsds500" / "metric-check"
    images = [
        (loadmat(path)["segs"][0], bsds_truths(folder / "groundTruth" / path.name))
        for path in files(folder / "segs", "*.mat")
    ]
    official = np.hstack(
        [np.loadtxt(folder / name)[:, 1:] for name in ("eval_cover_th.txt", "eval_RI_VOI_thr.txt")]
    )
    ours = np.array(
        [
            harness.region_scores((levels[scale], truths) for levels, truths in images)
            for scale in range(len(official))
        ]
    )
    paired = np.dstack([ours, official]).reshape(len(ours), -1)
    harness.print_table(
        ["Scale", "Covering", "official", "PRI", "official", "VI", "official"],
        ([scale, *row] for scale, row in enumerate(paired, 1)),
        digits=6,
    )
    difference = np.abs(ours - official).max()
    if not difference <= TOLERANCE:
        sys.exit(f"The scores differ from the official ones by up to {difference:.1e}.")
    print(f"All {ours.size} scores agree; the largest difference is {difference:.1e}.")


if __name__ == "__main__":
    main()
