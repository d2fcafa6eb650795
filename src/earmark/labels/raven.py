"""Raven selection tables, also as BirdNET writes them.

A selection has one row for each view and channel. In a sequence of files, its times run on from the
start of the first file, and `File Offset (s)` is its onset in its own.
"""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from earmark.audio.reading import file_duration
from earmark.labels.annotation import Annotation, Detection, tidy
from earmark.labels.cells import column_key, seconds, unescape
from earmark.labels.sheet import Entry, Header, Sheet
from earmark.labels.tables import table_text, too_many_cells

# Most of Raven's measurements end in a unit.
_MEASURED = re.compile(
    r"\((s|ms|k?hz.*|db.*|u|bits|samples|frames|deg|.?pa.?|%)\)$|\brel(\.|ative)?$", re.IGNORECASE
)
# The other columns that hold no labels. Those in the last line are not Raven's own.
_NO_LABELS = re.compile(
    "selection|view|channel|(begin|end)(time|file|path|date|datetime|clocktime|hour)|fileoffset"
    "|energy|occupancy|(center|peak|delta)time|pfcnuminfpts|(low|high)freq"
    "|present|sampled|rank|overlap|.*(score|confidence|probability)|conf|prob|snr|"
)
_LABELS = ("annotation", "label", "class", "species")  # where even 1.5 is a label
_NOTES = re.compile("notes?|comments?|remarks?")
_SLACK = 0.01  # seconds; Raven rounds its times
_BIRDNET_WINDOW = 3.0  # seconds; the last one may reach past the recording's end

Row = dict[str, str]


def is_header(header: Header) -> bool:
    """Whether `header` is that of a selection table."""
    return {"begintime", "endtime"} <= set(header.keys) and (
        "selection" in header.keys or "filename" not in header.keys
    )


def read_raven(sheet: Sheet, header: Header) -> None:
    """Add the selections below `header` to their `sheet`."""
    selections = _selections(sheet, header)
    files = {_file(row, "begin") for _, row, _ in selections}
    is_birdnet = {"commonname", "confidence"} <= set(header.keys)
    sheet.foreign_names, sheet.names_files = True, any(files)
    sheet.one_recording = len(files) < 2
    if is_birdnet:
        sheet.overhang = _BIRDNET_WINDOW
    for line, row, label in selections:
        file, onset, offset = _file(row, "begin"), row["begintime"], row["endtime"]
        begin, within, shift = seconds(onset), seconds(row.get("fileoffset", "")), 0.0
        if within is None and len(files) > 1:
            sheet.complain(line, "the table spans several files; add Raven's File Offset (s)")
            continue
        if begin is not None and within is not None:
            sheet.file_starts[file or ""] = begin - within
            if abs(begin - within) > _SLACK:
                sheet.one_recording, shift = False, begin - within
        if is_birdnet and label == "nocall":  # its row for a recording in which it found nothing
            sheet.entries.append(Entry(line, file, Annotation()))
        elif not (file or sheet.one_recording):
            sheet.complain(line, "the table spans several files; add Raven's Begin File")
        else:
            sheet.add_event(line, file, onset, offset, label, row, shift)
            sheet.entries[-1] = sheet.entries[-1]._replace(end_file=_file(row, "end"))
    sheet.entries = [entry._replace(end_file=_end_file(sheet, entry)) for entry in sheet.entries]


def split_selections(sheet: Sheet, recordings: Mapping[str | None, Path]) -> None:
    """Give each selection of `sheet` that runs on into the next file an entry in both.

    The length of the first file comes from `recordings`, the audio by name, or from the table.
    """
    for at, (line, file, annotation, end_file) in enumerate(list(sheet.entries)):
        if not (file and end_file and annotation):
            continue
        [mark], starts, audio = annotation, sheet.file_starts, recordings.get(file)
        apart = starts[end_file] - starts.get(file, 0) if end_file in starts else None
        length = file_duration(audio) if audio else apart
        if length is None:
            sheet.complain(line, f"the selection runs past the end of {file!r}, which is not there")
        elif apart is not None and apart > length + sheet.overhang:
            sheet.complain(line, "the selection spans more than two files; split it in Raven")
        elif mark.onset < length < mark.offset - _SLACK:
            rest = mark._replace(onset=0.0, offset=round(mark.offset - length, 6))
            sheet.entries[at] = Entry(line, file, Annotation([mark._replace(offset=length)]))
            sheet.entries.append(Entry(line, end_file, Annotation([rest])))


def raven_text(found: Iterable[Detection], recording: str) -> str:
    """The table of the events `found` in `recording`. Its path lets a corrected table train."""
    names = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"]
    names += ["High Freq (Hz)", "Annotation", "Score", "Begin Path", "File Offset (s)"]
    path = os.path.abspath(recording)  # noqa: PTH100
    rows = []
    for number, (onset, offset, label, score, low, high) in enumerate(found, 1):
        box = onset, offset, round(low, 1), round(high, 1)
        rows.append((number, "Spectrogram 1", 1, *box, label, score, path, onset))
    return table_text(names, rows)


def _selections(sheet: Sheet, header: Header) -> list[tuple[int, Row, str]]:
    """Each selection's first line, its cells from all views, and its label."""
    rows = list(sheet.rows(header))
    places = _label_places(sheet, header, [cells for _, cells in rows]) if rows else []
    if places is None:
        return []
    selections: dict[tuple[str | None, ...], tuple[int, Row, str]] = {}
    files: dict[tuple[str, ...], str | None] = {}
    for line, cells in rows:
        if any(cells[len(header.names) :]):
            sheet.complain(line, too_many_cells(header))
            continue
        row = dict(zip(header.keys, cells, strict=False))
        label = tidy(cells[places[0]]) if places else ""
        # Tables that were pasted together repeat their numbers, in different files.
        number = (row.get("selection", label), row["begintime"], row["endtime"])
        files[number] = _file(row, "begin") or files.get(number)
        key = (*number, files[number])
        first = selections.pop((*number, None), None) or selections.get(key, (line, row, label))
        if label and first[2] and label != first[2]:
            sheet.complain(line, f"this selection has the label {first[2]!r} in line {first[0]}")
        # Any view may hold a cell that the others leave empty. A spectrogram knows the band best.
        views = [row, first[1]] if row.get("view", "").startswith("Wave") else [first[1], row]
        filled = row | {name: cell for view in views for name, cell in view.items() if cell}
        selections[key] = (first[0], filled, first[2] or label)
    return sorted(selections.values(), key=lambda selection: selection[0])


def _file(row: Row, edge: str) -> str | None:
    name = row.get(f"{edge}path") or row.get(f"{edge}file", "")
    return unescape(name).replace("\\", "/") or None


def _end_file(sheet: Sheet, entry: Entry) -> str | None:
    """The other file, if any, that a selection ends in, with the folder that `End File` lacks."""
    if not (entry.filename and entry.end_file and entry.annotation):
        return None
    begin, end = PurePosixPath(entry.filename), PurePosixPath(entry.end_file)
    if end == begin or entry.end_file == begin.name:
        return None
    start, [mark] = sheet.file_starts.get(entry.filename, 0), entry.annotation
    for name, other_start in sheet.file_starts.items():
        if start < other_start < start + mark.offset and name.endswith(f"/{end}"):
            return name
    return entry.end_file if end.parent.name else str(begin.parent / end)


def _label_places(sheet: Sheet, header: Header, rows: list[list[str]]) -> list[int] | None:
    """The place of the column of labels; no place if --label stands in; None if it is unclear."""
    named, keys = sheet.label_column, header.keys
    if named and column_key(named) in keys:
        return [keys.index(column_key(named))]
    columns = {at: [cells[at] for cells in rows if cells[at]] for at in range(len(keys))}
    own = [at for at, cells in columns.items() if not _is_measured(header.names[at], cells)]
    filled = [at for at in own if columns[at]]
    # BirdNET names a species in up to three ways.
    lesser = ("speciescode", "scientificname") if "commonname" in keys else ()
    likely = [at for at in filled if not (keys[at] in lesser or _NOTES.fullmatch(keys[at]))]
    filled = likely or filled
    choices = ", ".join(repr(header.names[at]) for at in filled)
    # `score` takes one option for two files, one of which earmark may have written.
    if named and not ("score" in keys and [keys[at] for at in filled] == ["annotation"]):
        problem = f"has no column {named!r}" + (f", only {choices}" if filled else "")
    elif len(filled) > 1:
        problem = f"the label could be in any of {choices}; name one with --label-column"
    elif filled or sheet.default_label or (own and "present" in keys):
        return filled
    else:
        problem = (
            "no column holds labels; name the one class with --label, or add a column in Raven"
        )
    sheet.complain(header.line, problem)
    return None


def _is_measured(name: str, cells: list[str]) -> bool:
    """By its name, or by its fractions. Whole numbers under an unknown name may be call types."""
    key = column_key(name)
    if _MEASURED.search(unicodedata.normalize("NFKC", name)) or _NO_LABELS.fullmatch(key):
        return True
    numbers = [seconds(cell.rstrip("%")) for cell in cells if cell.lower() not in ("na", "nan")]
    has_fractions = any(re.search("[.,:%]", cell) for cell in cells)
    return key not in _LABELS and None not in numbers and has_fractions
