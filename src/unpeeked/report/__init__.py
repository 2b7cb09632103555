"""Figures, tables, the paper and the HTML page."""
