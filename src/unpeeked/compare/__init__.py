"""From result files or our own records to the runs table, and from that to verdicts."""
