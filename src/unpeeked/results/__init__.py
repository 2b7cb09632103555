"""From records to rows: which record counts, replay, scoring again and verifying."""
