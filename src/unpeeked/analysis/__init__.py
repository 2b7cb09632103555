"""Pure functions from tables to tables: no I/O and no plotting."""
