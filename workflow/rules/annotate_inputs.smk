# What the rules of `annotate` need to know about the labels and the recordings.

from pkgutil import resolve_name

from earmark import registry
from earmark.monitoring.starts import time_zone
from earmark_study.classification.grid import listed

ANNOTATE = "results/annotate"
STORE = f"{ANNOTATE}/work/recordings"
ANNOTATE_METHOD = config.get("method", registry.DEFAULT_METHOD)
ANNOTATE_USAGE = "annotate needs --config labels=DATA recordings=DIR."


def annotating():
    """Imported late, so that the jobs of a study do not wait for it."""
    return resolve_name("earmark.annotating")


def paths_of(key):
    return [Path(name).expanduser() for name in listed(config.get(key, []))]


def recordings_folder():
    return Path(config["recordings"]).expanduser()


def check_annotate():
    if "labels" not in config and "recordings" not in config:
        return
    if "labels" not in config or "recordings" not in config:
        raise WorkflowError(ANNOTATE_USAGE)
    if ANNOTATE_METHOD not in registry.METHODS:
        raise WorkflowError(
            f"config, method: choose from {', '.join(registry.METHODS)}."
        )
    for key in ("labels", "unlabelled"):
        for path in paths_of(key):
            if not path.exists():
                raise WorkflowError(f"config, {key}: {path.absolute()} does not exist.")
    for path in paths_of("labels"):
        if path.resolve() == Path(ANNOTATE, "events.tsv").resolve():
            raise WorkflowError(
                f"config, labels: {path} would be overwritten; copy it."
            )
    for key in filter(config.__contains__, ("timezone", "clock")):
        try:
            time_zone(config[key])
        except InputError as error:
            raise WorkflowError(f"config, {key}: {error}.") from None
    folder = existing_folder("recordings")
    if not annotating().batch_names(recordings_folder()):
        raise WorkflowError(f"config, recordings: {folder} holds no audio files.")


def annotate_batches(wildcards):
    if "recordings" not in config:
        raise WorkflowError(ANNOTATE_USAGE)
    names = annotating().batch_names(recordings_folder())
    return expand(rules.annotate_batch.output.rows, batch=names)


def training_options(wildcards):
    return {
        "data": [str(path) for path in paths_of("labels")],
        "unlabelled": [str(path) for path in paths_of("unlabelled")],
        "complete": config.get("complete", False),
        "method": ANNOTATE_METHOD,
        "seed": config["seed"],
        "encoder": config.get("encoder"),
        "label_column": config.get("label_column"),
        "label": config.get("label"),
    }


def summary_options(wildcards):
    return {key: config.get(key) for key in ("by", "bout", "timezone", "clock")}


def labels_digest(wildcards):
    return annotating().data_digest(
        paths_of("labels"),
        config.get("label_column"),
        paths_of("unlabelled"),
        config.get("label"),
    )


def batch_members(wildcards):
    return annotating().batch_members(recordings_folder(), wildcards.batch)


def batch_minutes(wildcards):
    """Compressed audio takes the longest: a megabyte may hold several minutes."""
    return 10 + sum(stamp[0] for _, stamp in batch_members(wildcards)) // 10**7


check_annotate()
