"""Nuclei and cells: what kind an image has, and their cues."""
