"""A model in words, for `train` and `info`."""

import numpy as np

from earmark.storage import own_fields
from earmark.trained import Model

FEW_EXAMPLES = 3
_KINDS = {"clip": "clips", "weak": "with weak labels", "timed": "with timed events"}
_KINDS |= {"background": "with none of the classes", "unlabelled": "unlabelled"}


def class_table(model: Model) -> str:
    counts = model.training.get("examples", {})
    width = max(map(len, ["class", *model.classes]))
    lines = [f"{'class':{width}}  examples  found (cross-validated)"]
    for name in model.classes:
        share = f"{model.estimate[name]:.0%}" if name in model.estimate else "no estimate"
        lines.append(f"{name:{width}}  {counts.get(name, '?'):>8}  {share:>4}")
    if few := [name for name in model.classes if counts.get(name, FEW_EXAMPLES) < FEW_EXAMPLES]:
        lines += ["", f"Too few examples (under {FEW_EXAMPLES}) to rely on: {', '.join(few)}"]
    return "\n".join(lines)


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
    numbers = 0
    for name, value in own_fields(model.fitted).items():
        if isinstance(value, np.ndarray):
            numbers += value.size
        elif value is not None:
            facts[name.replace("_", " ")] = str(value)
    facts["size"] = f"{numbers:,} numbers"
    width = max(map(len, facts))
    lines = [f"{name:{width}}  {fact}" for name, fact in facts.items()]
    return "\n".join([*lines, "", class_table(model), ""])
