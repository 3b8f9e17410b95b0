rule train_held_out:
    """Train without a fold, and follow what the network says of it. A small model does all five."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        update("results/runs/{dataset}/held_out/{model}-{folds}-{key}/seed{seed}.pkl"),
    log:
        "results/logs/train_held_out/{dataset}/{model}-{folds}-{key}/seed{seed}.log",
    priority: 2  # the longest chain of jobs starts here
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


rule fit_shallow_models:
    """Have kernel ridge regression and gradient boosting score vectors that they never saw."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        "results/audits/{dataset}-{key}/shallow.pkl",
    log:
        "results/logs/fit_shallow_models/{dataset}-{key}.log",
    priority: 2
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
        "{params.job} fit_shallow {params.spec:q} --data {input.data} --vectors {input.vectors} "
        "--output {output} --threads {threads} --log {log}"


rule judge_labels:
    """Say which labels are wrong: from held-out predictions, and the scores of ordinary runs."""
    input:
        runs=wiring.input("runs"),  # from train_held_out
        shallow=wiring.input("shallow"),  # from fit_shallow_models, for vectors
        scores=wiring.input("scores"),  # from aggregate_forgetting, for images
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "results/audits/{dataset}-{key}/audit.pkl",
    log:
        "results/logs/judge_labels/{dataset}-{key}.log",
    priority: 2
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
        "{params.job} judge {params.spec:q} --runs {input.runs} --shallow {input.shallow} "
        "--scores {input.scores} --data {input.data} "
        "--output {output} --threads {threads} --log {log}"


rule summarise:
    """Write the findings and their evidence, for programs and for the pages."""
    input:
        stamp=STAMP,
        sources=wiring.input("sources"),  # from judge_labels and find_neighbours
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


rule find_neighbours:
    """Find each example's nearest neighbours, and from them duplicates and outliers."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        "results/neighbours/{dataset}-{key}/neighbours.pkl",
    log:
        "results/logs/find_neighbours/{dataset}-{key}.log",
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
        "{params.job} neighbours {params.spec:q} --data {input.data} --vectors {input.vectors} "
        "--output {output} --threads {threads} --log {log}"


rule apply_corrections:
    """Change the labels that a review corrected. Inputs, vectors and ids stay as they are."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "results/corrected/{dataset}-{key}/examples.pkl",
    log:
        "results/logs/apply_corrections/{dataset}-{key}.log",
    priority: 3  # a file that does not fit should stop the workflow early
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} correct {params.spec:q} --data {input.data} --output {output} --log {log}"


rule export_dataset:
    """Write the corrected, and perhaps pruned, data in the form that it came in."""
    input:
        stamp=STAMP,
        request=wiring.export_request,
        data=wiring.input("data"),  # from prepare
        subset=wiring.input("subset"),  # from select_examples
        scores=wiring.input("scores"),  # from aggregate_forgetting
    output:
        update(directory("results/datasets/{version}")),  # a user may have added to it
    log:
        "results/logs/export_dataset/{version}.log",
    wildcard_constraints:
        version=r"[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} export {params.spec:q} --data {input.data} --subset {input.subset} "
        "--scores {input.scores} --output {output} --log {log}"
