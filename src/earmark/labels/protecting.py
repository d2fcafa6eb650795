"""Where an output may not go. It is checked before the work, so that none is wasted."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from earmark.audio.finding import is_audio
from earmark.errors import refuse
from earmark.files import write_fault
from earmark.labels.label_files import SUFFIXES, pair


def protect(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse `outputs` that would replace `inputs`, a recording, its labels or each other."""
    taken = {_identity(path) for path in inputs if path.is_file()}
    written, folders, tried = set[Path](), set[Path](), set[Path]()

    @cache
    def labels_in(folder: Path) -> set[Path]:
        return {file for files in pair(folder.iterdir()).values() for file in files}

    def fault(path: Path) -> str | None:
        if (real := Path(os.path.realpath(path))).is_symlink():
            return "is a link that leads in a circle"
        if path.is_dir():
            return "is a folder; name a file"
        if path.is_file() and _identity(path) in taken:
            return "is an input, and would be overwritten; choose another name"
        if is_audio(path) or is_audio(real):
            return "is the name of a recording; choose another for the output"
        if path.is_file() and real.suffix.lower() in SUFFIXES and real in labels_in(real.parent):
            return "holds the labels of the recording beside it; remove it, or write elsewhere"
        if real in written:
            return "is named for two outputs"
        written.add(real)
        if real in folders or not written.isdisjoint(real.parents):
            return "is named both as a file and as a folder of outputs"
        folders.update(real.parents)
        return write_fault(path, tried)

    refuse(f"{path}: {problem}" for path in outputs if (problem := fault(path)))


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name and link of a file."""
    status = path.stat()
    return status.st_dev, status.st_ino
