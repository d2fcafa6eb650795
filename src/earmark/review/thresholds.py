"""The thresholds that the user has chosen, which outlast each model and the server."""

import threading
from contextlib import suppress
from pathlib import Path

from earmark.errors import InputError
from earmark.files import read_json, write_json
from earmark.trained import Model


class Thresholds:
    """Kept as JSON in the file at `path`."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    def chosen(self, model: Model) -> dict[str, float]:
        """For those of the `model`'s classes that have one: the user's, or else the model's."""
        return model.thresholds | {k: v for k, v in self._read().items() if k in model.classes}

    def of(self, model: Model) -> dict[str, float]:
        """For every class of the `model`."""
        return model.fitted.thresholds_for(self.chosen(model))

    def choose(self, label: str, threshold: float) -> None:
        """Save the `threshold` for the class `label`."""
        if not 0 <= threshold <= 1:
            raise InputError(f"the threshold must be from 0 to 1, not {threshold}")
        with self._lock:
            write_json(self._path, self._read() | {label: threshold})

    def _read(self) -> dict[str, float]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            return {name: value for name, value in read_json(self._path).items() if 0 <= value <= 1}
        return {}
