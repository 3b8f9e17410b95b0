from forgetting.wiring import wire

wiring = wire(config, workflow)

# Makes the job's first output; see forgetting/steps.py.
STEP = wiring.command(
    in_conda="conda" in map(str, workflow.deployment_settings.deployment_method),
    on_cluster=workflow.remote_exec,
)
ENVIRONMENT = "../../envs/forgetting.yaml"


report: "../report/workflow.rst"
