# @package _global_
# The AutoML Benchmark's tasks, with its ten official folds and its metrics.
# `suite.catalogue=amlb2019` gives the tasks of 2019, and `suite.tables` takes task ids.
suite:
  name: amlb
  catalogue: amlb
  tables: []
folds: 10
metric: [roc_auc, rmse]
multiclass_metric: log_loss
