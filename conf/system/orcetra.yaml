# @package system
orcetra:
  adapter: orcetra
  settings: {search: true, hand_in_every: false, max_candidates: null}
# The default models alone, as the published logs suggest that it ran.
orcetra_defaults:
  adapter: orcetra
  settings: {search: false, hand_in_every: false, max_candidates: null}
# For side experiments: the referee scores every candidate on the test rows.
orcetra_every:
  adapter: orcetra
  settings: {search: true, hand_in_every: true, max_candidates: null}
orcetra_64:
  adapter: orcetra
  settings: {search: true, hand_in_every: true, max_candidates: 64}
  keep_hits: true
