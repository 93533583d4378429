"""Many files, and images too large for memory."""
