"""Tables of weak labels and of events, with the columns of the DCASE convention."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

from earmark.errors import InputError
from earmark.labels.cells import column_key, escape, unescape
from earmark.labels.sheet import MARK_COLUMNS, Header, Sheet

# The first name of each is DCASE's, and wins over the others.
_COLUMNS: dict[str, tuple[str, ...]] = {
    "filename": ("filename", "file", "path", "filepath", "audiofile", "recording", "notatedpath"),
    "onset": ("onset", "onsettime", "start", "starttime", "begin", "begintime"),
    "offset": ("offset", "offsettime", "end", "endtime", "stop", "stoptime"),
    "event_label": (
        "eventlabel",
        "eventlabels",
        "label",
        "labels",
        "class",
        "classes",
        "commonname",
    ),
}
_STREAMS = ("/dev", "/dev/fd")
_MORE_LABELS = re.compile(r"(event)?(label|class)\d+|(second(ary)?|third|other|extra)labels?")
_ABOUT_TIME = re.compile("onset|offset|start|begin|end|stop|time|duration|length")


def find_header(sheet: Sheet, headers: list[Header]) -> Header | None:
    """The first of the `sheet`'s possible `headers` that names two columns, or was meant to."""
    named = (header for header in headers if len(column_places(header, sheet.label_column)) > 1)
    meant = (
        header
        for header in headers
        if "filename" in header.keys or sum(bool(_ABOUT_TIME.match(key)) for key in header.keys) > 1
    )
    return next(chain(named, meant), None)


def read_table(sheet: Sheet, header: Header) -> None:
    """Add the rows below `header` to their `sheet`."""
    places = column_places(header, sheet.label_column)
    others = [key for place, key in enumerate(header.keys) if place not in places.values()]
    # With times in columns of unknown names, a table of events must not pass for weak labels.
    sheet.timed = bool({"onset", "offset"} & places.keys()) or (
        "eventlabels" not in header.keys
        and any(_ABOUT_TIME.match(key) and key not in ("duration", "length") for key in others)
    )
    sheet.names_files, sheet.one_recording = "filename" in places, "filename" not in places
    sheet.foreign_names = bool({"commonname", "notatedpath"} & set(header.keys))  # BirdNET, vak
    needed = ["onset", "offset"] if sheet.timed else ["filename"]
    if sheet.label_column or not (sheet.timed and sheet.default_label):
        needed.append("event_label")
    faults = [f"no column {name}" for name in needed if name not in places]
    faults += [
        f"two columns {header.names[at]}" for at in places.values() if header.keys[at] in others
    ]
    faults += ["two columns present"] * (others.count("present") > 1)
    if faults:
        raise InputError(
            f"{sheet.where(header.line)}: the header has {' and '.join(faults)}. Expected "
            "filename and event_labels, or filename, onset, offset (in seconds) and event_label; "
            "--label-column names another column of labels, and --label the class of all events"
        )
    columns = label_places(header, sheet.label_column)
    optional = [(key, at) for at, key in enumerate(header.keys) if key in MARK_COLUMNS]
    name_of = lru_cache(maxsize=1024)(unescape)  # the rows of a recording then share one string
    width = len(header.names)
    for line, cells in sheet.rows(header):
        filename = name_of(cells[places["filename"]]) if "filename" in places else None
        row = {key: cells[at] for key, at in optional} if optional else {}
        if filename == "":
            sheet.complain(line, "the file name is missing")
        elif not sheet.timed:
            labels = [one for at in columns for one in _weak_labels(sheet, header, line, cells, at)]
            sheet.add_list(line, filename, tuple(labels), row)
        elif len(cells) > width and any(cells[width:]):
            sheet.complain(line, too_many_cells(header))
        else:
            onset, offset = cells[places["onset"]], cells[places["offset"]]
            labels = [cells[at] for at in columns if cells[at]]
            if onset or offset or labels:
                for label in labels or [""]:
                    sheet.add_event(line, filename, onset, offset, label, row)
            else:
                sheet.add_list(line, filename, (), row)


def label_places(header: Header, label_column: str | None) -> list[int]:
    """The columns of `header` that hold labels: the one named `label_column`, or all usual ones."""
    places = column_places(header, label_column)
    columns = [places["event_label"]] if "event_label" in places else []
    if not label_column:
        columns += [at for at in _more_labels(header) if at not in columns]
    return columns


def table_text(names: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The column `names` and the `rows` as tab-separated text in which no cell is a formula."""
    return "".join("\t".join(map(_cell, row)) + "\n" for row in chain([names], rows))


def names_in(table: Path | None, names: Iterable[str]) -> dict[str, str]:
    """Each file of `names` as `table` must write it: absolute, or relative to the table itself."""
    route = cache(lambda folder: _route(table, Path(folder)))
    written = {}
    for name in dict.fromkeys(names):
        folder, file = os.path.split(Path(name))
        written[name] = (route(folder) / file).as_posix()
    return written


def _route(table: Path | None, folder: Path) -> Path:
    if table is None or folder.is_absolute() or table.parent.as_posix() in _STREAMS:
        return folder
    home, real = table.parent.resolve(), folder.resolve()
    if home.drive != real.drive or home.drive != folder.absolute().drive:
        return real  # no relative name leads to another drive
    route = os.path.relpath(folder, home)
    if (home / route).resolve() != real:  # `..` after a link
        route = os.path.relpath(real, home)
    return Path(route)


@lru_cache(maxsize=4096, typed=True)
def _cell(value: object) -> str:
    if isinstance(value, float):
        return re.sub(r"0{1,3}$", "", f"{value:.6f}")
    text = escape(str(value))
    # Raven shows quotes as they stand, so they are used only where a reader needs them.
    needs_quotes = text.startswith('"') or re.search(r"[\t\n\r]", text)
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def too_many_cells(header: Header) -> str:
    """The problem of a row that is longer than `header`."""
    return (
        f"has more cells than the header; put quotes around a cell with {header.separator!r} in it"
    )


def column_places(header: Header, label_column: str | None) -> dict[str, int]:
    columns = dict(_COLUMNS)
    columns["event_label"] += tuple(header.keys[at] for at in _more_labels(header))
    if label_column:
        # `score` takes one option for two files, one of which earmark may have written.
        columns["event_label"] = (column_key(label_column), "eventlabel", "eventlabels")
    return {
        column: header.keys.index(found[0])
        for column, names in columns.items()
        if (found := [name for name in names if name in header.keys])
    }


def _more_labels(header: Header) -> list[int]:
    """Columns such as `label 2`, which hold further classes of a row."""
    return [at for at, key in enumerate(header.keys) if _MORE_LABELS.fullmatch(key)]


def _weak_labels(
    sheet: Sheet, header: Header, line: int, cells: list[str], place: int
) -> tuple[str, ...]:
    named = max(at for at, name in enumerate(header.names, 1) if name)
    listed = [cells[place]]
    if place == len(header.names) - 1 and header.separator != "\t":
        listed = cells[place:]  # a list that was typed without quotes
    elif any(cells[named:]):
        sheet.complain(line, too_many_cells(header))
    # What `classify` writes has one label in a row, whatever is in it.
    if "score" not in header.keys:
        if ";" in cells[place]:
            sheet.complain(line, f"separate the labels in {cells[place]!r} with commas")
        listed = [part.strip() for cell in listed for part in cell.split(",")]
    return tuple(sheet.label(line, part) for part in listed if part)
