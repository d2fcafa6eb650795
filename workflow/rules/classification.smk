rule classify:
    """Train and test one method on one fold, at one SNR, for all other settings."""
    input:
        corpus=rules.corpus.output.corpus,
        plan=rules.folds.output.plan,
        spectrograms=lambda wildcards: spectrograms_for(wildcards.method, wildcards.snr),
    output:
        rows=f"{WORK}/classify/{{method}}/fold{{fold}}/snr_{{snr}}.json",
    log:
        f"{LOGS}/classify/{{method}}/fold{{fold}}/snr_{{snr}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        settings=batch_settings,
        classify=lambda wildcards: METHODS[wildcards.method].classify,
        options=method_options,
        seed=config["seed"],
        code=method_code,
    script:
        "../scripts/classify.py"


rule atoms:
    """Learn the atoms that Figure 3 shows."""
    input:
        corpus=rules.corpus.output.corpus,
        plan=rules.folds.output.plan.format(fold=1),
        spectrograms=spectrograms_for("lrm-nmd", HIGHEST_SNR),
    output:
        atoms=f"{WORK}/atoms.npz",
    log:
        f"{LOGS}/atoms.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        options=config["nmd"],
        seed=config["seed"],
        code=code("atoms"),
    script:
        "../scripts/atoms.py"


rule accuracy:
    """Gather the rows of all jobs."""
    input:
        batches=[
            rules.classify.output.rows.format(method=method, fold=fold, snr=snr)
            for method, snr in BATCHES
            for fold in FOLDS
        ],
    output:
        table=f"{RESULTS}/accuracy.tsv",
    log:
        f"{LOGS}/accuracy.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=5,
    params:
        code=code("accuracy"),
    script:
        "../scripts/accuracy.py"


TARGETS.append(rules.accuracy.output.table)
