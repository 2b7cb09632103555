kind: slurm
# SLURM jobs to submit. Each is one node.
nodes: 8
wait_s: 86400
# Passed to dask_jobqueue.SLURMCluster. Add any other of its options with +executor.slurm.NAME=.
slurm:
  queue: null
  account: null
  walltime: "24:00:00"
  # Throwaway TLS certificates, which dask-jobqueue passes on through the home folder.
  security: true
