"""Which names in two tables of events stand for the same recording."""

import filecmp
import os
from pathlib import Path
from typing import NamedTuple

from earmark.errors import InputError
from earmark.labels.locating import path_parts


class Name(NamedTuple):
    """A recording as a table writes it, and the path which that stands for."""

    written: str
    path: Path

    @classmethod
    def of(cls, written: str | Path, path: str | Path) -> Name:
        """With `written` normalised, and `path` absolute."""
        return cls(os.path.normpath(written), Path(os.path.abspath(path)))  # noqa: PTH100


def pair_names(references: list[Name], estimates: list[Name]) -> dict[Name, Name]:
    """Each estimate's reference: the same file, or else the one whose path ends most like its own.

    Tables get moved, and written to standard output, so a name does not always lead to its file.
    """
    by_path = {os.path.realpath(name.path): name for name in references}
    same = {
        name: by_path[at] for name in estimates if (at := os.path.realpath(name.path)) in by_path
    }
    taken = set(same.values())
    # Two names fit only if their shared ending is all that one of them wrote. An index for either
    # case keeps the work linear where thousands of folders hold a file of the same name.
    endings: dict[tuple[str, ...], list[Name]] = {}
    whole: dict[tuple[str, ...], list[Name]] = {}
    for name in (name for name in references if name not in taken):
        parts, written = path_parts(name.path), len(path_parts(name.written))
        for length in range(1, len(parts) + 1):
            for index in (endings, whole) if length >= written else (endings,):
                index.setdefault(parts[-length:], []).append(name)
    claims: dict[Name, list[tuple[tuple[int, ...], Name]]] = {}
    for name in (name for name in estimates if name not in same):
        parts, written = path_parts(name.path), len(path_parts(name.written))
        for length in range(len(parts), 0, -1):
            ending = (endings if length >= written else whole).get(parts[-length:], [])
            if fits := {other: fit for other in ending if (fit := _fit(name, other, length))}:
                best = _only_best(name, [(fit, other) for other, fit in fits.items()])
                claims.setdefault(best, []).append((fits[best], name))
                break
    return same | {_only_best(other, rivals): other for other, rivals in claims.items()}


def _fit(one: Name, other: Name, shared: int) -> tuple[int, ...] | None:
    """How well two names that share their last parts agree, unless they are different files."""
    paths = one.path, other.path
    if all(map(os.path.isfile, paths)) and not filecmp.cmp(*paths, shallow=False):
        return None
    alike = path_parts(one.written) == path_parts(other.written)
    return shared, alike, one.path.name == other.path.name


def _only_best(name: Name, rivals: list[tuple[tuple[int, ...], Name]]) -> Name:
    rivals = sorted(rivals, reverse=True)
    if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
        raise InputError(
            f"{name.written} could be {rivals[0][1].written} or {rivals[1][1].written}; "
            "write the folders in both tables"
        )
    return rivals[0][1]
