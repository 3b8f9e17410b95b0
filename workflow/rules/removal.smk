rule select_examples:
    """Choose the examples to keep: by their scores, or at random from the data."""
    input:
        scores=wiring.input("scores"),  # from aggregate_forgetting
        audit=wiring.input("audit"),  # from judge_labels, for the strategy `auto`
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, for `auto`
    output:
        wiring.per_seed("<results>/selections/{subset}-{key}/seed{seed}.pkl"),
    log:
        wiring.log("<results>/logs/select_examples/{subset}-{key}/seed{seed}.log"),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} select {params.spec:q} --scores {input.scores:q} --audit {input.audit:q} "
        "--data {input.data:q} --vectors {input.vectors:q} --output {output:q} --log {log:q}"


# Train from scratch on a subset, and measure the test accuracy. Short runs share a job.
use rule train_with_stats as retrain with:
    output:
        update(
            wiring.per_seed(
                "<results>/runs/{dataset}/retrained/{model}-{subset}-{key}/seed{seed}.pkl"
            )
        ),
    log:
        wiring.log("<results>/logs/retrain/{dataset}/{model}-{subset}-{key}/seed{seed}.log"),
    priority: wiring.longest_first


rule retrain_for_advice:
    """Select subsets of one fold and retrain on each. Later seeds stay near the answer."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
        scores=wiring.input("scores"),  # from aggregate_forgetting, without that fold
        audit=wiring.input("audit"),  # from judge_labels, likewise
        runs=wiring.input("runs"),  # from this rule: the first seed's, of all folds
    output:
        update("<results>/runs/{dataset}/searched/{model}-{part}-{key}/seed{seed}.pkl"),
    log:
        "<results>/logs/retrain_for_advice/{dataset}/{model}-{part}-{key}/seed{seed}.log",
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
        "{params.job} retrain_network {params.spec:q} --data {input.data:q} "
        "--vectors {input.vectors:q} --scores {input.scores:q} --audit {input.audit:q} "
        "--runs {input.runs:q} --output {output:q} --threads {threads} --log {log:q}"


rule fit_for_advice:
    """The same with boosted trees, or with the user's scikit-learn estimator."""
    input:
        data=ancient(wiring.input("data")),
        vectors=ancient(wiring.input("vectors")),
        scores=wiring.input("scores"),
        audit=wiring.input("audit"),
        runs=wiring.input("runs"),
    output:
        "<results>/runs/{dataset}/fitted/{model}-{part}-{key}/seed{seed}.pkl",
    log:
        "<results>/logs/fit_for_advice/{dataset}/{model}-{part}-{key}/seed{seed}.log",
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
        "{params.job} fit_estimator {params.spec:q} --data {input.data:q} "
        "--vectors {input.vectors:q} --scores {input.scores:q} --audit {input.audit:q} "
        "--runs {input.runs:q} --output {output:q} --threads {threads} --log {log:q}"


rule list_subset:
    """List what a strategy keeps after removing a percentage, with names and labels."""
    input:
        stamp=STAMP,
        subset=wiring.input("subset"),  # from select_examples
        scores=wiring.input("scores"),  # from aggregate_forgetting
        data=wiring.input("data"),  # from prepare
    output:
        "<results>/subsets/{strategy}-{percent}.csv",
    log:
        "<results>/logs/list_subset/{strategy}-{percent}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} list_subset {params.spec:q} --subset {input.subset:q} --scores {input.scores:q} "
        "--data {input.data:q} --output {output:q} --log {log:q}"
