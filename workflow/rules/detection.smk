rule detection_scenes:
    """Mix development and test scenes from held-out clips, or list those of the dataset."""
    input:
        corpus=rules.corpus.output.corpus,
        noise=[] if HAS_SCENES else rules.noise.output.noise,
        dataset=rules.fetch.output.folder if HAS_SCENES else [],
    output:
        folder=directory(f"{DETECTED}/scenes"),
    log:
        f"{LOGS}/detection/scenes.log",
    priority: 1  # so that the longest training starts early
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        scenes=not HAS_SCENES
        and detection_options("snr", "density", "scenes", "seconds"),
        seed=config["seed"],
        code=code("detection_scenes"),
    script:
        "../scripts/detection_scenes.py"


rule detection_model:
    """Train one method on the clean clips."""
    input:
        scenes=rules.detection_scenes.output.folder,
    output:
        model=f"{DETECTED}/models/{{method}}.earmark",
    log:
        f"{LOGS}/detection/model/{{method}}.log",
    priority: 1  # so that the longest training starts early
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        options=fit_options,
        seed=config["seed"],
        code=lambda wildcards: code("detection_model", MODELS[wildcards.method]),
    script:
        "../scripts/detection_model.py"


rule detection_likelihoods:
    """Solve the development scenes for one pair of sparsity weights."""
    input:
        scenes=rules.detection_scenes.output.folder,
        model=rules.detection_model.output.model.format(method=EXEMPLAR),
    output:
        likelihoods=f"{DETECTED}/likelihoods/{{sparsity}}_{{background_sparsity}}.npz",
    log:
        f"{LOGS}/detection/likelihoods/{{sparsity}}_{{background_sparsity}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=exemplar_settings(),
        code=code("detection_likelihoods"),
    script:
        "../scripts/detection_likelihoods.py"


rule detection_search:
    """Decode those likelihoods with every offset and pair of transitions."""
    input:
        scenes=rules.detection_scenes.output.folder,
        model=rules.detection_likelihoods.input.model,
        likelihoods=rules.detection_likelihoods.output.likelihoods,
    output:
        trials=f"{DETECTED}/trials/{{sparsity}}_{{background_sparsity}}.json",
    log:
        f"{LOGS}/detection/search/{{sparsity}}_{{background_sparsity}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        settings=exemplar_settings(),
        grid=detection_options("offset", "stay", "to_background"),
        code=code("detection_search"),
    script:
        "../scripts/detection_search.py"


rule detection_tuned:
    """Find the events of all scenes with the exemplar detector's best setting."""
    input:
        scenes=rules.detection_scenes.output.folder,
        model=rules.detection_likelihoods.input.model,
        likelihoods=each_sparsity(rules.detection_likelihoods.output.likelihoods),
        trials=each_sparsity(rules.detection_search.output.trials),
    output:
        events=f"{DETECTED}/events/{EXEMPLAR}.json",
    log:
        f"{LOGS}/detection/events/{EXEMPLAR}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        settings=exemplar_settings(),
        code=code("detection_tuned"),
    script:
        "../scripts/detection_tuned.py"


rule detection_events:
    """Find the events of all scenes with another method's defaults."""
    input:
        scenes=rules.detection_scenes.output.folder,
        model=rules.detection_model.output.model,
    output:
        events=f"{DETECTED}/events/{{method}}.json",
    log:
        f"{LOGS}/detection/events/{{method}}.log",
    wildcard_constraints:
        method="|".join(name for name in MODELS if name != EXEMPLAR),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=15,
    params:
        code=lambda wildcards: code("detection_events", MODELS[wildcards.method]),
    script:
        "../scripts/detection_events.py"


rule detection:
    """Score each method's events, condition by condition."""
    input:
        scenes=rules.detection_scenes.output.folder,
        events=each_detector(),
    output:
        table=f"{RESULTS}/detection.tsv",
    log:
        f"{LOGS}/detection/table.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=5,
    params:
        methods=detection_values("method"),
        code=code("detection"),
    script:
        "../scripts/detection.py"


rule detection_exhibits:
    """The paper's tables, F by SNR, and timelines."""
    input:
        corpus=rules.corpus.output.corpus,
        scenes=rules.detection_scenes.output.folder,
        table=rules.detection.output.table,
        events=each_detector(),
        trials=rules.detection_tuned.input.trials,
        published=ROOT / "src" / "earmark_study" / "report" / "detection_published.tsv",
    output:
        folder=directory(f"{WORK}/exhibits/detection"),
    log:
        f"{LOGS}/detection/exhibits.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        methods=detection_values("method"),
        code=code("detection_exhibits"),
    script:
        "../scripts/detection_exhibits.py"


if DETECTION:
    EXHIBITS.append(rules.detection_exhibits.output.folder)
    TARGETS.append(f"{RESULTS}/detection.tsv")
