rule train_with_stats:
    """Train one seed, and record how each example fares each time that it is presented."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
        subset=wiring.input("subset"),  # from select_examples, for the rules that use this one
    output:
        update("<results>/runs/{dataset}/scoring/{model}-{key}/seed{seed}.pkl"),
    log:
        "<results>/logs/train_with_stats/{dataset}/{model}-{key}/seed{seed}.log",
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
        "{params.job} train {params.spec:q} --data {input.data:q} --vectors {input.vectors:q} "
        "--subset {input.subset:q} --output {output:q} --threads {threads} --log {log:q}"


rule aggregate_forgetting:
    """Count each example's forgetting events, or take other scores, from the runs of all seeds."""
    input:
        runs=wiring.input("runs"),  # from train_with_stats, train_noisy or train_chance; or recorded
    output:
        "<results>/scores/{scores}-{key}/scores.pkl",
    log:
        "<results>/logs/aggregate_forgetting/{scores}-{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=wiring.mem_mb,
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} aggregate {params.spec:q} --runs {input.runs:q} --output {output:q} "
        "--log {log:q}"


rule sort_examples:
    """Rank the examples by forgetting count, as the authors' code reads them."""
    input:
        stamp=STAMP,
        scores=wiring.input("scores"),  # from aggregate_forgetting
    output:
        "<results>/forgetting/sorted.pkl",
    log:
        "<results>/logs/sort_examples.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} sort {params.spec:q} --scores {input.scores:q} --output {output:q} --log {log:q}"
