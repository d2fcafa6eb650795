"""Label Studio's exports of audio projects: JSON, JSON-MIN, CSV and TSV.

A task is a recording. Each control of the project gives it a field of values: regions, which have
a start, an end and labels, or choices, which are weak labels.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote

from earmark.audio.finding import is_audio
from earmark.errors import InputError
from earmark.labels.annotation import Annotation
from earmark.labels.cells import column_key
from earmark.labels.sheet import Entry, Header, NotLabelsError, Sheet
from earmark.labels.tables import too_many_cells

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_BOOKKEEPING |= {"agreement"}
_EXPORT = re.compile(r'"(from_name|annotation_id|lead_time)"\s*:|"start"\s*:[^{}]{,200}"labels"')
_REGIONS = re.compile(r'\[\s*\{[^]]{,200}"start"+\s*:')
_UPLOAD = re.compile(r"(?<=upload/)(\d+/)?[0-9a-f]{8}-")  # it puts this before a file's own name


class _Task(NamedTuple):
    line: int
    filename: str
    fields: dict[str, list[Any]] | None  # None if nobody has annotated it


def is_header(header: Header, below: str) -> bool:
    """Whether `header` and the line `below` it are those of an export."""
    keys = set(header.keys)
    has_regions = "audio" in keys and bool(_REGIONS.search(below))
    return has_regions or {"annotationid", "leadtime"} <= keys


def read_csv(sheet: Sheet, header: Header) -> None:
    """Add the tasks below `header` to their `sheet`."""
    records = []
    for line, cells in sheet.rows(header):
        if any(cells[len(header.names) :]):
            sheet.complain(line, too_many_cells(header))
            continue
        try:
            values = [json.loads(cell) if cell.startswith(("[", "{")) else cell for cell in cells]
            records.append((line, dict(zip(header.names, values, strict=False))))
        except ValueError, RecursionError:
            sheet.complain(line, "a cell's JSON is damaged; export the project again, as JSON")
    _add_tasks(sheet, records)


def read_json(sheet: Sheet) -> None:
    """Add the tasks of an export to its `sheet`."""
    text, sheet.unit = "".join(sheet.lines), "task"
    if not _EXPORT.search(text):
        raise NotLabelsError(
            f"{sheet.path}: is no export of Label Studio, the one JSON that is read"
        )
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(
            f"{sheet.path}, line {line}: the JSON is damaged; export it again"
        ) from None
    _add_tasks(sheet, list(enumerate(_listed(content), 1)))


def _add_tasks(sheet: Sheet, records: list[tuple[int, Any]]) -> None:
    sheet.names_files, sheet.foreign_names, sheet.one_recording = True, True, False
    tasks = []
    for line, record in records:
        try:
            tasks.append(_task(line, record))
        except AttributeError, KeyError, TypeError, StopIteration:
            sheet.complain(line, "is no task of Label Studio with an audio file")
    field = _label_field(sheet, tasks)
    sheet.timed = not field or any(
        _is_region(one) for task in tasks for one in _values(task, field)
    )
    for task in tasks:
        line, filename, fields = task
        if fields is None:
            sheet.add_list(line, filename, (), {"present": "unsure"})
        elif not (values := _values(task, field)):
            sheet.entries.append(Entry(line, filename, Annotation()))
        elif not sheet.timed:
            labels = tuple(sheet.label(line, label) for one in values for label in _labels(one))
            sheet.add_list(line, filename, tuple(filter(None, labels)), {})
        elif not all(map(_is_region, values)):
            sheet.complain(line, f"{field} holds something other than regions with a start")
        else:
            for region in values:
                onset, offset = (_time(region.get(edge)) for edge in ("start", "end"))
                for label in list(_labels(region)) or [""]:
                    sheet.add_event(line, filename, onset, offset, label, {})


def _task(line: int, record: Any) -> _Task:
    """From the full export, or from a flat one, in which fields and data lie side by side."""
    is_full = isinstance(record.get("data"), dict)
    data = record["data"] if is_full else record
    names = {key: _filename(value) for key, value in data.items() if isinstance(value, str)}
    key = next(key for key, name in names.items() if is_audio(Path(name)))
    if not is_full:
        others = {name: _listed(data[name]) for name in data if name not in {key, *_BOOKKEEPING}}
        is_done = data.get("annotation_id", "done") not in ("", None)
        return _Task(line, names[key], others if is_done else None)
    annotations = record.get("annotations") or record.get("completions") or []
    annotations = [one for one in annotations if not one.get("was_cancelled")]
    fields: dict[str, list[Any]] = {}
    for result in (result for one in annotations for result in one["result"]):
        if result.get("type") not in ("relation", "textarea", "rating", "number"):
            fields.setdefault(str(result.get("from_name", "label")), []).append(result["value"])
    return _Task(line, names[key], fields if annotations else None)


def _filename(address: str) -> str:
    """An upload, a local file (`/data/local-files/?d=a/b.wav`) or a URL, as a foreign path."""
    if not re.match(r"/data/|\w+://", address):
        return address
    path, _, query = address.partition("?")
    path = parse_qs(query).get("d", [unquote(path)])[0]
    return "/" + _UPLOAD.sub("", path.rpartition("://")[2]).lstrip("/")


def _label_field(sheet: Sheet, tasks: list[_Task]) -> str | None:
    """The field of labelled regions, or else of any regions, or else of choices."""
    ranks: dict[str, int] = {}
    for task in tasks:
        for name, values in (task.fields or {}).items():
            for one in values:
                rank = 2 if _is_region(one) and "labels" in one else int(_is_region(one))
                ranks[name] = max(rank, ranks.get(name, 0))
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    named = [name for name in ranks if column_key(name) == column_key(sheet.label_column or "")]
    if len(best) > 1 and not named:
        choices = ", ".join(map(repr, best))
        problem = f"the label could be in any of {choices}; name one with --label-column"
        sheet.complain(tasks[0].line, problem)
    return next(iter(named + best), None)


def _values(task: _Task, field: str | None) -> list[Any]:
    return (task.fields or {}).get(field or "", [])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in ("", None) else [value]


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and "start" in value


def _labels(value: Any) -> Iterator[str]:
    if not isinstance(value, dict):
        yield str(value)
        return
    for label in _listed(value.get("labels") or value.get("choices") or value.get("taxonomy")):
        yield "/".join(map(str, _listed(label)))  # a taxonomy gives the path to its label


def _time(value: Any) -> str:
    """A region that was dragged to the start may begin just before it."""
    if isinstance(value, float):
        return f"{max(value, 0.0):.6f}"
    return "" if value is None else str(value)
