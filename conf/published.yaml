# The study at its published size: its 513 data sets, 60 s, and four jobs at once on a node.
defaults:
  - config
  - override suite: openml513
  - _self_

workers: 4
out: published
side: null
