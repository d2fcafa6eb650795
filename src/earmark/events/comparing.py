"""Scoring one label file or folder against another: which of their names are one recording?"""

import filecmp
import logging
import os
from pathlib import Path
from typing import NamedTuple

from earmark.audio.finding import find_files, is_audio
from earmark.errors import InputError, refuse
from earmark.events.metrics import Score, score_events
from earmark.labels.annotation import Event, mention_lookalikes
from earmark.labels.label_files import folded, is_label_file, pair, read_sheet, subject


class _Name(NamedTuple):
    """A recording as a table writes it, and the path which that stands for."""

    written: str
    path: Path


class _Side(NamedTuple):
    events: dict[_Name, list[Event]]
    is_one_recording: bool


def label_files_in(path: Path) -> list[Path]:
    """In a folder with recordings, a text file that belongs to none is a note."""
    if not path.is_dir():
        return [path]
    files = find_files(path)
    paired = sorted({file for found in pair(files).values() for file in found})
    return paired or list(filter(is_label_file, files))


def compare(reference: Path, estimate: Path, label_column: str | None = None) -> list[Score]:
    """Score the events that are marked present on each side.

    Args:
        reference: The true events: a table, a label file, or a folder of label files.
        estimate: The found events, in any of those forms.
        label_column: The column of labels, where a table has several.
    """
    problems: list[str] = []
    true, found = (_read(path, label_column, problems) for path in (reference, estimate))
    refuse(problems)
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


def _read(path: Path, label_column: str | None, problems: list[str]) -> _Side:
    events: dict[_Name, list[Event]] = {}
    files, named = label_files_in(path), False
    if not files:
        problems.append(f"{path}: holds no Audacity or Raven label files")
    top = path if path.is_dir() else path.parent
    for file in files:
        try:
            sheet = read_sheet(file, label_column)
        except InputError as error:
            problems.append(str(error))
            continue
        if not sheet.timed:
            problems.append(f"{file}: has no columns onset and offset; scoring needs timed events")
        problems += sheet.problems()
        names: dict[str | None, _Name] = {}
        filenames = dict.fromkeys(entry.filename for entry in sheet.entries)
        for filename in filenames if sheet.names_files else [None]:
            place = file.parent / filename.replace("\\", "/") if filename else subject(file)
            written = place.relative_to(top) if place.is_relative_to(top) else place
            names[filename] = _Name(os.path.normpath(written), Path(os.path.abspath(place)))  # noqa: PTH100
            events.setdefault(names[filename], [])
        named = named or sheet.names_files
        for entry in sheet.entries:
            events[names[entry.filename]] += entry.annotation.events
    return _Side(events, not (path.is_dir() or named))


def _match(references: list[_Name], estimates: list[_Name]) -> dict[_Name, _Name]:
    """Each estimate's reference: the same file, or else the one whose path ends most like its own.

    Tables get moved, and written to standard output, so a name does not always lead to its file.
    """
    by_path = {os.path.realpath(name.path): name for name in references}
    same = {
        name: by_path[at] for name in estimates if (at := os.path.realpath(name.path)) in by_path
    }
    taken = set(same.values())
    endings: dict[tuple[str, ...], list[_Name]] = {}
    for name in references:
        for length in range(1, len(parts := _parts(name.path)) + 1) if name not in taken else ():
            endings.setdefault(parts[-length:], []).append(name)
    claims: dict[_Name, list[tuple[tuple[int, ...], _Name]]] = {}
    for name in (name for name in estimates if name not in same):
        parts = _parts(name.path)
        for length in range(len(parts), 0, -1):
            ending = endings.get(parts[-length:], [])
            if fits := {other: fit for other in ending if (fit := _fit(name, other, length))}:
                best = _only_best(name, [(fit, other) for other, fit in fits.items()])
                claims.setdefault(best, []).append((fits[best], name))
                break
    return same | {_only_best(other, rivals): other for other, rivals in claims.items()}


def _parts(path: str | Path) -> tuple[str, ...]:
    """Without the audio suffix, which the name of a label file lacks."""
    path = Path(folded(path))
    return tuple(
        part for part in (path.with_suffix("") if is_audio(path) else path).parts if part != ".."
    )


def _fit(one: _Name, other: _Name, shared: int) -> tuple[int, ...] | None:
    """How well two names that share their last parts agree, unless they are different files."""
    if shared < min(len(_parts(one.written)), len(_parts(other.written))):
        return None
    paths = one.path, other.path
    if all(map(os.path.isfile, paths)) and not filecmp.cmp(*paths, shallow=False):
        return None
    alike = _parts(one.written) == _parts(other.written)
    return shared, alike, one.path.name == other.path.name


def _only_best(name: _Name, rivals: list[tuple[tuple[int, ...], _Name]]) -> _Name:
    rivals = sorted(rivals, reverse=True)
    if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
        raise InputError(
            f"{name.written} could be {rivals[0][1].written} or {rivals[1][1].written}; "
            "write the folders in both tables"
        )
    return rivals[0][1]
