"""The command's work on many files, which can be stopped and resumed."""
