"""Cuts of, and walks on, a weighted graph."""
