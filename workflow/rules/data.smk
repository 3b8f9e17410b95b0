DATA = "results/data/{data}/examples.pkl"
WEIGHTS = "results/encoders/{weights}.pkl"
VECTORS = "results/vectors/{vectors}/encoding.pkl"


rule prepare:
    """Download or decode the data once, into arrays that every job memory-maps."""
    output:
        examples=DATA,
        inputs="results/data/{data}/inputs.npy",
    log:
        "results/logs/prepare/{data}.log",
    wildcard_constraints:
        data=wiring.names(DATA),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 8
    params:
        step=STEP,
    shell:
        "{params.step} {output.examples} --threads {threads} --log {log}"


rule download:
    """Fetch a pretrained encoder where there is a network."""
    output:
        WEIGHTS,
    log:
        "results/logs/download/{weights}.log",
    wildcard_constraints:
        weights=wiring.names(WEIGHTS),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule encode:
    """Turn each example into a vector with a frozen, pretrained encoder."""
    input:
        wiring.inputs(VECTORS),
    output:
        encoding=VECTORS,
        inputs="results/vectors/{vectors}/inputs.npy",
    log:
        "results/logs/encode/{vectors}.log",
    wildcard_constraints:
        vectors=wiring.names(VECTORS),
    conda:
        ENVIRONMENT
    threads: wiring.threads(VECTORS)
    resources:
        gpu=wiring.gpus,
        mem_mb=wiring.mem_mb(VECTORS),
        runtime=wiring.runtime(VECTORS),
    params:
        step=STEP,
    shell:
        "{params.step} {output.encoding} --threads {threads} --log {log}"
