"""Small regions of pixels, and the graph of those that touch."""
