"""What the Annotate tools work on."""
