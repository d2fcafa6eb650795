"""The text of a table's cells: names of columns, times, and the guard against formulas."""

import csv
import math
import re

# A spreadsheet drops leading quotes. Apostrophes match too, so that `unescape` keeps a user's own.
_FORMULA = re.compile(r"""['"\s]*[=+\-@]""")
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?)")
_GROUPED = re.compile(r"\d{1,3}([.,'\s])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+|\d{1,3}(['\s])\d{3}")


def escape(text: str) -> str:
    """`text` such that a spreadsheet will not run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    """The text that `escape` made `cell` of."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def column_key(name: str) -> str:
    """The same for a `name` of `Onset (s)`, `onset` or `ONSET `; `onset (ms)` is another."""
    return re.sub(r"[\W_]", "", re.sub(r"[\W_](s|secs?|seconds)\W*$", "", name.casefold()))


def seconds(cell: str) -> float | None:
    """Reads a `cell` such as 75.5, 75,5, 75.5 s, 1:15.5, 1,075.5 and 1 075."""
    if len(cell) < 20 and cell.replace(".", "", 1).isdecimal():  # the usual case, quickly
        return float(cell)
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1] or grouped[2], "")
    if not (match := _TIME.fullmatch(cell.removesuffix("s").rstrip())):
        return None
    hours, minutes, rest = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + rest if math.isfinite(rest) else None


def split(line: str, separator: str) -> list[str]:
    """The cells of one `line` of text, between each `separator`."""
    # A header is never as long as csv's limit on a cell.
    cells = next(csv.reader([line[:50_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
