"""Images that are too large for memory, in tiles on dask."""
