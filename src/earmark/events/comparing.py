"""Setting one table or folder of events beside another: which of their names are one recording?"""

import filecmp
import logging
import os
from pathlib import Path
from typing import NamedTuple

from earmark.audio.finding import find_files
from earmark.errors import InputError, refuse
from earmark.events.curves import Scored
from earmark.events.metrics import Score, score_events
from earmark.labels.annotation import Event, mention_lookalikes
from earmark.labels.frames import Data, Table, as_tables, read_any
from earmark.labels.label_files import holds_labels, pair, subjects
from earmark.labels.locating import Locator, path_parts
from earmark.labels.sheet import Sheet, seconds

_SCORE_COLUMNS = ("score", "confidence", "probability")
_SAMPLES = "<samples>"  # what `detect` calls a single array


class _Name(NamedTuple):
    """A recording as a table writes it, and the path which that stands for."""

    written: str
    path: Path


class _Side(NamedTuple):
    events: dict[_Name, list[Scored]]
    is_one_recording: bool


class Aligned(NamedTuple):
    """True and found events, under the same key where they are of the same recording."""

    references: dict[object, list[Event]]
    estimates: dict[object, list[Scored]]
    estimate_name: Path

    def without_scores(self) -> dict[object, list[Event]]:
        return {name: _plain(events) for name, events in self.estimates.items()}


def label_files_in(path: Path) -> list[Path]:
    """The file `path`, or a folder's label files: those of its recordings, or else any."""
    if not path.is_dir():
        return [path]
    files = find_files(path)
    paired = sorted({file for found in pair(files).values() for file in found})
    tracks = [file for file in files if file.suffix.lower() == ".txt"]
    return paired or tracks or list(filter(holds_labels, files))


def compare(reference: Data, estimate: Data) -> list[Score]:
    """The usual metrics of `estimate` against `reference`. See `align`."""
    sides = align(reference, estimate)
    return score_events(sides.references, sides.without_scores())


def align(
    reference: Data,
    estimate: Data,
    label_column: str | None = None,
    label: str | None = None,
    with_scores: bool = False,
) -> Aligned:
    """The events that are marked present on each side.

    Args:
        reference: The true events: a table, a DataFrame, a label file, or a folder of label files.
        estimate: The found events, in any of those forms.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
        with_scores: Whether to read the scores of the found events too.
    """
    problems: list[str] = []
    tables = _one_table(reference, "reference"), _one_table(estimate, "estimate")
    reference, estimate = tables[0].path, tables[1].path
    sheets = [_read(table, label_column, label, problems) for table in tables]
    true = _side(tables[0], sheets[0], sheets[1])
    found = _side(tables[1], sheets[1], sheets[0], with_scores)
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
            + ", or to the working folder in a DataFrame"
            * any(t.frame is not None for t in tables)
        )
    references: dict[object, list[Event]] = {
        name: _plain(events) for name, events in true.events.items()
    }
    estimates: dict[object, list[Scored]] = {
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
    return Aligned(references, estimates, estimate)


def events_in(
    data: Data, recording: str | None, name: str, label_column: str | None, label: str | None
) -> list[Event]:
    """The events that a table gives for one recording.

    Args:
        data: In any form that `align` takes.
        recording: Its path, or None for an array, which fits only a table about one recording.
        name: What messages call a DataFrame.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
    """
    problems: list[str] = []
    table = _one_table(data, name)
    sheets = _read(table, label_column, label, problems)
    side = _side(table, sheets, [])
    refuse([*problems, *(one for sheet in sheets for one in sheet.problems())])
    names = list(side.events)
    if recording and not side.is_one_recording:
        own = _Name(os.path.normpath(recording), Path(os.path.abspath(recording)))  # noqa: PTH100
        names = list(_match(names, [own]).values())
    elif len(names) > 1:
        raise InputError(
            f"{table.path}: names {len(names)} recordings; give only the rows of these samples"
        )
    return _plain(side.events[names[0]]) if names else []


def _plain(events: list[Scored]) -> list[Event]:
    return [Event(onset, offset, label) for onset, offset, label, _ in events]


def _one_table(data: Data, name: str) -> Table:
    if len(tables := as_tables(data, name)) != 1:
        raise InputError(f"give one table or folder as the {name}, not {len(tables)}")
    return tables[0]


def _read(
    table: Table, label_column: str | None, label: str | None, problems: list[str]
) -> list[Sheet]:
    path, sheets = table.path, []
    files = label_files_in(path) if table.is_folder else [path]
    if not files:
        problems.append(f"{path}: holds no label files")
    for file in sorted(set(find_files(path)) - set(files)) if table.is_folder else ():
        if file.suffix.lower() == ".txt" and holds_labels(file):
            logging.getLogger("earmark").warning("Not read: %s fits no recording.", file)
    for file in files:
        try:
            sheets.append(sheet := read_any(Table(file, table.frame), label_column, label))
            if not sheet.timed:
                raise InputError(f"{file}: has no onset and offset; scoring needs timed events")
        except InputError as error:
            problems.append(str(error))
    return sheets


def _side(
    table: Table, sheets: list[Sheet], others: list[Sheet], with_scores: bool = False
) -> _Side:
    """The events of `sheets` by recording. The names in `others` show where a table's name ends."""
    top, locator = table.path if table.is_folder else table.path.parent, Locator()
    known = {_stem(one) for sheet in others for one in subjects(sheet.path)}
    known |= {_stem(name) for sheet in others for name in _filenames(sheet) if name}

    def name_of(place: Path, recording: Path) -> _Name:
        written = place.relative_to(top) if place.is_relative_to(top) else place
        return _Name(os.path.normpath(written), Path(os.path.abspath(recording)))  # noqa: PTH100

    events: dict[_Name, list[Scored]] = {}
    is_one_recording = not table.is_folder
    for sheet in sheets:
        located = locator.locate(sheet, None) if sheet.foreign_names else {}
        audio = {name: paths[0] for name, paths in located.items() if len(paths) == 1}
        filenames = _filenames(sheet)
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
            is_one_recording &= filenames == [_SAMPLES]
            places = {name: sheet.path.parent / str(name).replace("\\", "/") for name in filenames}
            places |= audio
            names = {name: name_of(places[name], places[name]) for name in filenames}
        for name in names.values():
            events.setdefault(name, [])
        scores = _scores(sheet) if with_scores else {}
        for line, filename, mark, onset, offset in sheet.mark_rows():
            if mark.label and (mark.presence, mark.extent) == ("present", "event"):
                events[names[filename]].append(Scored(onset, offset, mark.label, scores.get(line)))
    return _Side(events, is_one_recording)


def _filenames(sheet: Sheet) -> list[str | None]:
    """Entries are slow to make, but only they hold the recordings that a program left unmarked."""
    rows = sheet.entries if sheet.foreign_names else sheet.mark_rows()
    return list(dict.fromkeys(row[1] for row in rows))


def _scores(sheet: Sheet) -> dict[int, float | None]:
    """The number in each line's column of scores. Marks have no place for one."""
    header = sheet.header
    keys = [key for key in _SCORE_COLUMNS if header and key in header.keys]
    if not (header and keys):
        return {}
    place = header.keys.index(keys[0])
    return {line: seconds(cells[place]) for line, cells in sheet.rows(header)}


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
