"""A model in words, for `train` and `info`."""

import numpy as np

from earmark.model import Share
from earmark.storage import own_fields
from earmark.trained import Model

FEW_EXAMPLES = 3
_KINDS = {"clip": "clips", "weak": "with weak labels", "timed": "with timed events"}
_KINDS |= {"background": "with none of the classes", "unlabelled": "unlabelled"}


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
    features, training = model.features, model.training
    facts = {"method": model.method}
    if training.get("data"):
        kinds = [f"{count} {_KINDS[kind]}" for kind, count in training["recordings"].items()]
        facts |= {
            "trained on": ", ".join(training["data"]),
            "recordings": ", ".join(kinds),
            "audio": f"{training['seconds']:,.1f} s at {', '.join(map(str, training['rates']))} Hz",
            "seed": str(training["seed"]),
        }
    facts["features"] = (
        f"{features.bands} mel bands from {features.low:g} to {features.high:g} Hz, "
        f"windows of {features.window * 1000:g} ms every {features.hop * 1000:g} ms"
    )
    stored = own_fields(model.fitted).values()
    numbers = sum(value.size for value in stored if isinstance(value, np.ndarray))
    for name, value in own_fields(model.fitted).items():
        # A setting is a field of the method itself; those of its parts mean nothing to a user.
        if isinstance(value, str | int | float) and hasattr(model.fitted, name):
            facts[name.replace("_", " ")] = str(value)
    facts["size"] = f"{numbers:,} numbers"
    width = max(map(len, facts))
    lines = [f"{name:{width}}  {fact}" for name, fact in facts.items()]
    return "\n".join([*lines, "", class_table(model), ""])
