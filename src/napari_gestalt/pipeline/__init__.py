"""The stages that the methods share, from a user's array to labels."""
