"""A model in words, for `train` and `info`."""

from earmark.model import DEFAULT_THRESHOLD, Share
from earmark.trained import Model

FEW_EXAMPLES = 3
_KINDS = {"clip": "clips", "weak": "with weak labels", "timed": "with timed events"}
_KINDS |= {"background": "with none of the classes", "unlabelled": "unlabelled"}
_LEGEND = f"""\
Precision is the share of the found events that are right, and recall the share of the true ones
that are found. Both were estimated in training, on held-out audio and at the threshold \
{DEFAULT_THRESHOLD:g}.
The likely range is in brackets."""


def class_table(model: Model) -> str:
    """A row for each class of the `model`, with what is known about how well it is found."""
    counts = model.training.get("examples", {})
    columns = {
        "class": model.classes,
        "examples": [counts.get(name, "?") for name in model.classes],
    }
    found = [
        f"{model.estimate[name]:.0%}" if name in model.estimate else "" for name in model.classes
    ]
    notes: dict[str, list[str]] = {}
    if model.performance:
        own = [model.performance[name] for name in model.classes]
        columns["precision"] = [_with_range(one.precision) for one in own]
        columns["recall"] = [_with_range(one.recall) for one in own]
        named = ["" if one.recall else share for one, share in zip(own, found, strict=True)]
        columns |= {"clips classified rightly": named} if any(named) else {}
        for name, one in zip(model.classes, own, strict=True):
            notes.setdefault(one.note, []).append(name)
    else:
        columns["found (cross-validated)"] = [share or "no estimate" for share in found]
    if model.thresholds:
        chosen = {name: f"{value:g}" for name, value in model.thresholds.items()}
        usual = f"{DEFAULT_THRESHOLD:g} (default)"
        columns["threshold"] = [chosen.get(name, usual) for name in model.classes]
    cells = [[title, *map(str, column)] for title, column in columns.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in cells]
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    few = [name for name in model.classes if counts.get(name, FEW_EXAMPLES) < FEW_EXAMPLES]
    notes[f"Too few examples (under {FEW_EXAMPLES}) to rely on"] = few
    remarks = [f"{note}: {', '.join(names)}" for note, names in notes.items() if note and names]
    return "\n".join([*lines, *[""] * bool(remarks), *remarks])


def _with_range(share: Share | None) -> str:
    return f"{share.value:.0%} ({100 * share.low:.0f}-{share.high:.0%})" if share else "not known"


def describe(model: Model) -> str:
    """What the `model` learned from, what it listens to, and how well it finds each class."""
    features, training = model.features, model.training
    facts = {"method": model.method, "encoder": model.fitted.encoder or "none"}
    if revision := getattr(model.fitted, "encoder_revision", None):
        facts["its revision"] = revision
    if training.get("data"):
        facts["trained on"] = ", ".join(training["data"])
    if training.get("recordings"):
        kinds = [f"{count:,} {_KINDS[kind]}" for kind, count in training["recordings"].items()]
        rates = ", ".join(map(str, training["rates"]))
        facts["recordings"] = ", ".join(kinds)
        facts["audio"] = f"{_length(training['seconds'])} at {rates} Hz"
        facts["seed"] = str(training["seed"])
    facts["listens to"] = (
        f"{features.low:.0f} to {features.high:.0f} Hz, in {features.bands} mel bands"
    )
    facts["time step"] = (
        f"{features.hop * 1000:.3g} ms, with windows of {features.window * 1000:.3g} ms"
    )
    facts["thresholds"] = (
        f"chosen for {len(model.thresholds)} of {len(model.classes)} classes, as listed below"
        if model.thresholds
        else f"{DEFAULT_THRESHOLD:g} for every class (the default)"
    )
    width = max(map(len, facts))
    lines = [f"{name:{width}}  {fact}" for name, fact in facts.items()]
    legend = (
        ["", _LEGEND]
        if any(one.precision or one.recall for one in model.performance.values())
        else []
    )
    return "\n".join([*lines, "", class_table(model), *legend, ""])


def _length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
