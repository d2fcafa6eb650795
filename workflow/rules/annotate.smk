rule annotate_train:
    """Train on one's own labels."""
    output:
        model=f"{ANNOTATE}/model.earmark",
    log:
        "logs/annotate/train.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        options=training_options,
        labels=labels_digest,
        code=lambda _: code("annotate_train", registry.METHODS[ANNOTATE_METHOD]),
    script:
        "../scripts/annotate_train.py"


rule annotate_batch:
    """Detect in those recordings of a batch that are new or changed."""
    input:
        model=rules.annotate_train.output.model,
    output:
        rows=f"{ANNOTATE}/work/batches/{{batch}}.json",
    log:
        "logs/annotate/batches/{batch}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1500,
        runtime=batch_minutes,
    params:
        members=batch_members,
        threshold=config.get("threshold"),
        store=lambda _: STORE,
        code=lambda _: code("annotate_batch", registry.METHODS[ANNOTATE_METHOD]),
    script:
        "../scripts/annotate_batch.py"


rule annotate_table:
    """Join the events of all recordings that could be read."""
    input:
        batches=annotate_batches,
    output:
        # Without `update`, Snakemake would delete the older table before the job.
        events=update(f"{ANNOTATE}/events.tsv"),
    log:
        "logs/annotate/table.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        store=lambda _: STORE,
        code=lambda _: code("annotate_table"),
    script:
        "../scripts/annotate_table.py"


rule annotate_summary:
    """Count the events by site and period, and show them on one page."""
    input:
        model=rules.annotate_train.output.model,
        batches=annotate_batches,
        events=rules.annotate_table.output.events,
    output:
        table=f"{ANNOTATE}/summary.tsv",
        page=f"{ANNOTATE}/report.html",
    log:
        "logs/annotate/summary.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        options=summary_options,
        code=lambda _: code("annotate_summary"),
    script:
        "../scripts/annotate_summary.py"


rule annotate_check:
    """Fail if a recording could not be read, once the others' results are safe."""
    input:
        batches=annotate_batches,
        summary=rules.annotate_summary.output,
    output:
        touch(f"{ANNOTATE}/work/complete"),
    log:
        "logs/annotate/check.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/annotate_check.py"


rule annotate:
    """Train on `labels`, then find and count the events in `recordings`."""
    input:
        rules.annotate_table.output,
        rules.annotate_summary.output,
        rules.annotate_check.output,
