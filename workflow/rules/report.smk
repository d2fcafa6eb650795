rule tables:
    """Means and deviations over folds, and on NAR the published values beside them."""
    input:
        corpus=rules.corpus.output.corpus,
        batches=rules.accuracy.input.batches,
        published=ROOT / "src" / "earmark_study" / "report" / "published.tsv",
    output:
        folder=directory(f"{WORK}/exhibits/tables"),
    log:
        f"{LOGS}/tables.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=5,
    params:
        on_nar=config["dataset"] == "nar",
        code=code("tables"),
    script:
        "../scripts/tables.py"


rule figures:
    """Accuracy curves, confusion matrices and atoms."""
    input:
        corpus=rules.corpus.output.corpus,
        batches=rules.accuracy.input.batches,
        atoms=rules.atoms.output.atoms if RUNS_LRM_NMD else [],
    output:
        folder=directory(f"{WORK}/exhibits/figures"),
    log:
        f"{LOGS}/figures.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        code=code("figures"),
    script:
        "../scripts/figures.py"


rule report:
    """Gather the tables and figures of all studies, and set them on one page."""
    input:
        corpus=rules.corpus.output.corpus,
        results=list(TARGETS),
        exhibits=[rules.tables.output.folder, rules.figures.output.folder, *EXHIBITS],
        template=ROOT / "src" / "earmark_study" / "report" / "page.html",
    output:
        page=report(f"{RESULTS}/report.html", category="Report"),
        about=f"{RESULTS}/README.txt",
        tables=report(
            directory(f"{RESULTS}/tables"), patterns=["{name}.tsv"], category="Tables"
        ),
        figures=report(
            directory(f"{RESULTS}/figures"),
            patterns=["{name}.png"],
            category="Figures",
        ),
    log:
        f"{LOGS}/report.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=5,
    params:
        config=dict(config),
        code=code("report"),
    script:
        "../scripts/report.py"


TARGETS.extend(rules.report.output)
