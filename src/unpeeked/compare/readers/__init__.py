"""One reader for each format of results. Each gives the runs table."""
