"""Runs untrusted code under a clock. Knows nothing of tables or scores."""
