"""The contestants: one file for each, all on the solve(task) interface."""
