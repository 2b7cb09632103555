# @package _global_
# Tables outside the embedded suite, on which the plan's settings were chosen.
suite:
  name: pilot
  catalogue: pilot
  tables: []
preprocess: published
