executor: cluster-generic
jobs: 100
retries: 2 # each asks for more memory and time, and continues from the run's checkpoint
keep-going: true
latency-wait: 60
local-cores: 2 # the login node runs only the cheap rules

# PBS Pro. For SGE or LSF, use the lines further down instead.
# Add your account and queue to the submit command: -A my_account -q my_queue
cluster-generic-submit-cmd: >-
  qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
  -l walltime=$(({resources.runtime} * 60))
cluster-generic-cancel-cmd: qdel
cluster-generic-status-cmd: pbs-status

# SGE, which counts memory per slot. Account and queue: -P my_project -q my_queue
# cluster-generic-submit-cmd: >-
#   qsub -terse -V -cwd -pe smp {threads} -l h_rss=$(({resources.mem_mb} / {threads}))M
#   -l gpu={resources.gpu} -l h_rt=$(({resources.runtime} * 60))
# cluster-generic-cancel-cmd: qdel
# cluster-generic-status-cmd: sge-status

# LSF. Account and queue: -P my_project -q my_queue
# The grep fails if bsub gave no job ID, which is how Snakemake learns of a rejection.
# cluster-generic-submit-cmd: >-
#   sh -c 'bsub -n {threads} -R "span[hosts=1] rusage[mem={resources.mem_mb}MB]" -W {resources.runtime}
#   $([ {resources.gpu} = 0 ] || echo -gpu num={resources.gpu}) < "$0"
#   | sed -n "s/^Job <\([0-9]*\)> is submitted.*/\1/p" | grep .'
# cluster-generic-cancel-cmd: bkill
# cluster-generic-status-cmd: lsf-status
