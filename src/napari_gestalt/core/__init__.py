"""Arrays, kernels, axes, units, and the records that every part shares."""
