"""Reading true and found events, and grouping them by recording."""

import logging
from pathlib import Path
from typing import NamedTuple

from earmark.audio.finding import find_files
from earmark.errors import InputError, refuse
from earmark.events.curves import Scored
from earmark.events.pairing import Name, pair_names
from earmark.labels.annotation import SAMPLES, Event, mention_lookalikes
from earmark.labels.cells import seconds
from earmark.labels.frames import Data, Table, as_tables, read_any
from earmark.labels.label_files import holds_labels, pair, subjects
from earmark.labels.locating import Locator, path_parts
from earmark.labels.sheet import Sheet

_SCORE_COLUMNS = ("score", "confidence", "probability")


class _Side(NamedTuple):
    events: dict[Name, list[Scored]]
    is_one_recording: bool


class Aligned(NamedTuple):
    """True and found events, under the same key where they are of the same recording."""

    references: dict[object, list[Event]]
    estimates: dict[object, list[Scored]]
    estimate_name: Path

    def without_scores(self) -> dict[object, list[Event]]:
        return {name: _unscored(events) for name, events in self.estimates.items()}


def label_files_in(path: Path) -> list[Path]:
    """The file `path`, or a folder's label files: those of its recordings, or else any."""
    if not path.is_dir():
        return [path]
    files = find_files(path)
    paired = sorted({file for found in pair(files).values() for file in found})
    tracks = [file for file in files if file.suffix.lower() == ".txt"]
    return paired or tracks or list(filter(holds_labels, files))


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
    same = pair_names(list(true.events), list(found.events))
    is_one_each = len(true.events) == len(found.events) == 1
    if is_one_each and (true.is_one_recording or found.is_one_recording):
        same = dict(zip(found.events, true.events, strict=True))
    if true.events and found.events and not same:
        has_frame = any(table.frame is not None for table in tables)
        of_frames = ", or to the working folder in a DataFrame" if has_frame else ""
        raise InputError(
            f"{reference} and {estimate} have no recording in common: they start with "
            f"{next(iter(true.events)).path} and {next(iter(found.events)).path}. "
            f"Names are relative to their table{of_frames}"
        )
    references: dict[object, list[Event]] = {
        name: _unscored(events) for name, events in true.events.items()
    }
    estimates: dict[object, list[Scored]] = {
        same.get(name, ("other", name)): events for name, events in found.events.items()
    }
    # A label track says nothing about any other recording.
    if found.is_one_recording and same:
        references = {name: references[name] for name in same.values()}
    if true.is_one_recording and same:
        estimates = {name: estimates[name] for name in same.values()}
    if unlisted := [name for name in found.events if ("other", name) in estimates]:
        logging.getLogger("earmark").warning(
            f"{reference} does not list {len(unlisted)} of the recordings, such as "
            f"{unlisted[0].written}; their events are false alarms."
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
        names = list(pair_names(names, [Name.of(recording, recording)]).values())
    elif len(names) > 1:
        raise InputError(
            f"{table.path}: names {len(names)} recordings; give only the rows of these samples"
        )
    return _unscored(side.events[names[0]]) if names else []


def _unscored(events: list[Scored]) -> list[Event]:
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
    """The events of `sheets` by recording. `others` help to tell which a file is named after."""
    top, locator = table.path if table.is_folder else table.path.parent, Locator()
    known = {_stem(one) for sheet in others for one in subjects(sheet.path)}
    known |= {_stem(name) for sheet in others for name in _filenames(sheet) if name}

    def name_of(place: Path, recording: Path) -> Name:
        written = place.relative_to(top) if place.is_relative_to(top) else place
        return Name.of(written, recording)

    events: dict[Name, list[Scored]] = {}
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
            is_one_recording &= filenames == [SAMPLES]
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
    """`mark_rows` is quicker, but lacks the unmarked recordings that other programs list."""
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
