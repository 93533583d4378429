"""Models that are learned from a few examples. PyTorch is loaded only on use."""

import os

# PyTorch's threads spin as they wait for each other. If another program takes a core, the
# default of 300,000 turns makes training many times slower. It is read when PyTorch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "30000")
