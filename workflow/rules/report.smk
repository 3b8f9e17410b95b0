rule stamp:
    """Note the config, and move the tables and figures of another one aside."""
    input:
        wiring.request,
    output:
        STAMP,
    log:
        "<results>/logs/stamp.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.stamp_spec,
    shell:
        "{params.job} stamp {params.spec:q} --output {output:q} --log {log:q}"


rule table:
    """Reduce the runs and scores of one experiment to its numbers."""
    input:
        stamp=STAMP,
        sources=wiring.input("sources"),  # what `needs` lists, in experiments/{table}.py
    output:
        "<results>/tables/{table}.csv",
    log:
        "<results>/logs/table/{table}.log",
    wildcard_constraints:
        table=wiring.tables,
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} table {params.spec:q} --sources {input.sources:q} --output {output:q} "
        "--log {log:q}"


rule plot:
    """Draw a table."""
    input:
        stamp=STAMP,
        table="<results>/tables/{figure}.csv",
        sources=wiring.input("sources"),  # the data, for a figure that shows examples
        also=wiring.input("also"),  # such as the table of runs behind a curve
    output:
        report(
            "<results>/figures/{figure}.png",
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
    log:
        "<results>/logs/plot/{figure}.log",
    wildcard_constraints:
        figure=wiring.figures,
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
        caption=wiring.caption,
    shell:
        "{params.job} plot {params.spec:q} --table {input.table:q} --sources {input.sources:q} "
        "--output {output:q} --log {log:q}"


rule page:
    """Put the label audit, or the pruning advice, on one offline page."""
    input:
        stamp=STAMP,
        sources=wiring.input("sources"),  # from table, plot and summarise
    output:
        "<results>/{page}.html",
    log:
        "<results>/logs/page/{page}.log",
    wildcard_constraints:
        page="report|pruning",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=wiring.launcher,
        spec=wiring.spec,
    shell:
        "{params.job} page {params.spec:q} --sources {input.sources:q} --output {output:q} "
        "--log {log:q}"
