"""From a typed configuration to jobs, each with its key."""
