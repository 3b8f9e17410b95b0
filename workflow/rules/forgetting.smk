rule train_with_stats:
    """Train one seed, and record how each example fares each time that it is presented."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        update("results/runs/{dataset}/scoring/{model}-{key}/seed{seed}.pkl"),
    log:
        "results/logs/train_with_stats/{dataset}/{model}-{key}/seed{seed}.log",
    priority: 1  # most other runs wait for these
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


rule aggregate_forgetting:
    """Count each example's forgetting events, or take other scores, from the runs of all seeds."""
    input:
        runs=wiring.input("runs"),  # from train_with_stats, train_noisy or train_chance; or recorded
    output:
        "results/scores/{scores}-{key}/scores.pkl",
    log:
        "results/logs/aggregate_forgetting/{scores}-{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=wiring.mem_mb,
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} aggregate {params.spec:q} --runs {input.runs:q} --output {output} "
        "--log {log}"


rule sort_examples:
    """Rank the examples by forgetting count, as the authors' code reads them."""
    input:
        stamp=STAMP,
        scores=wiring.input("scores"),  # from aggregate_forgetting
    output:
        "results/forgetting/sorted.pkl",
    log:
        "results/logs/sort_examples.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} sort {params.spec:q} --scores {input.scores} --output {output} --log {log}"
