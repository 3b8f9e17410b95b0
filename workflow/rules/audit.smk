rule train_held_out:
    """Train without one fold of the examples, and follow what the network says of that fold."""
    input:
        data=ancient(wiring.input("data")),
        vectors=ancient(wiring.input("vectors")),
    output:
        update("results/runs/{dataset}/held_out/{model}-{folds}-{key}/seed{seed}.pkl"),
    log:
        "results/logs/train_held_out/{dataset}/{model}-{folds}-{key}/seed{seed}.log",
    priority: 1  # the strategy `auto` waits for these
    conda:
        ENVIRONMENT
    threads: wiring.threads
    resources:
        gpu=wiring.gpus,
        mem_mb=wiring.mem_mb,
        runtime=wiring.minutes,
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} train {params.spec:q} --data {input.data} --vectors {input.vectors} "
        "--output {output} --threads {threads} --log {log}"


rule judge_labels:
    """Say which labels are wrong: from held-out runs, and from the scores of ordinary ones."""
    input:
        runs=wiring.input("runs"),
        scores=wiring.input("scores"),
        data=ancient(wiring.input("data")),
        vectors=ancient(wiring.input("vectors")),
    output:
        "results/audits/{dataset}-{key}/audit.pkl",
    log:
        "results/logs/judge_labels/{dataset}-{key}.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: wiring.threads
    resources:
        gpu=0,
        mem_mb=wiring.mem_mb,
        runtime=wiring.minutes,
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} judge {params.spec:q} --runs {input.runs} --scores {input.scores} "
        "--data {input.data} --vectors {input.vectors} "
        "--output {output} --threads {threads} --log {log}"


rule summarise:
    """Write the findings and their evidence, for programs and for the pages."""
    input:
        stamp=STAMP,
        sources=wiring.input("sources"),
    output:
        "results/{page}.json",
    log:
        "results/logs/summarise/{page}.log",
    wildcard_constraints:
        page="summary",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} page {params.spec:q} --sources {input.sources} --output {output} --log {log}"
