rule train_chance:
    """Record a clone that takes the real network's gradients, shuffled within each tensor."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        update("results/runs/{dataset}/chance/{model}-{key}/seed{seed}.pkl"),
    log:
        "results/logs/train_chance/{dataset}/{model}-{key}/seed{seed}.log",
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


rule train_continual:
    """Train on two partitions in turn, and track the accuracy on both."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
        subset=wiring.input("subset"),  # from select_examples
    output:
        update("results/runs/{dataset}/continual/{model}-{subset}-{key}/seed{seed}.pkl"),
    log:
        "results/logs/train_continual/{dataset}/{model}-{subset}-{key}/seed{seed}.log",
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
