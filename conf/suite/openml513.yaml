# @package _global_
# The study's own OpenML data sets, whose ids come from its logs, at its own budget.
suite:
  name: openml513
  catalogue: openml513
  tables: []
  # A number here draws that many, stratified by task type and size.
  subset: null
  subset_seed: 0
preprocess: published
budget_s: 60
# The least multiple of 5 s that nine in ten of the logged FLAML and AutoGluon runs met.
grace_s: 30
