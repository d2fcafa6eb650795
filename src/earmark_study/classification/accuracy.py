"""`accuracy.tsv`: a row for each setting and fold, gathered from all jobs."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any, NamedTuple

from earmark.files import read_json, write_tsv


class Setting(NamedTuple):
    """A row without its fold and accuracy.

    None marks what does not apply. `snr` may be "clean", and `n_train` may be "all".
    """

    mode: str
    method: str
    snr: float | str
    overlap: float | None = None
    n_train: int | str | None = None
    n_labels: int | None = None
    sparsity: float | None = None
    label_weight: float | None = None


COLUMNS = [*Setting._fields[:2], "fold", *Setting._fields[2:], "accuracy"]


def order(row: tuple) -> list[tuple[int, object]]:
    """A sort key for a `row` of mixed cells: empty first, then text, then numbers."""
    return [(0 if cell is None else 1 if isinstance(cell, str) else 2, cell) for cell in row]


def read_rows(batches: Iterable[str]) -> list[dict[str, Any]]:
    """The rows in the jobs' files, `batches`."""
    return [row for path in batches for row in read_json(path)]


def write_accuracy(batches: Iterable[str], path: str) -> None:
    """Write the rows in the jobs' files, `batches`, to `path`."""
    rows = sorted(map(itemgetter(*COLUMNS), read_rows(batches)), key=order)
    write_tsv(path, [COLUMNS, *rows])
