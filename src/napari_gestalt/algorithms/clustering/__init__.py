"""Clusters of points in a space of values."""
