"""Rows of text as spreadsheets save them: what the readers of all label files share.

A reader notes each problem and goes on, so that the user sees them all at once.
"""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from earmark.errors import InputError
from earmark.labels.annotation import Annotation, Mark, Presence, tidy

MOST_BYTES = 50_000_000
MOST_TITLE_LINES = 100
LATEST = 1e8  # seconds, about three years; larger numbers are dates
SEPARATORS = "\t;,|"

# Quotes count, as a spreadsheet would drop them. So do apostrophes, so that none is lost.
_FORMULA = re.compile(r"""['"\s]*[=+\-@]""")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_GROUPED = re.compile(r"\d{1,3}([.,'\s])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")

_ANSWERS: dict[Presence, tuple[str, ...]] = {
    "present": ("yes", "y", "true", "t", "1", "1.0", "1,0", "present", "pos", "positive"),
    "absent": ("no", "n", "false", "f", "0", "0.0", "0,0", "absent", "neg", "negative"),
    "unknown": ("unsure", "u", "?", "not sure", "maybe", "uncertain", "unknown", "unk"),
}
# Audacity writes -1 for an edge that is not set, and R writes NA.
_NO_FREQUENCY = re.compile(r"|-1([.,]0*)?|n/?a|nan", re.IGNORECASE)


class Entry(NamedTuple):
    """One row. Without a `filename`, it speaks of the recording beside the label file."""

    line: int
    filename: str | None
    annotation: Annotation


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    keys: list[str]


def escape(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def column_key(name: str) -> str:
    """`Onset (s)`, `onset` and `ONSET ` are one column; `onset (ms)` is another."""
    return re.sub(r"[\W_]", "", re.sub(r"[\W_](s|secs?|seconds)\W*$", "", name.casefold()))


def seconds(cell: str) -> float | None:
    """Reads 75.5, 75,5, 75.5 s, 1:15.5 and 1,075.5."""
    if len(cell) < 20 and cell.replace(".", "", 1).isdecimal():  # the usual case, quickly
        return float(cell)
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    if not (match := _TIME.fullmatch(cell.removesuffix("s").rstrip())):
        return None
    hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + rest if math.isfinite(rest) else None


def split(line: str, separator: str) -> list[str]:
    # A header is never as long as csv's limit on a cell.
    cells = next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


class Sheet:
    """A label file, and the problems found in it so far."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines = io.StringIO(_text(path), newline=None).readlines()
        self.timed, self.names_files = True, False
        self.entries: list[Entry] = []
        self._problems: list[tuple[int, str]] = []
        self._decimal_marks: set[str] = set()
        self._maybe_thousands: list[tuple[int, str, str]] = []

    def complain(self, line: int, problem: str) -> None:
        self._problems.append((line, problem))

    def problems(self) -> list[str]:
        unclear = [
            (line, f"{cell} may have a thousands separator; use one decimal mark throughout")
            for line, cell, mark in self._maybe_thousands
            if self._decimal_marks - {mark} and mark not in self._decimal_marks
        ]
        ordered = sorted(self._problems + unclear, key=lambda problem: problem[0])
        return [f"{self.path}, line {line}: {problem}" for line, problem in ordered]

    def possible_headers(self) -> Iterator[Header]:
        for number, line in enumerate(self.lines[:MOST_TITLE_LINES], 1):
            for separator in SEPARATORS:
                names = split(line, separator)
                yield Header(number, separator, names, [column_key(name) for name in names])

    def rows(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row below `header`, at least one cell for each column."""
        for line, cells in self._records(header):
            cells = [cell.strip() for cell in cells]
            is_remark = cells and cells[0].startswith(("# ", "```")) and not any(cells[1:])
            if any(cells) and cells != header.names and not is_remark:
                yield line, cells + [""] * (len(header.names) - len(cells))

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
    ) -> None:
        """Add a row with times. `cell` is its label, and `row` its cells by `column_key`."""
        start, end = self._time(line, "onset", onset), self._time(line, "offset", offset)
        mark = self._mark(line, self.label(line, cell) or None, row)
        if mark.label is None and mark.presence == "present":
            self.complain(line, "the event has no label")
        marks = []
        if start is not None and end is not None:
            if end < start:
                self.complain(line, f"the offset {offset} is before the onset {onset}")
            else:
                marks.append(mark._replace(onset=start, offset=end))
        self.entries.append(Entry(line, filename, Annotation(marks)))

    def add_list(
        self, line: int, filename: str | None, labels: tuple[str, ...], row: Mapping[str, str]
    ) -> None:
        """Add a row without times. With no labels either, the recording holds no class."""
        mark = self._mark(line, None, row)
        marks = [mark._replace(label=label, extent="somewhere") for label in labels]
        nothing = mark if mark.presence == "unknown" else mark._replace(presence="absent")
        self.entries.append(Entry(line, filename, Annotation(marks or [nothing])))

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
        if (time := self._number(line, cell)) is None:
            what = "is missing" if not cell else f"{cell[:40]!r} is not a time"
            self.complain(line, f"the {name} {what}; give seconds from the start, such as 12.5")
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


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".numbers"}:
        raise InputError(f"{path}: is a workbook; save the sheet as CSV UTF-8")
    if len(data) > MOST_BYTES:
        raise InputError(f"{path}: a label file may have {MOST_BYTES // 10**6} MB at most")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: is not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)"
        ) from None
