"""DataFrames as tables of labels.

A DataFrame is written out as text and goes through the readers of files, so that the two cannot
come to mean different things. Its file names are relative to the working folder.
"""

import os
import re
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from earmark.errors import InputError
from earmark.labels import label_studio, raven, tables
from earmark.labels.cells import column_key, escape
from earmark.labels.label_files import read_sheet
from earmark.labels.sheet import Header, Sheet

if TYPE_CHECKING:
    import pandas as pd

_LISTS = (list, tuple, set, frozenset, np.ndarray)
_NEEDS_QUOTES = re.compile(r'["\t\n\r]')
_LINE_BREAK = re.compile(r"\r\n?|\n")
# An item of a list is one label, even "Chirp, tweet". While it is text, two code points that
# Unicode reserves for such use stand in for the marks at which the reader would split it.
_HIDE, _SHOW = str.maketrans(",;", "\ufdd0\ufdd1"), str.maketrans("\ufdd0\ufdd1", ",;")


class Table(NamedTuple):
    """A label file or a folder, or else a `frame`, whose `path` is only its name in messages."""

    path: Path
    frame: pd.DataFrame | None = None

    @property
    def is_folder(self) -> bool:
        return self.frame is None and self.path.is_dir()


type Data = str | os.PathLike[str] | pd.DataFrame | Table


def as_tables(given: Any, name: str = "DataFrame") -> list[Table]:
    """Each path once, and each DataFrame.

    Args:
        given: A path or a DataFrame, or a list of those.
        name: What messages call a DataFrame. One of several items also gets its number.
    """
    is_single = isinstance(given, str | Table) or hasattr(given, "columns")
    items = list(given) if isinstance(given, Iterable) and not is_single else [given]
    found: dict[object, Table] = {}
    for number, item in enumerate(items, 1):
        if isinstance(item, Table):
            found[number] = item
        elif isinstance(item, str | os.PathLike):
            found[Path(item)] = Table(Path(item))
        elif hasattr(item, "iloc") and hasattr(item, "columns"):  # pandas is slow to import
            found[number] = Table(Path(name if len(items) == 1 else f"{name} {number}"), item)
        else:
            raise InputError(
                "data is the path of a folder or a table, or a pandas DataFrame, "
                f"not {type(item).__name__}"
            )
    return list(found.values())


def read_any(table: Table, label_column: str | None = None, label: str | None = None) -> Sheet:
    """The entries and problems of a file or a DataFrame. The arguments are those of `Sheet`."""
    if table.frame is None:
        return read_sheet(table.path, label_column, label)
    frame = _with_index(table.frame)
    names = [" ".join(str(name).split()) for name in frame.columns]
    header = Header(1, "\t", names, [column_key(name) for name in names])
    sheet = _FrameSheet(table.path, frame, header, label_column, label)
    if raven.is_header(header):
        raven.read_raven(sheet, header)
    elif label_studio.is_header(header, "".join(sheet.lines[1:2])):
        label_studio.read_csv(sheet, header)
    else:
        tables.read_table(sheet, header)
    return sheet


class _FrameSheet(Sheet):
    """A DataFrame as tab-separated text, with one line for each item of a list of labels."""

    def __init__(
        self,
        name: Path,
        frame: pd.DataFrame,
        header: Header,
        label_column: str | None,
        label: str | None,
    ) -> None:
        # A row is named as the DataFrame prints it, unless that would fit several.
        self._row_names = frame.index if frame.index.is_unique else range(len(frame))
        frame = frame.reset_index(drop=True).set_axis(range(frame.shape[1]), axis=1)
        for at in tables.label_places(header, label_column):
            if frame[at].dtype == object:
                frame[at] = frame[at].map(_listed)
                frame = frame.explode([at])
        lines = list(map("\t".join, zip(*(_cells(frame[at]) for at in frame), strict=True)))
        lengths = [1 + len(_LINE_BREAK.findall(line)) if '"' in line else 1 for line in lines]
        self._row_of_line = np.repeat(frame.index[: len(lines)], lengths)
        lines.insert(0, "\t".join(map(_cell, header.names)))
        super().__init__(name, label_column, label, "\n".join(lines) + "\n")

    def where(self, line: int) -> str:
        if line == 1:
            return str(self.path)
        return f"{self.path}, row {self._row_names[self._row_of_line[line - 2]]}"

    def label(self, line: int, cell: str) -> str:
        return super().label(line, cell.translate(_SHOW))


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """`set_index` and `groupby` move columns such as `filename` into the index."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame


def _listed(cell: Any) -> list[Any]:
    """The items of a list of labels, or else the `cell` alone."""
    import pandas as pd

    if not isinstance(cell, _LISTS):
        return [cell]
    return sorted(_text(one).translate(_HIDE) for one in cell if pd.notna(one))


def _cells(column: pd.Series) -> list[str]:
    values = column.astype(object).where(column.notna(), "").tolist()
    if column.dtype.kind == "f":
        return list(map(_text, values))
    known = {one: _cell(one) for one in {one for one in values if isinstance(one, str)}}
    return [known[one] if isinstance(one, str) else _cell(one) for one in values]


def _text(value: object) -> str:
    if isinstance(value, (float, np.floating)):
        # One empty cell turns a column of whole numbers into floats, and the class 1 into 1.0.
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, timedelta):
        return _text(value.total_seconds())
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def _cell(value: object) -> str:
    text = _text(value)
    if text.startswith("'"):  # the reader takes one off where it guards a formula
        text = escape(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
