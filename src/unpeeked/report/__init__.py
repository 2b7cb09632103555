"""Figures, summaries, the HTML page and typesetting."""
