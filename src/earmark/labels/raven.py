"""Raven selection tables. A selection has one row for each view and channel."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PureWindowsPath

from earmark.errors import InputError
from earmark.labels.annotation import Detection, tidy
from earmark.labels.sheet import Header, Sheet, column_key, seconds
from earmark.labels.tables import table_text, too_many_cells

# Raven's measurements end in a unit, but for these. The last four are not Raven's own.
_MEASURED = re.compile(r"\((s|ms|k?hz.*|db.*|u|bits|samples|frames|deg|.?pa)\)$", re.IGNORECASE)
_NO_LABELS = re.compile(
    "selection|view|channel|(begin|end)(time|file|path|date|datetime|clocktime|hour)|fileoffset"
    r"|energy|(center|peak|delta)time(rel|relative)?|time\d+rel|pfcnuminfpts|(low|high)freq"
    "|score|confidence|present|sampled|"
)


def is_header(header: Header) -> bool:
    return {"begintime", "endtime"} <= set(header.keys) and (
        "selection" in header.keys or "filename" not in header.keys
    )


def read_raven(sheet: Sheet, header: Header, label_column: str | None) -> None:
    rows = list(sheet.rows(header))
    if not rows:
        return
    place = _label_place(sheet, header, [cells for _, cells in rows], label_column)
    selections: dict[tuple[str, ...], tuple[int, dict[str, str], str]] = {}
    for line, cells in rows:
        if any(cells[len(header.names) :]):
            sheet.complain(line, too_many_cells(header))
            continue
        row = dict(zip(header.keys, cells, strict=False))
        label = tidy(cells[place])
        key = (row.get("selection", label), row["begintime"], row["endtime"])
        first = selections.setdefault(key, (line, row, label))
        if label and first[2] and label != first[2]:
            sheet.complain(line, f"this selection has the label {first[2]!r} in line {first[0]}")
        # Any view may hold a cell that the others leave empty. A spectrogram knows the band best.
        views = [row, first[1]] if row.get("view", "").startswith("Wave") else [first[1], row]
        filled = row | {name: cell for view in views for name, cell in view.items() if cell}
        selections[key] = (first[0], filled, first[2] or label)
    files = {_file(row) for _, row, _ in selections.values()}
    for line, row, label in selections.values():
        begin, end = seconds(row["begintime"]), seconds(row["endtime"])
        within = seconds(row.get("fileoffset", ""))
        # In a sequence of files, times run on from the start of the first.
        alone = len(files) == 1 and (within is None or within > (begin or 0) - 0.01)
        if begin is None or end is None or alone:
            sheet.add_event(line, None, row["begintime"], row["endtime"], label, row)
        elif within is None:
            sheet.complain(
                line, "the table spans several files; add Raven's column File Offset (s)"
            )
        else:
            sheet.names_files = True
            sheet.add_event(line, _file(row), repr(within), repr(within + end - begin), label, row)


def raven_text(found: Iterable[Detection]) -> str:
    names = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"]
    names += ["Low Freq (Hz)", "High Freq (Hz)", "Annotation", "Score"]
    rows = [
        (number, "Spectrogram 1", 1, onset, offset, round(low, 1), round(high, 1), label, score)
        for number, (onset, offset, label, score, low, high) in enumerate(found, 1)
    ]
    return table_text(names, rows)


def _file(row: dict[str, str]) -> str | None:
    return PureWindowsPath(row.get("beginfile") or row.get("beginpath", "")).name or None


def _label_place(sheet: Sheet, header: Header, rows: list[list[str]], named: str | None) -> int:
    if named and column_key(named) in header.keys:
        return header.keys.index(column_key(named))
    own = [
        place
        for place, (name, key) in enumerate(zip(header.names, header.keys, strict=True))
        if not (_MEASURED.search(unicodedata.normalize("NFKC", name)) or _NO_LABELS.fullmatch(key))
    ]
    filled = [place for place in own if any(cells[place] for cells in rows)] or own
    if len(filled) == 1 and not named:
        return filled[0]
    choices = ", ".join(repr(header.names[place]) for place in filled)
    if not filled:
        problem = "has no column of labels; add an annotation column in Raven"
    elif named:
        problem = f"has no column {named!r}, only {choices}"
    else:
        problem = f"the label could be in any of {choices}; name one with --label-column"
    raise InputError(f"{sheet.path}, line {header.line}: {problem}")
