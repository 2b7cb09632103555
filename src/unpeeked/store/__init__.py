"""What a job leaves behind, and where it is kept."""
