"""One file for each built-in system. Each has a `solve(task)`, as a user's file does."""
