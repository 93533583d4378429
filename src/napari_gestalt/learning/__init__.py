"""Networks that learn from a few labelled objects, and outline the first ones."""
