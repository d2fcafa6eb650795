"""Scoring one label file or folder against another: which of their names are one recording?"""

import filecmp
import logging
import os
from pathlib import Path
from typing import NamedTuple

from earmark.audio.finding import find_files
from earmark.errors import InputError, refuse
from earmark.events.metrics import Score, score_events
from earmark.labels.annotation import Event, mention_lookalikes
from earmark.labels.label_files import holds_labels, pair, read_sheet, subjects
from earmark.labels.locating import Locator, path_parts
from earmark.labels.sheet import Sheet


class _Name(NamedTuple):
    """A recording as a table writes it, and the path which that stands for."""

    written: str
    path: Path


class _Side(NamedTuple):
    events: dict[_Name, list[Event]]
    is_one_recording: bool


def label_files_in(path: Path) -> list[Path]:
    """The file `path`, or a folder's label files: those of its recordings, or else any."""
    if not path.is_dir():
        return [path]
    files = find_files(path)
    paired = sorted({file for found in pair(files).values() for file in found})
    tracks = [file for file in files if file.suffix.lower() == ".txt"]
    return paired or tracks or list(filter(holds_labels, files))


def compare(
    reference: Path, estimate: Path, label_column: str | None = None, label: str | None = None
) -> list[Score]:
    """Score the events that are marked present on each side.

    Args:
        reference: The true events: a table, a label file, or a folder of label files.
        estimate: The found events, in any of those forms.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
    """
    problems: list[str] = []
    sheets = [_read(path, label_column, label, problems) for path in (reference, estimate)]
    true, found = _side(reference, *sheets), _side(estimate, *reversed(sheets))
    refuse([*problems, *(one for side in sheets for sheet in side for one in sheet.problems())])
    same = _match(list(true.events), list(found.events))
    if (true.is_one_recording or found.is_one_recording) and (
        len(true.events) == len(found.events) == 1
    ):
        same = dict(zip(found.events, true.events, strict=True))
    if true.events and found.events and not same:
        raise InputError(
            f"{reference} and {estimate} have no recording in common: they start with "
            f"{next(iter(true.events)).path} and {next(iter(found.events)).path}. "
            "Names are relative to their table"
        )
    references: dict[object, list[Event]] = dict(true.events.items())
    estimates: dict[object, list[Event]] = {
        same.get(name, ("other", name)): events for name, events in found.events.items()
    }
    # A label track says nothing about any other recording.
    if found.is_one_recording and same:
        references = {name: references[name] for name in same.values()}
    if true.is_one_recording and same:
        estimates = {name: estimates[name] for name in same.values()}
    if strangers := [name for name in found.events if ("other", name) in estimates]:
        logging.getLogger("earmark").warning(
            "%s does not list %d of the recordings, such as %s; their events are false alarms.",
            *(reference, len(strangers), strangers[0].written),
        )
    mention_lookalikes(
        event.label for side in (true, found) for events in side.events.values() for event in events
    )
    return score_events(references, estimates)


def _read(
    path: Path, label_column: str | None, label: str | None, problems: list[str]
) -> list[Sheet]:
    files, sheets = label_files_in(path), []
    if not files:
        problems.append(f"{path}: holds no label files")
    for file in sorted(set(find_files(path)) - set(files)) if path.is_dir() else ():
        if file.suffix.lower() == ".txt" and holds_labels(file):
            logging.getLogger("earmark").warning("Not read: %s fits no recording.", file)
    for file in files:
        try:
            sheets.append(sheet := read_sheet(file, label_column, label))
            if not sheet.timed:
                raise InputError(f"{file}: has no onset and offset; scoring needs timed events")
        except InputError as error:
            problems.append(str(error))
    return sheets


def _side(path: Path, sheets: list[Sheet], others: list[Sheet]) -> _Side:
    """The events of `sheets` by recording. The names in `others` show where a table's name ends."""
    top, locator = path if path.is_dir() else path.parent, Locator()
    known = {_stem(one) for sheet in others for one in subjects(sheet.path)}
    known |= {
        _stem(name) for sheet in others for name in {e.filename for e in sheet.entries} if name
    }

    def name_of(place: Path, recording: Path) -> _Name:
        written = place.relative_to(top) if place.is_relative_to(top) else place
        return _Name(os.path.normpath(written), Path(os.path.abspath(recording)))  # noqa: PTH100

    events: dict[_Name, list[Event]] = {}
    is_one_recording = not path.is_dir()
    for sheet in sheets:
        located = locator.locate(sheet, None) if sheet.foreign_names else {}
        audio = {name: paths[0] for name, paths in located.items() if len(paths) == 1}
        filenames = list(dict.fromkeys(entry.filename for entry in sheet.entries))
        beside, named_after = locator.beside(sheet.path), subjects(sheet.path)
        stems = {_stem(beside)} if beside else set(map(_stem, filter(None, filenames))) or known
        subject = next((one for one in named_after if _stem(one) in stems), None)
        # A table that is named after the one recording that it names counts as a label track.
        is_track = list(audio.values()) == [beside] if beside else sheet.one_recording and subject
        if is_track or not sheet.names_files:
            subject = subject or named_after[-1]
            own = name_of(subject, subject if beside else next(iter(audio.values()), subject))
            names = dict.fromkeys(filenames or [None], own)
        else:
            is_one_recording = False
            places = {name: sheet.path.parent / str(name).replace("\\", "/") for name in filenames}
            places |= audio
            names = {name: name_of(places[name], places[name]) for name in filenames}
        for name in names.values():
            events.setdefault(name, [])
        for entry in sheet.entries:
            events[names[entry.filename]] += entry.annotation.events
    return _Side(events, is_one_recording)


def _stem(name: str | Path) -> tuple[str, ...]:
    return path_parts(str(name).replace("\\", "/"))[-1:]


def _match(references: list[_Name], estimates: list[_Name]) -> dict[_Name, _Name]:
    """Each estimate's reference: the same file, or else the one whose path ends most like its own.

    Tables get moved, and written to standard output, so a name does not always lead to its file.
    """
    by_path = {os.path.realpath(name.path): name for name in references}
    same = {
        name: by_path[at] for name in estimates if (at := os.path.realpath(name.path)) in by_path
    }
    taken = set(same.values())
    # Two names fit only if their shared ending is all that one of them wrote. An index for either
    # case keeps the work linear where thousands of folders hold a file of the same name.
    endings: dict[tuple[str, ...], list[_Name]] = {}
    whole: dict[tuple[str, ...], list[_Name]] = {}
    for name in (name for name in references if name not in taken):
        parts, written = path_parts(name.path), len(path_parts(name.written))
        for length in range(1, len(parts) + 1):
            for index in (endings, whole) if length >= written else (endings,):
                index.setdefault(parts[-length:], []).append(name)
    claims: dict[_Name, list[tuple[tuple[int, ...], _Name]]] = {}
    for name in (name for name in estimates if name not in same):
        parts, written = path_parts(name.path), len(path_parts(name.written))
        for length in range(len(parts), 0, -1):
            ending = (endings if length >= written else whole).get(parts[-length:], [])
            if fits := {other: fit for other in ending if (fit := _fit(name, other, length))}:
                best = _only_best(name, [(fit, other) for other, fit in fits.items()])
                claims.setdefault(best, []).append((fits[best], name))
                break
    return same | {_only_best(other, rivals): other for other, rivals in claims.items()}


def _fit(one: _Name, other: _Name, shared: int) -> tuple[int, ...] | None:
    """How well two names that share their last parts agree, unless they are different files."""
    paths = one.path, other.path
    if all(map(os.path.isfile, paths)) and not filecmp.cmp(*paths, shallow=False):
        return None
    alike = path_parts(one.written) == path_parts(other.written)
    return shared, alike, one.path.name == other.path.name


def _only_best(name: _Name, rivals: list[tuple[tuple[int, ...], _Name]]) -> _Name:
    rivals = sorted(rivals, reverse=True)
    if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
        raise InputError(
            f"{name.written} could be {rivals[0][1].written} or {rivals[1][1].written}; "
            "write the folders in both tables"
        )
    return rivals[0][1]
