# Outputs appear whole or not at all, so a job that was cut off can simply run again.
rerun-incomplete: true
# The optimal schedule takes longer to find than most of these jobs take to run.
scheduler: greedy
# A file's name or the stamp already covers its settings and code.
rerun-triggers: mtime
