kind: slurm
# SLURM jobs to submit. Each is one node.
nodes: 8
wait_s: 86400
# Passed to dask_jobqueue.SLURMCluster. Add any other of its options with +executor.slurm.NAME=.
slurm:
  queue: null
  account: null
  # By default the one in the site's jobqueue.yaml, or else 24 hours.
  walltime: null
  # Throwaway TLS certificates, which dask-jobqueue passes on through the working folder.
  security: true
