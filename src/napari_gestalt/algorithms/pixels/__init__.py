"""Filters and statistics of pixel values."""
