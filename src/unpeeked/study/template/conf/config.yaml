# Your table, and the column to predict. For several, give a folder, a pattern or a list.
data: tables/wine.csv
target: grape

# Built-in names, such as flaml, and paths to your own files.
systems: [systems/mine.py, reference, random_forest]

budget_s: 10
folds: 5
workers: 1
out: data

# Every other key has the default of `unpeeked run`. For other rules, put a line such as
# `- override /protocol: original` at the end of this list.
defaults:
  - run
  - _self_
