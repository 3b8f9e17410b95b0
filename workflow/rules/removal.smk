rule select_examples:
    """Choose the examples to keep: by their scores, or at random from the data."""
    input:
        scores=wiring.input("scores"),  # from aggregate_forgetting
        audit=wiring.input("audit"),  # from judge_labels, for the strategy `auto`
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, for `auto`
    output:
        wiring.per_seed("results/selections/{subset}-{key}/seed{seed}.pkl"),
    log:
        wiring.log("results/logs/select_examples/{subset}-{key}/seed{seed}.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} select {params.spec:q} --scores {input.scores} --audit {input.audit} "
        "--data {input.data} --vectors {input.vectors} --output {output} --log {log}"


rule retrain:
    """Train from scratch on a subset, and measure the test accuracy. Short runs share a job."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
        subset=wiring.input("subset"),  # from select_examples
    output:
        update(
            wiring.per_seed(
                "results/runs/{dataset}/retrained/{model}-{subset}-{key}/seed{seed}.pkl"
            )
        ),
    log:
        wiring.log("results/logs/retrain/{dataset}/{model}-{subset}-{key}/seed{seed}.log"),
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
        "--subset {input.subset} --output {output} --threads {threads} --log {log}"


rule list_subset:
    """List what a strategy keeps after removing a percentage, with names and labels."""
    input:
        stamp=STAMP,
        subset=wiring.input("subset"),  # from select_examples
        scores=wiring.input("scores"),  # from aggregate_forgetting
        data=wiring.input("data"),  # from prepare
    output:
        "results/subsets/{strategy}-{percent}.csv",
    log:
        "results/logs/list_subset/{strategy}-{percent}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} list_subset {params.spec:q} --subset {input.subset} --scores {input.scores} "
        "--data {input.data} --output {output} --log {log}"
