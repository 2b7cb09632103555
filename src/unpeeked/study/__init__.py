"""The stages of dvc.yaml, and the checks on the study as a whole."""
