"""Rows of text as spreadsheets save them: what the readers of all label files share.

A reader notes each problem and goes on, so that the user sees them all at once. Throughout,
`line` counts from 1, a `cell` is text, and a `row` maps each `column_key` to its cell.
"""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from earmark.errors import InputError
from earmark.labels.annotation import Annotation, Mark, Presence, tidy
from earmark.labels.cells import column_key, seconds, split, unescape

MOST_BYTES = 50_000_000
MOST_TITLE_LINES = 100
LATEST = 1e8  # seconds, about three years; larger numbers are dates
SEPARATORS = "\t;,|"
MARK_COLUMNS = ("present", "sampled", "lowfreq", "lowfreqhz", "highfreq", "highfreqhz")
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the last two are what Excel writes unless told

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_DECIMAL = re.compile(r"[0-9]{1,7}\.[0-9]+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")

_ANSWERS: dict[Presence, tuple[str, ...]] = {
    "present": ("yes", "y", "true", "t", "1", "1.0", "1,0", "present", "pos", "positive"),
    "absent": ("no", "n", "false", "f", "0", "0.0", "0,0", "absent", "neg", "negative"),
    "unknown": ("unsure", "u", "?", "not sure", "maybe", "uncertain", "unknown", "unk"),
}
# Audacity writes -1 for an edge that is not set, and R writes NA.
_NO_FREQUENCY = re.compile(r"|-1([.,]0*)?|n/?a|nan", re.IGNORECASE)


class NotLabelsError(InputError):
    """The file does not even look like labels. In a folder, it is taken for a note."""


class Entry(NamedTuple):
    """One row. Without a `filename`, it speaks of the recording beside the label file."""

    line: int
    filename: str | None
    annotation: Annotation
    end_file: str | None = None  # into which the event runs on


# A line, a file name, a mark, and the mark's onset and offset. Rows of one class share their mark.
MarkRow = tuple[int, str | None, Mark, float, float]


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    keys: list[str]


class Sheet:
    """A label file, and the problems found in it so far.

    Args:
        path: The file.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
        text: The content, if it does not come from the file.
    """

    header: Header | None = None
    separator = "\t"
    unit = "line"  # what the numbers in its problems count
    timed = True
    names_files = False
    one_recording = True  # whether all its times count from the start of one recording
    foreign_names = False  # whether a program wrote the file names, maybe on another computer
    overhang = 1.0  # seconds by which an event may outlast its recording; labels are often rounded

    def __init__(
        self, path: Path, label_column: str | None, label: str | None, text: str | None = None
    ) -> None:
        self.path, self.label_column, self.default_label = path, label_column, label
        text = read_text(path, MOST_BYTES) if text is None else text
        self.lines = io.StringIO(text, newline=None).readlines()
        self._entries: list[Entry] = []
        self._latest: list[MarkRow] = []  # rows that become entries on demand, which is slow
        self._marks: dict[object, Mark] = {}  # by the cells that gave them
        self.file_starts: dict[str, float] = {}  # seconds into a sequence of recordings
        self._problems: list[tuple[int, str]] = []
        self._decimal_marks: set[str] = set()
        self._maybe_thousands: list[tuple[int, str, str]] = []
        self._has_whole_seconds = False

    @property
    def entries(self) -> list[Entry]:
        """The rows that were added so far, in order."""
        for line, filename, mark, onset, offset in self._latest:
            timed = mark._replace(onset=onset, offset=offset)
            self._entries.append(Entry(line, filename, Annotation([timed])))
        self._latest.clear()
        return self._entries

    @entries.setter
    def entries(self, entries: list[Entry]) -> None:
        self._entries, self._latest = entries, []

    def mark_rows(self) -> list[MarkRow]:
        """The marks of all `entries`, in a form that suits a table of a million rows."""
        earlier = [
            (line, filename, mark, mark.onset, mark.offset)
            for line, filename, annotation, _ in self._entries
            for mark in annotation
        ]
        return earlier + self._latest

    @property
    def is_result(self) -> bool:
        """Whether it has the columns that `detect` or `classify` writes."""
        return bool(self.header and {"filename", "score"} <= set(self.header.keys))

    def complain(self, line: int, problem: str) -> None:
        """Note a `problem` in `line`."""
        self._problems.append((line, problem))

    def where(self, line: int) -> str:
        """How a message names `line`."""
        return f"{self.path}, {self.unit} {line}"

    def problems(self) -> list[str]:
        """All that were noted, as messages in the order of their lines."""
        # Where no number shows the decimal mark, semicolons between cells suggest a comma.
        usual = {"."} if self.separator != ";" else {","} if self._has_whole_seconds else {",", "."}
        unclear = [
            (line, f"{cell} may have a thousands separator; write {_either_way(cell, mark)}")
            for line, cell, mark in self._maybe_thousands
            if mark not in (self._decimal_marks or usual)
        ]
        doubted = dict(unclear)  # what else seems wrong in such a line may come from misreading it
        others = [problem for problem in self._problems if problem[0] not in doubted]
        ordered = sorted(others + unclear, key=lambda problem: problem[0])
        return [f"{self.where(line)}: {problem}" for line, problem in ordered]

    def possible_headers(self) -> Iterator[Header]:
        for number, line in enumerate(self.lines[:MOST_TITLE_LINES], 1):
            for separator in SEPARATORS:
                names = split(line, separator)
                yield Header(number, separator, names, [column_key(name) for name in names])

    def rows(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row below `header`, at least one cell for each column."""
        self.header, self.separator = header, header.separator
        names = header.names
        for line, cells in self._records(header):
            cells = list(map(str.strip, cells))
            is_remark = cells and cells[0].startswith(("# ", "```")) and not any(cells[1:])
            if any(cells) and cells != names and not is_remark:
                lacking = len(names) - len(cells)
                yield line, cells + [""] * lacking if lacking else cells

    def _records(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        done, separator = header.line, header.separator
        while done < len(self.lines):
            cells, length = self.lines[done].split(separator), 1
            if '"' in self.lines[done]:
                onward = (self.lines[index] for index in range(done, len(self.lines)))
                reader = csv.reader(
                    chain(onward, ["\n"]), delimiter=separator, skipinitialspace=True
                )
                try:
                    quoted = next(reader)
                except csv.Error:
                    quoted = None
                # A quote that is never closed, such as a ditto mark, would swallow the next rows.
                swallowed = self.lines[done + 1 : done + reader.line_num]
                spare = sum(line.count(separator) >= len(header.names) - 1 for line in swallowed)
                closed = done + reader.line_num <= len(self.lines)
                if quoted and closed and not (spare and len(cells) >= len(header.names)):
                    cells, length = quoted, reader.line_num
            yield done + 1, cells
            done += length

    def label(self, line: int, cell: str) -> str:
        """The class that `cell` names."""
        label = tidy(unescape(cell))
        if _CONTROL.search(label) or "\n" in cell:
            self.complain(line, f"the label {cell!r} holds a line break or a control character")
        return label

    def add_event(
        self,
        line: int,
        filename: str | None,
        onset: str,
        offset: str,
        cell: str,
        row: Mapping[str, str],
        shift: float = 0.0,
    ) -> None:
        """Add an event in `filename` from `onset` to `offset`, less `shift`, labelled by `cell`."""
        start, end = self._time(line, "onset", onset), self._time(line, "offset", offset)
        key = (cell, *map(row.get, MARK_COLUMNS)) if row else cell
        if (mark := self._marks.get(key)) is None:
            problems, mark = len(self._problems), self._event_mark(line, cell, row)
            # Problems are noted for each line, and frequencies seldom repeat.
            if len(self._problems) == problems and not (mark.low_freq or mark.high_freq):
                self._marks[key] = mark
        if start is None or end is None or end < start:
            if start is not None and end is not None:
                self.complain(line, f"the offset {offset} is before the onset {onset}")
            self.entries.append(Entry(line, filename, Annotation()))
            return
        if shift:
            start, end = max(0.0, round(start - shift, 6)), max(0.0, round(end - shift, 6))
        self._latest.append((line, filename, mark, start, end))

    def _event_mark(self, line: int, cell: str, row: Mapping[str, str]) -> Mark:
        mark = self._mark(line, self.label(line, cell) or None, row)
        if mark.label is None and mark.presence == "present":
            mark = mark._replace(label=self.default_label)
            if not mark.label:
                self.complain(line, "the event has no label; add one, or name it with --label")
        return mark

    def add_list(
        self, line: int, filename: str | None, labels: tuple[str, ...], row: Mapping[str, str]
    ) -> None:
        """Add the `labels` of `filename`, without times. With none, it holds no class."""
        mark = self._mark(line, None, row)
        marks = [mark._replace(label=label, extent="somewhere") for label in labels]
        nothing = mark if mark.presence == "unknown" else mark._replace(presence="absent")
        if len(marks) > 1:
            self.entries.append(Entry(line, filename, Annotation(marks)))
        else:
            self._latest.append((line, filename, (marks or [nothing])[0], 0.0, math.inf))

    def _mark(self, line: int, label: str | None, row: Mapping[str, str]) -> Mark:
        """What the optional columns say: present, low_freq, high_freq and sampled."""
        low, high = (self._frequency(line, edge, row) for edge in ("low", "high"))
        if low is not None and high is not None and low >= high:
            if low > high:
                self.complain(line, f"the low frequency {low:g} is above the high one, {high:g}")
            low = high = None  # a selection in a waveform may have no height
        return Mark(
            label,
            presence=self._answer(line, "present", row) or "present",
            low_freq=low,
            high_freq=high,
            sampled=self._answer(line, "sampled", row) == "present",
        )

    def _answer(self, line: int, column: str, row: Mapping[str, str]) -> Presence | None:
        cell = row.get(column, "")
        answer = next((key for key, ways in _ANSWERS.items() if cell.casefold() in ways), None)
        if cell and (not answer or (column, answer) == ("sampled", "unknown")):
            choices = "yes, no or unsure" if column == "present" else "yes or no"
            self.complain(line, f"{column} is {cell[:40]!r}; write {choices}, or leave it empty")
        return answer

    def _frequency(self, line: int, edge: str, row: Mapping[str, str]) -> float | None:
        cell = row.get(f"{edge}freq") or row.get(f"{edge}freqhz", "")
        if _NO_FREQUENCY.fullmatch(cell):
            return None
        hertz = None if ":" in cell else self._number(line, cell)
        if hertz is None:
            self.complain(line, f"the {edge} frequency is {cell[:40]!r}; give Hz, such as 2500")
        return hertz

    def _time(self, line: int, name: str, cell: str) -> float | None:
        # Once a point is known to be the decimal mark, such a cell leaves nothing to note.
        if "." in self._decimal_marks and _DECIMAL.fullmatch(cell):
            return float(cell)
        if (time := self._number(line, cell)) is None:
            what = "is missing" if not cell else f"{cell[:40]!r} is not a time"
            self.complain(line, f"the {name} {what}; give seconds from the start, such as 12.5")
        self._has_whole_seconds |= cell.isdecimal()
        return time

    def _number(self, line: int, cell: str) -> float | None:
        """Also notes the decimal mark, which must be the same throughout a file."""
        number = seconds(cell)
        if number is None or not 0 <= number <= LATEST:
            return None
        if match := _THOUSANDS.fullmatch(cell):
            self._maybe_thousands.append((line, cell, match[1]))
        elif "." in cell or "," in cell:
            self._decimal_marks.add("," if cell.rfind(",") > cell.rfind(".") else ".")
        return number


def _either_way(cell: str, mark: str) -> str:
    return f"{cell.replace(mark, '')} or {cell.replace(mark, '.' if mark == ',' else ',')}"


def read_text(path: Path, most_bytes: int) -> str:
    """The content of the label file `path`, which is refused if it has more than `most_bytes`."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if path.suffix.lower() in WORKBOOKS:
        raise InputError(f"{path}: is a workbook; save the sheet as CSV")
    if data.startswith(b"PK\3\4"):
        raise NotLabelsError(f"{path}: is a model or another ZIP archive, not a table of labels")
    if len(data) > most_bytes:
        raise InputError(f"{path}: a label file may have {most_bytes // 10**6} MB at most")
    # Tables are too unlike prose for the library's own ranking, so the first that fits is taken.
    fitting = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not fitting:
        raise NotLabelsError(f"{path}: is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return str(min(fitting, key=lambda match: _ENCODINGS.index(match.encoding)))
