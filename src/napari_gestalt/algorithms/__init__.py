"""Arrays and sparse graphs in, arrays out: a module per idea."""
