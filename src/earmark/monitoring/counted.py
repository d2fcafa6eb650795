"""The events to count, as arrays. They come through the readers that all label files share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from earmark.applying import DETECT_COLUMNS
from earmark.errors import InputError, refuse
from earmark.events.comparing import label_files_in
from earmark.labels.annotation import tidy
from earmark.labels.frames import Table, as_tables, read_any
from earmark.labels.label_files import read_sheet, subjects
from earmark.labels.sheet import LATEST, Sheet
from earmark.monitoring.matching import Name

MOST_BYTES = 10**9


class Found(NamedTuple):
    """The events of one table that are marked present."""

    names: list[Name]
    classes: list[str]  # also those of which every event was rejected
    # `name` and `label` are places in those lists; `onset` and `offset` are the file's seconds.
    rows: pd.DataFrame
    where: Callable[[int], str]  # how a message names the `line` of a row


def read_events(events: Any, label_column: str | None, label: str | None) -> list[Found]:
    """The events of each table. All their problems are raised together.

    Args:
        events: A label file, a folder of them or a DataFrame, or a list of those.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
    """
    found, problems = [], []
    for table in as_tables(events):
        if table.frame is not None and not label_column and _is_clean(table.frame):
            found.append(_of_frame(table, table.frame))
            continue
        files = label_files_in(table.path) if table.frame is None else [None]
        if not files:
            problems.append(f"{table.path}: holds no label files; the events come before the audio")
        for file in files:
            try:
                if file:
                    sheet = read_sheet(file, label_column, label, MOST_BYTES)
                else:
                    sheet = read_any(table, label_column, label)
                found.append(_of_sheet(sheet, table))
            except InputError as error:
                problems.append(str(error))
    refuse(problems)
    return found


def _of_sheet(sheet: Sheet, table: Table) -> Found:
    if not sheet.timed:
        raise InputError(f"{sheet.path}: has no onset and offset; a summary needs timed events")
    if table.frame is not None and not sheet.names_files:
        raise InputError(f"{sheet.path}: has no column filename, which names the recordings")
    refuse(sheet.problems())
    sheet.lines.clear()  # they take much memory in a table of a million rows
    marks = sheet.mark_rows()
    classes = {label: at for at, label in enumerate({row[2].label for row in marks} - {None})}
    marks = [row for row in marks if row[2].presence == "present" and row[2].extent == "event"]
    files: dict[str | None, int] = {}
    rows = {
        "line": np.array([row[0] for row in marks], int),
        "name": np.array([files.setdefault(row[1], len(files)) for row in marks], int),
        "label": np.array([classes[row[2].label] for row in marks], int),
        "onset": np.array([row[3] for row in marks], float),
        "offset": np.array([row[4] for row in marks], float),
    }
    base = str(sheet.path.parent)
    names = [Name(file, base) if file else _named_after(sheet.path, table) for file in files]
    return Found(names, list(map(str, classes)), pd.DataFrame(rows), sheet.where)


def _named_after(label_file: Path, table: Table) -> Name:
    """A label track is named after its recording, and a folder of them repeats the sites."""
    top = table.path if table.is_folder else label_file.parent
    return Name(subjects(label_file)[-1].relative_to(top).as_posix(), str(top))


def _is_clean(frame: pd.DataFrame) -> bool:
    """Whether it is as `detect` gives it, so that the readers would change and refuse nothing."""
    if tuple(frame.columns) not in (DETECT_COLUMNS, DETECT_COLUMNS[:4]) or frame.index.name:
        return False
    if not all(frame[column].dtype == np.float64 for column in ("onset", "offset")):
        return False
    if not set(map(type, frame.filename.tolist() + frame.event_label.tolist())) <= {str}:
        return False
    texts = [*frame.filename.unique(), *frame.event_label.unique()]
    in_order = (frame.onset >= 0) & (frame.onset <= frame.offset) & (frame.offset <= LATEST)
    is_plain = all(text and text.isprintable() and text == tidy(text) for text in texts)
    return is_plain and bool(in_order.all())


def _of_frame(table: Table, frame: pd.DataFrame) -> Found:
    (name, files), (label, classes) = frame.filename.factorize(), frame.event_label.factorize()
    rows = {"line": np.arange(len(frame)), "name": name, "label": label}
    rows |= {column: frame[column].to_numpy() for column in ("onset", "offset")}
    numbers = frame.index if frame.index.is_unique else range(len(frame))
    names = [Name(file, "") for file in files]

    def where(row: int) -> str:
        return f"{table.path}, row {numbers[row]}"

    return Found(names, list(classes), pd.DataFrame(rows), where)
