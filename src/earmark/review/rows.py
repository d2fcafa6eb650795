"""The lines of a table of events, changed one row at a time.

The table may be the user's own, so every line that is not edited stays as it is, and an edited row
keeps its other cells. New rows follow the table's separator and decimal mark.
"""

import csv
import io
import re
from pathlib import Path

import numpy as np

from earmark.errors import InputError
from earmark.labels import raven, tables
from earmark.labels.annotation import Mark
from earmark.labels.cells import column_key, escape
from earmark.labels.sheet import Sheet

_NEEDED = ("filename", "onset", "offset", "event_label")
_OPTIONAL = ("present", "low_freq", "high_freq", "sampled")
_NUMBERS = ("onset", "offset", "low_freq", "high_freq")
PRESENT = {"present": "yes", "absent": "no", "unknown": "unsure"}


class Rows:
    """The table at `path`, whose content is `text`. An empty text gets a header."""

    def __init__(self, path: Path, text: str) -> None:
        if not text.strip():
            text = ("," if path.suffix.lower() == ".csv" else "\t").join(_NEEDED + _OPTIONAL) + "\n"
        self.sheet = sheet = Sheet(path, None, None, text)
        header = tables.find_header(sheet, list(sheet.possible_headers()))
        self._places = tables.column_places(header, None) if header else {}
        if not header or raven.is_header(header) or self._places.keys() < set(_NEEDED):
            raise InputError(f"{path}: needs a header with the columns {', '.join(_NEEDED)}")
        tables.read_table(sheet, header)
        self._header, self._names = header, list(header.names)
        self.cells = dict(sheet.rows(header))  # by line
        for column in _OPTIONAL:
            for key in {column_key(column), column_key(f"{column} (Hz)")} & set(header.keys):
                self._places[column] = header.keys.index(key)
        places = [self._places[column] for column in _NUMBERS if column in self._places]
        numbers = (cells[place] for cells in self.cells.values() for place in places)
        marks = (found[1] for cell in numbers if (found := re.search(r"([.,])\d*$", cell)))
        self._decimal = next(marks, "," if header.separator == ";" else ".")
        self._lines = [line.removesuffix("\n") + "\n" for line in sheet.lines]

    def text(self) -> str:
        """With the changes so far."""
        return "".join(self._lines)

    def remove(self, line: int) -> None:
        """Take out the row that starts at `line`. The other rows keep their numbers."""
        # A cell in quotes may go on in the next lines, up to the next row.
        end = next((later for later in self.cells if later > line), len(self._lines) + 1) - 1
        reader = csv.reader(
            self._lines[line - 1 : end], delimiter=self._header.separator, skipinitialspace=True
        )
        next(reader)
        self._lines[line - 1 : line - 1 + reader.line_num] = [""] * reader.line_num

    def put(self, name: str, mark: Mark, like: list[str] | None, line: int | None = None) -> None:
        """Write a row.

        Args:
            name: The recording, as the table must name it.
            mark: What the row says.
            like: The cells of a row whose other columns it takes over.
            line: That of a row that was removed, to take its place. By default, it comes last.
        """
        values = {
            "filename": escape(name),
            "onset": self._number(mark.onset),
            "offset": self._number(mark.offset),
            "event_label": escape(mark.label or ""),
            "present": PRESENT[mark.presence],
            "low_freq": self._number(mark.low_freq),
            "high_freq": self._number(mark.high_freq),
            "sampled": "yes" * mark.sampled,
        }
        for column, value in values.items():
            if column not in self._places and value and (column, value) != ("present", "yes"):
                self._add_column(column)
        cells = [*(like or []), *[""] * len(self._names)][: len(self._names)]
        for column, place in self._places.items():
            cells[place] = values[column]
        if like:
            cells[self._places["filename"]] = like[self._places["filename"]]
        row = io.StringIO()
        csv.writer(row, delimiter=self._header.separator, lineterminator="\n").writerow(cells)
        if line:
            self._lines[line - 1] = row.getvalue()
        else:
            self._lines.append(row.getvalue())

    def _add_column(self, column: str) -> None:
        """Only the header changes, as a row may be shorter than it."""
        self._places[column] = len(self._names)
        self._names.append(column)
        index = self._header.line - 1
        self._lines[index] = f"{self._lines[index][:-1]}{self._header.separator}{column}\n"

    def _number(self, value: float | None) -> str:
        if value is None:
            return ""
        text = np.format_float_positional(value, trim="0")
        text += "0" * (text[-4:-3] == ".")  # three decimals could be read as thousands
        return text.replace(".", self._decimal)
