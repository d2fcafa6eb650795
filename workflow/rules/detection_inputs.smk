# What the detection rules ask for, from the `detection` block of the config.

from earmark.registry import METHODS as MODELS

EXEMPLAR = "exemplar-nmf"
DETECTION = config.get("detection") or {}
DETECTED = f"{WORK}/detection"
HAS_SCENES = config["dataset"] in ("dcase2013", "dcase2016")


def detection_values(key):
    """A list in the block without its repeats, or any other value as it is."""
    value = DETECTION.get(key, [])
    return list(dict.fromkeys(value)) if isinstance(value, list) else value


def detection_options(*keys):
    return {key: detection_values(key) for key in keys}


def exemplar_settings():
    published = DETECTION.get("published")
    return detection_options("window_step", "convolutive") | {
        "published": HAS_SCENES if published is None else published
    }


def fit_options(wildcards):
    return detection_options("step") if wildcards.method == EXEMPLAR else {}


def each_sparsity(path):
    weights = detection_options("sparsity", "background_sparsity")
    return expand(path, **weights) if EXEMPLAR in detection_values("method") else []


def each_detector():
    if unknown := [name for name in detection_values("method") if name not in MODELS]:
        raise WorkflowError(
            f"config, detection.method: {unknown[0]!r} is not one of {', '.join(MODELS)}."
        )
    return expand(f"{DETECTED}/events/{{method}}.json", **detection_options("method"))


wildcard_constraints:
    sparsity=r"[\d.e+-]+",
    background_sparsity=r"[\d.e+-]+",
