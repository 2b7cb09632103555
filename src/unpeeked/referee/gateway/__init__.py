"""Lets a job reach one language model, up to a wall in dollars, and never shows it the key."""
