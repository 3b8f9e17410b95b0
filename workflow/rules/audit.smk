# Train without a fold, and follow what the network says of it. A small model does all five.
use rule train_with_stats as train_held_out with:
    output:
        update("<results>/runs/{dataset}/held_out/{model}-{folds}-{key}/seed{seed}.pkl"),
    log:
        "<results>/logs/train_held_out/{dataset}/{model}-{folds}-{key}/seed{seed}.log",
    priority: 2  # the longest chain of jobs starts here


rule fit_shallow_models:
    """Have kernel ridge regression and gradient boosting score vectors that they never saw."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        "<results>/audits/{dataset}-{key}/shallow.pkl",
    log:
        "<results>/logs/fit_shallow_models/{dataset}-{key}.log",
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
        "{params.job} fit_shallow {params.spec:q} --data {input.data:q} --vectors {input.vectors:q} "
        "--output {output:q} --threads {threads} --log {log:q}"


rule take_probabilities:
    """Check the user's own out-of-fold probabilities, which stand in for all of those models."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "<results>/audits/{dataset}-{key}/supplied.pkl",
    log:
        "<results>/logs/take_probabilities/{dataset}-{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} take_probabilities {params.spec:q} --data {input.data:q} "
        "--output {output:q} --log {log:q}"


rule judge_labels:
    """Say which labels are wrong: from held-out predictions, and the scores of ordinary runs."""
    input:
        runs=wiring.input("runs"),  # from train_held_out
        shallow=wiring.input("shallow"),  # from fit_shallow_models, for vectors
        scores=wiring.input("scores"),  # from aggregate_forgetting, for images
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "<results>/audits/{dataset}-{key}/audit.pkl",
    log:
        "<results>/logs/judge_labels/{dataset}-{key}.log",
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
        "{params.job} judge {params.spec:q} --runs {input.runs:q} --shallow {input.shallow:q} "
        "--scores {input.scores:q} --data {input.data:q} "
        "--output {output:q} --threads {threads} --log {log:q}"


rule summarise:
    """Write the findings and their evidence, for programs and for the pages."""
    input:
        stamp=STAMP,
        sources=wiring.input("sources"),  # from judge_labels, find_neighbours and measure_examples
    output:
        "<results>/{page}.json",
    log:
        "<results>/logs/summarise/{page}.log",
    wildcard_constraints:
        page="summary",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} page {params.spec:q} --sources {input.sources:q} --output {output:q} --log {log:q}"


rule find_neighbours:
    """Find each example's nearest neighbours, and from them duplicates and outliers."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        "<results>/neighbours/{dataset}-{key}/neighbours.pkl",
    log:
        "<results>/logs/find_neighbours/{dataset}-{key}.log",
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
        "{params.job} neighbours {params.spec:q} --data {input.data:q} --vectors {input.vectors:q} "
        "--output {output:q} --threads {threads} --log {log:q}"


rule measure_examples:
    """Measure each image, clip or text, to find bad examples and shortcuts."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "<results>/measures/{dataset}-{key}/about.pkl",
        "<results>/measures/{dataset}-{key}/inputs.npy",
    log:
        "<results>/logs/measure_examples/{dataset}-{key}.log",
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
        "{params.job} measure {params.spec:q} --data {input.data:q} "
        "--output {output:q} --threads {threads} --log {log:q}"


rule apply_corrections:
    """Change the labels that a review corrected. Inputs, vectors and ids stay as they are."""
    input:
        data=ancient(wiring.input("data")),  # from prepare
    output:
        "<results>/corrected/{dataset}-{key}/examples.pkl",
    log:
        "<results>/logs/apply_corrections/{dataset}-{key}.log",
    priority: 3  # a file that does not fit should stop the workflow early
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} correct {params.spec:q} --data {input.data:q} --output {output:q} --log {log:q}"


rule learn_from_review:
    """Rank the remaining labels again by a review's decisions, and count them by its spot check."""
    input:
        audit=wiring.input("audit"),  # from judge_labels, of the labels as they were given
        data=ancient(wiring.input("data")),  # from apply_corrections
        vectors=ancient(wiring.input("vectors")),  # from encode, if there is an encoder
    output:
        "<results>/audits/{dataset}-{key}/reviewed.pkl",
    log:
        "<results>/logs/learn_from_review/{dataset}-{key}.log",
    conda:
        ENVIRONMENT
    resources:
        gpu=0,
        mem_mb=wiring.mem_mb,
        runtime=wiring.minutes,
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} learn {params.spec:q} --audit {input.audit:q} --data {input.data:q} "
        "--vectors {input.vectors:q} --output {output:q} --log {log:q}"


rule export_dataset:
    """Write the corrected, and perhaps pruned, data in the form that it came in."""
    input:
        stamp=STAMP,
        request=wiring.export_request,
        data=wiring.input("data"),  # from prepare
        subset=wiring.input("subset"),  # from select_examples
        scores=wiring.input("scores"),  # from aggregate_forgetting
    output:
        update(directory("<results>/datasets/{version}")),  # a user may have added to it
    log:
        "<results>/logs/export_dataset/{version}.log",
    wildcard_constraints:
        version=r"[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} export {params.spec:q} --data {input.data:q} --subset {input.subset:q} "
        "--scores {input.scores:q} --output {output:q} --log {log:q}"
