"""One file for each built-in system. Each has `fit` or `solve`, as a user's file does."""
