"""Time and memory of `nystrom`: ``python -m benchmarks.nystrom DATA [--peer]``."""

import tracemalloc
from functools import partial

import numpy as np
from skimage import color, transform

from napari_gestalt.methods.nystrom import nystrom

from . import datasets, harness

COUNT = 8


def peer(image: np.ndarray) -> np.ndarray:
    """ncut-pytorch's k-way cut of the Lab pixels, on the CPU."""
    import torch
    from ncut_pytorch import Ncut, kway_ncut

    lab = torch.from_numpy(color.rgb2lab(image).reshape(-1, 3)).float()
    vectors = Ncut(n_eig=COUNT, device="cpu").fit_transform(lab)
    return kway_ncut(vectors).argmax(dim=1).numpy().reshape(image.shape[:2]) + 1


def peak_megabytes(call: partial) -> float:
    """The most that NumPy holds at once during the call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--peer", action="store_true", help="time ncut-pytorch too")
    arguments = parser.parse_args()
    harness.print_machine(*["ncut-pytorch", "torch"] * arguments.peer)
    photo = next(datasets.bsds500(arguments.data)).image
    rows = []
    for side in (512, 1024, 2048):
        image = transform.resize(photo, (side, side), preserve_range=True).astype(np.uint8)
        ours = {k: partial(nystrom, image, count=COUNT, kernel=k) for k in ("cosine", "gaussian")}
        for name, (seconds, _) in harness.side_by_side(ours, 2).items():
            rows.append((side, name, seconds, peak_megabytes(ours[name])))
        if arguments.peer:
            # Once, past the first size: it is slow, and has loaded by then.
            timed = harness.side_by_side({"": partial(peer, image)}, 1 + (side == 512))
            rows.append((side, "ncut-pytorch", timed[""].seconds, ""))
    harness.print_table(["side", "method", "seconds", "peak MB"], rows, 2)
