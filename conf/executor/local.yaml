kind: local
# After this many seconds no further table is begun.
stop_after_s: null
