# @package _global_
# The test of the first run's new findings on a second split. docs/second-split.md fixes all of this.
defaults:
  - study106
  - _self_

suite:
  name: second_split
split_seed: 1
seed: 1
# With `beside` and `replay`, this makes six jobs for each table.
protocol:
  selection: validation
  deadline: external
  cores: pinned
side:
  reseeded: null
  no_search: null

system:
  orcetra:
    settings:
      refit: true
  autogluon:
    seed: 1
revisions:
  flaml: 2
