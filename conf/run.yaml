# The defaults of `unpeeked run`.
defaults:
  - base
  - protocol: corrected
  - suite: null
  - _self_
