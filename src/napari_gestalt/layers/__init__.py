"""napari's layers to arrays and back. No Qt."""
