from forgetting.workflow.wiring import Wiring

# Knows each job's inputs, spec and resources, from the config and the job's wildcards.
wiring = Wiring(config, workflow.is_main_process)

STAMP = "<results>/.stamp"  # changes with the config, and so makes the files with fixed names stale
ENVIRONMENT = "../../envs/forgetting.yaml"


pathvars:
    results=wiring.results,


report: "../report/workflow.rst"


# An expensive file has a key in its name: digests of its settings, its data and its methods.
# Its output is marked update(), so Snakemake never deletes it, and its job leaves it alone.
wildcard_constraints:
    key=r"[0-9a-f]{8}-[0-9a-f]{8}-[0-9a-f]{8}",
    dataset=r"\w+",
    model=r"\w+",
    seed=r"\d+",
