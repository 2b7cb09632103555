"""From a configuration to a plan of jobs, and from their records to a report."""
