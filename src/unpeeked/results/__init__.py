"""Our records and other people's files, as tidy tables."""
