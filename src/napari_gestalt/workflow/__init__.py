"""The steps that can be run, and their settings."""
