"""Recipes that turn an image into labels, from the stages in `algorithms`."""
