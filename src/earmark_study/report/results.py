"""The study's rows as a DataFrame, and slices of it around the paper's best settings."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from earmark_study.classification.accuracy import Setting, read_rows
from earmark_study.classification.grid import BEST

AXES = list(Setting._fields[2:])
METHOD_ORDER = ["lrm-nmd", "earmark", "s-nmd", "e-nmd", "gmm", "svm"]
NAMES = {
    "mode": "Mode",
    "method": "Method",
    "snr": "SNR (dB)",
    "overlap": "Overlap (%)",
    "n_train": "Training clips a class",
    "n_labels": "Labelled events a segment",
    "sparsity": "Sparsity λ",
    "label_weight": "Label weight η",
}
_PHRASES = {
    "snr": "SNR {} dB",
    "overlap": "{}% overlap",
    "n_train": "{} training clips a class",
    "n_labels": "{} labels a segment",
    "sparsity": "λ = {}",
    "label_weight": "η = {}",
}


def load_results(batches: Iterable[str]) -> pd.DataFrame:
    """The rows of `batches`. A setting's cells are ordered text, empty where they do not apply."""
    results = pd.DataFrame(read_rows(batches), dtype=object).astype({"accuracy": float})
    for column in Setting._fields:
        cells = results[column].map(lambda cell: "" if cell is None else str(cell))
        order = sorted(set(cells), key=lambda cell: _rank(column, cell))
        results[column] = pd.Categorical(cells, order, ordered=True)
    return results


def _rank(column: str, cell: str) -> Any:
    if column in ("mode", "method"):
        return [*METHOD_ORDER, cell].index(cell), cell
    if cell in ("", "clean"):
        return -float("inf")
    return -float(cell) if column == "snr" else float(cell)


def vary(results: pd.DataFrame, mode: str, *free: str, method: str = "lrm-nmd") -> pd.DataFrame:
    """The `results` of `mode` and `method` in which only the `free` columns vary.

    The others hold the paper's best value, or else the nearest that was run.
    """
    rows = results[results["mode"] == mode]
    if "method" not in free:
        rows = rows[rows["method"] == method]
    best = {"snr": "clean", **BEST[mode]}
    for axis in [axis for axis in best if axis not in free]:
        run = [cell for cell in rows[axis].cat.categories if cell and (rows[axis] == cell).any()]
        if isinstance(best[axis], str):
            held = run[:1] if axis == "snr" else run[-1:]
        else:
            held = sorted(run, key=lambda cell: abs(float(cell) - best[axis]))[:1]
        rows = rows[rows[axis].isin(["", *held])]
    return rows.assign(**{c: rows[c].cat.remove_unused_categories() for c in Setting._fields})


def conditions(rows: pd.DataFrame, free: Sequence[str] = ()) -> str:
    """What `rows` hold fixed, in words: all but the `free` columns."""
    words = [
        cell if cell == "clean" else _PHRASES[axis].format(cell)
        for axis in AXES
        if axis not in free
        for cell in rows[axis].unique()
        if cell
    ]
    return ", ".join(words).replace("1 labels", "1 label")


def spread(accuracies: pd.Series) -> str:
    """Mean ± sample deviation of the folds' `accuracies`."""
    mean = f"{accuracies.mean():.1f}"
    return f"{mean} ± {accuracies.std():.1f}" if len(accuracies) > 1 else mean
