"""The helpers that give a study's figures the look of the reports."""

from unpeeked.report.style import GREY, budget_scale, canvas, colours, draw_intervals, label

__all__ = ["GREY", "budget_scale", "canvas", "colours", "draw_intervals", "label"]
