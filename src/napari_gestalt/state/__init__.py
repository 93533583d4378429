"""What the panels work on, and the work that they start. No Qt."""
