SORTED = "results/forgetting/sorted.pkl"
TABLE = "results/tables/{table}.csv"
SUBSET = "results/subsets/{subset}.csv"
FIGURE = "results/figures/{figure}.png"
PAGE = "results/{page}.html"


rule stamp:
    """Note the config, and move the tables and figures of another one aside."""
    input:
        wiring.request,
    output:
        "results/.stamp",
    log:
        "results/logs/stamp.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule sort:
    """Examples by forgetting count, as the authors' code reads them."""
    input:
        wiring.inputs(SORTED),
    output:
        SORTED,
    log:
        "results/logs/sort.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule table:
    """The numbers of one experiment."""
    input:
        wiring.inputs(TABLE),
    output:
        TABLE,
    log:
        "results/logs/table/{table}.log",
    wildcard_constraints:
        table=wiring.names(TABLE),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule subset:
    """The examples to keep, for any strategy and percentage."""
    input:
        wiring.inputs(SUBSET),
    output:
        SUBSET,
    log:
        "results/logs/subset/{subset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule figure:
    """A table, drawn."""
    input:
        wiring.inputs(FIGURE),
    output:
        report(
            FIGURE,
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
    log:
        "results/logs/figure/{figure}.log",
    wildcard_constraints:
        figure=wiring.names(FIGURE),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"


rule page:
    """The label audit, or the pruning advice, as one offline file."""
    input:
        wiring.inputs(PAGE),
    output:
        PAGE,
    log:
        "results/logs/page/{page}.log",
    wildcard_constraints:
        page=wiring.names(PAGE),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        step=STEP,
    shell:
        "{params.step} {output} --log {log}"
