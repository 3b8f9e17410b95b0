from forgetting.wiring import wire

wiring = wire(config)

# Makes the job's first output; see forgetting/steps.py.
STEP = wiring.command(
    in_conda="conda" in map(str, workflow.deployment_settings.deployment_method),
    on_cluster=workflow.remote_exec,
)
ENVIRONMENT = "../../envs/forgetting.yaml"


report: "../report/workflow.rst"


onstart:
    # Snakemake's default limit of 100 jobs a second is never reached, but it starts one more
    # repeating timer after every job, and these soon keep a core busy.
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
