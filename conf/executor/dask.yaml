kind: dask
# A scheduler to join. Without one, a cluster is started on this machine.
address: null
# Dask workers to start here, or to reckon with in --dry-run. By default, as many as fit.
nodes: null
# How long to go without a usable node before giving up.
wait_s: 60
