"""Learn sounds from cheap labels and find when they happen.

    model = earmark.train(marks)           # a DataFrame, a table, or a folder of labelled audio
    model.suggest("recordings", labels=marks)  # the events that are most worth a verdict
    events = model.detect("recordings")    # a DataFrame; or pass (samples, rate)
    earmark.score(truth, events)           # precision, recall and F
    earmark.summarize(events, "recordings", by="hour")
    earmark.plot("recordings/monday.wav", events)
    model.save("sounds.earmark")           # `earmark.load` opens it

Bad input raises `earmark.InputError`, whose message names the file, the row and the remedy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earmark.errors import InputError
    from earmark.monitoring.summary import summarize
    from earmark.nmf.engines.deconvolution import deconvolve
    from earmark.plotting import plot
    from earmark.scoring import plot_precision_recall, score
    from earmark.trained import load
    from earmark.training import train

# Imported on first use, so that `earmark --help` does not wait for NumPy and Numba.
_HOMES = {
    "train": "earmark.training",
    "load": "earmark.trained",
    "score": "earmark.scoring",
    "plot_precision_recall": "earmark.scoring",
    "summarize": "earmark.monitoring.summary",
    "plot": "earmark.plotting",
    "deconvolve": "earmark.nmf.engines.deconvolution",
    "InputError": "earmark.errors",
}
__all__ = [
    "InputError",
    "deconvolve",
    "load",
    "plot",
    "plot_precision_recall",
    "score",
    "summarize",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
