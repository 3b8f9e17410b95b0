rule prepare:
    """Download or decode the data once, into arrays that every job memory-maps."""
    output:
        "<results>/data/{dataset}-{key}/examples.pkl",
        "<results>/data/{dataset}-{key}/inputs.npy",
    log:
        "<results>/logs/prepare/{dataset}-{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 8
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} prepare {params.spec:q} --output {output:q} --threads {threads} --log {log:q}"


rule download:
    """Fetch a pretrained encoder where there is a network."""
    output:
        "<results>/encoders/weights-{key}/weights.pkl",
    log:
        "<results>/logs/download/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} download {params.spec:q} --output {output:q} --log {log:q}"


rule encode:
    """Turn each example into a vector with a frozen, pretrained encoder."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        weights=ancient(wiring.input("weights")),  # from download
    output:
        update("<results>/vectors/{dataset}-{key}/encoding.pkl"),
        update("<results>/vectors/{dataset}-{key}/inputs.npy"),
    log:
        "<results>/logs/encode/{dataset}-{key}.log",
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
        "{params.job} encode {params.spec:q} --data {input.data:q} --output {output:q} "
        "--threads {threads} --log {log:q}"


rule take_vectors:
    """Check the user's own embeddings, which stand in for an encoder's."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "<results>/embeddings/{dataset}-{key}/about.pkl",
        "<results>/embeddings/{dataset}-{key}/inputs.npy",
    log:
        "<results>/logs/take_vectors/{dataset}-{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} take_vectors {params.spec:q} --data {input.data:q} "
        "--output {output:q} --log {log:q}"
