"""Time learning in short rounds, and a model on 1,024² beside Cellpose 3's network alone.

It needs ``pip install "cellpose<4"``, but not its weights.
"""

import numpy as np

import napari_gestalt as gestalt

from . import harness
from .learning import EXAMPLES, SETS, learned


def main(argv=None):
    options = harness.parser(__doc__).parse_args(argv)
    rows = []
    # These two take the least and the most of the network's pixels for one of the image's.
    for load in list(SETS)[:2]:
        from napari_gestalt.learning.train import QUICK_STEPS

        samples = list(load(options.data, EXAMPLES + 1))
        model, first = learned(samples[:1], steps=QUICK_STEPS)
        model, further = learned(samples[:EXAMPLES], model=model)
        image = np.pad(samples[-1].image, (0, 1024), "symmetric")[:1024, :1024]
        calls = {"ours": lambda m=model, it=image: gestalt.dbscan(it, model=m), "peer": _cellpose()}
        ours, peer = (it.seconds for it in harness.side_by_side(calls, 2).values())
        rows.append([load.__name__, first, further, ours, peer, peer / ours])
    header = ["set", "first model, s", "going on, s", "1,024², s", "Cellpose, s", "ratio"]
    harness.print_table(header, rows)


def _cellpose():
    import torch
    from cellpose.resnet_torch import CPnet

    network = CPnet([2, 32, 64, 128, 256], 3, 3).eval()
    # Sixteen tiles with no overlap, which is less than Cellpose itself reads.
    batches = torch.rand(2, 8, 2, 256, 256)
    return torch.inference_mode()(lambda: [network(it) for it in batches])


if __name__ == "__main__":
    main()
