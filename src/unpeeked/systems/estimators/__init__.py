"""Races scikit-learn estimators, as they are or tuned."""
