RUN = "results/runs/{run}.pkl"
SCORES = "results/scores/{scores}.pkl"
SELECTION = "results/selections/{selection}.pkl"


rule train:
    """One run: with statistics to score examples, or on a subset to test them."""
    input:
        wiring.inputs(RUN),
    output:
        RUN,
    log:
        "results/logs/train/{run}.log",
    wildcard_constraints:
        run=wiring.names(RUN),
    conda:
        ENVIRONMENT
    threads: wiring.threads(RUN)
    resources:
        gpu=wiring.gpus,
        mem_mb=wiring.mem_mb(RUN),
        runtime=wiring.runtime(RUN),
    params:
        step=STEP,
    shell:
        "{params.step} {output} --threads {threads} --log {log}"


rule score:
    """Forgetting counts, or other scores, from the runs of all seeds."""
    input:
        wiring.inputs(SCORES),
    output:
        SCORES,
    log:
        "results/logs/score/{scores}.log",
    wildcard_constraints:
        scores=wiring.names(SCORES),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=wiring.mem_mb(SCORES),
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule select:
    """The ids that one run trains on."""
    input:
        wiring.inputs(SELECTION),
    output:
        SELECTION,
    log:
        "results/logs/select/{selection}.log",
    wildcard_constraints:
        selection=wiring.names(SELECTION),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"
