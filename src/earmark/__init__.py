"""Learn sounds from cheap labels and find when they happen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earmark.errors import InputError
    from earmark.nmf.engines.deconvolution import deconvolve
    from earmark.trained import load
    from earmark.training import train

# Imported on first use, so that `earmark --help` does not wait for NumPy and Numba.
_HOMES = {
    "train": "earmark.training",
    "load": "earmark.trained",
    "deconvolve": "earmark.nmf.engines.deconvolution",
    "InputError": "earmark.errors",
}
__all__ = ["InputError", "deconvolve", "load", "train"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earmark' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
