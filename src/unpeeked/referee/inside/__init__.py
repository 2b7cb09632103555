"""The only code of ours that runs inside a job. The referee trusts nothing that it reports."""
