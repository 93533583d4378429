"""Images, objects and points as graphs to cut."""
