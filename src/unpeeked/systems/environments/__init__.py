"""A system's own packages: what it requires, the lock that they resolve to, and the build."""
