# @package _global_
# TabArena's tasks, with the three official folds of the first repeat and its metrics.
suite:
  name: tabarena
  catalogue: tabarena
  tables: []
folds: 3
metric: [roc_auc, rmse]
multiclass_metric: log_loss
