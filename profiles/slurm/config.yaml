executor: slurm
jobs: 100
retries: 2 # each asks for more memory and time, and continues from the run's checkpoint
keep-going: true
latency-wait: 60
local-cores: 2 # the login node runs only the cheap rules
slurm-requeue: true
# Uncomment and edit these, unless your cluster's defaults will do.
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_gpu_partition
