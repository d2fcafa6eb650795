"""Each finished recording's results, kept so that a run that is repeated need not repeat them."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from earmark.files import digest, is_stream, read_json, stamp, write_json


class Store:
    """A folder with a file for each recording, named by a digest of all that it depends on."""

    def __init__(self, folder: Path, model_file: Path, settings: object) -> None:
        """Nothing is made until there is something to keep.

        Args:
            folder: Where the results lie.
            model_file: The model that gives them.
            settings: All else that they depend on, such as the threshold and the code.
        """
        self.folder = folder
        with model_file.open("rb") as file:
            self._basis = (hashlib.file_digest(file, "sha256").hexdigest(), settings)

    @classmethod
    def beside(cls, output: Path | None, model_file: Path, settings: object) -> Self | None:
        """The hidden store of a command, or None if its output is not a file or a folder.

        Args:
            output: The file or the folder that the command writes.
            model_file: The model that it applies.
            settings: Its options, as far as they change the results.
        """
        if output is None or is_stream(output) or not model_file.is_file():
            return None
        output = output.resolve()
        goes_inside = output.is_dir() and not os.access(output.parent, os.W_OK)
        home = output if goes_inside else output.parent
        name = f".{output.name[:40]}.{digest(output.name)[:8]}.unfinished"
        code = [file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))]
        return cls(home / name, model_file, (settings, hashlib.sha256(b"".join(code)).hexdigest()))

    def place(self, recording: Path) -> Path:
        """The file for its results. Call this before reading it, so that a later change is noticed.

        Args:
            recording: The audio file.
        """
        key = (os.path.realpath(recording), stamp(recording), self._basis)
        return self.folder / f"{digest(key)}.json"

    def remove(self) -> None:
        """Delete the store, once the run has succeeded."""
        shutil.rmtree(self.folder, ignore_errors=True)


def recall(place: Path) -> tuple[list[tuple[Any, ...]], str | None] | None:
    """What `keep` was given, or None if it is absent or damaged.

    Args:
        place: From `Store.place`.
    """
    try:
        rows, fault = read_json(place)
        return list(map(tuple, rows)), fault
    except OSError, ValueError, TypeError:
        return None


def keep(place: Path, rows: Sequence[tuple[Any, ...]], fault: str | None) -> None:
    """Put a recording's results on the disk.

    Args:
        place: From `Store.place`.
        rows: Its events or its class.
        fault: Why the recording could be read only in part, if so.
    """
    write_json(place, [rows, fault])
