"""Scripts that fit the numbers in `algorithms/merging/weights`. docs/fitting.md lists them."""
