rule train_noisy:
    """Train with statistics on data with flipped labels or with noisy pixels."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        update("results/runs/{dataset}/noisy/{model}-{noise}-{key}/seed{seed}.pkl"),
    log:
        "results/logs/train_noisy/{dataset}/{model}-{noise}-{key}/seed{seed}.log",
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
