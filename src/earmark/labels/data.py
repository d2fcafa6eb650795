"""Any DATA as a list of recordings, checked against their audio."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from earmark.audio.finding import find_audio, find_files
from earmark.audio.reading import duration
from earmark.errors import InputError, refuse
from earmark.labels.annotation import NO_CLASS, Annotation, Mark, Recording
from earmark.labels.clips import read_clips
from earmark.labels.label_files import folded, is_raven_name, pair, read_sheet
from earmark.labels.sheet import Sheet
from earmark.threads import map_or_refuse

_OVERHANG = 1.0  # seconds by which an event may outlast its recording; labels are often rounded


def read_all(paths: Iterable[Path], label_column: str | None = None) -> list[Recording]:
    """Each recording once, with all that any of the paths say about it.

    Args:
        paths: Tables and folders. All their problems are raised together.
        label_column: The column of labels, where a table has several.
    """
    joined: dict[Path, Recording] = {}
    for found in map_or_refuse(lambda path: read_data(path, label_column), paths):
        for new in found:
            old = joined.setdefault(key := Path(new.name).resolve(), new)
            joined[key] = Recording(old.audio, old.annotation | new.annotation)
    return list(joined.values())


def read_data(path: str | Path, label_column: str | None = None) -> list[Recording]:
    """The recordings that one table or folder names."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    collection = _Collection(label_column)
    if not path.is_dir():
        beside = [audio for audio, files in pair(path.parent.iterdir()).items() if path in files]
        collection.add(path, beside[0] if beside else None)
    elif pairs := pair(find_files(path)):
        audio = find_audio(path)
        for recording in audio:
            files = pairs.get(recording, [])
            if len(set(map(is_raven_name, files))) > 1:
                collection.problems.append(
                    f"{recording}: has labels in {' and '.join(file.name for file in files)}; "
                    "keep either the Audacity track or the Raven tables"
                )
            for file in files:
                collection.add(file, recording)
        collection.problems += [
            f"{recording}: has no label file; add {recording.stem}.txt (empty if it holds none of "
            "the classes) or move the recording away"
            for recording in audio
            if recording not in pairs and recording.resolve() not in collection.known
        ]
    else:
        return _clips(path)
    refuse(collection.problems)
    if not collection.known:
        raise InputError(f"{path}: lists no recordings")
    # A label file without rows says that its recording holds none of the classes.
    known = collection.known.values()
    return [Recording(path, Annotation(marks or [NO_CLASS])) for path, _, marks in known]


def _clips(folder: Path) -> list[Recording]:
    clips = read_clips(folder)
    # `take1.wav` and `take2.wav` beside their table are not clips of a class "take".
    if len({clip.annotation.labels for clip in clips}) in (1, len(clips)):
        for table in (file for file in folder.iterdir() if file.suffix.lower() in (".csv", ".tsv")):
            listed = False
            with suppress(InputError):
                sheet = read_sheet(table)
                listed = bool(sheet.entries) and "score" not in sheet.lines[0]
            if listed:
                raise InputError(f"{folder}: to train on its table, give the table's path, {table}")
    return clips


class _Known(NamedTuple):
    path: Path
    seconds: float
    marks: list[Mark]

    def add(self, mark: Mark, sheet: Sheet, line: int) -> None:
        if math.isinf(mark.offset):
            self.marks.append(mark)
        elif mark.onset > self.seconds or mark.offset > self.seconds + _OVERHANG:
            sheet.complain(
                line,
                f"the event from {mark.onset:g} to {mark.offset:g} s goes past the end of "
                f"{self.path.name}, which lasts {self.seconds:.2f} s",
            )
        else:
            self.marks.append(mark._replace(offset=min(mark.offset, self.seconds)))


class _Collection:
    """Gathers the rows of label files by recording."""

    def __init__(self, label_column: str | None) -> None:
        self.label_column = label_column
        self.known: dict[Path, _Known] = {}
        self.problems: list[str] = []
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def add(self, path: Path, beside: Path | None) -> None:
        try:
            sheet = read_sheet(path, self.label_column)
            own = None
            if beside and not sheet.names_files:
                own = self._know(beside)
        except InputError as error:
            self.problems.append(str(error))
            return
        named: dict[str | None, _Known | None] = {None: own} if own else {}
        for line, filename, annotation in sheet.entries:
            if filename not in named:
                named[filename] = self._look_up(sheet, line, filename)
            if known := named[filename]:
                for mark in annotation:
                    known.add(mark, sheet, line)
        self.problems += sheet.problems()

    def _know(self, path: Path) -> _Known:
        return self.known.setdefault(path.resolve(), _Known(path, duration(path), []))

    def _look_up(self, sheet: Sheet, line: int, filename: str | None) -> _Known | None:
        if filename is None:
            sheet.complain(line, "names no recording, and none of the same name lies beside it")
        elif not (path := self._locate(sheet.path.parent, filename)):
            sheet.complain(line, f"there is no file {filename!r}; names are relative to the table")
        else:
            try:
                return self._know(path)
            except InputError as error:
                sheet.complain(line, str(error))
        return None

    def _locate(self, folder: Path, filename: str) -> Path | None:
        """The file that macOS or Windows would open under this name."""
        with suppress(OSError, ValueError):
            if (folder / filename).is_file():
                return folder / filename
            for part in Path(filename.replace("\\", "/")).parts:
                alike = [part] if (folder / part).exists() else self._names(folder, part)
                if len(alike) != 1:
                    return None
                folder /= alike[0]
            return folder
        return None

    def _names(self, folder: Path, like: str) -> list[str]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            for path in folder.iterdir():
                listing.setdefault(folded(path.name), []).append(path.name)
        return self._listings[folder].get(folded(like), [])
