"""Which of the given recordings a name in a table of events stands for.

A table may cover more sites than are given, and sites share their file names. So a recording that
has moved is known only by its folder and its name together, never by a name in another folder.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from earmark.audio.finding import is_audio
from earmark.audio.reading import read_stretch
from earmark.errors import InputError, refuse
from earmark.labels.label_files import folded

Parts = tuple[str, ...]
_MOST_RIVALS = 50
_COMPARED_SAMPLES = 16_384


class Name(NamedTuple):
    written: str
    base: str  # the folder that it is relative to


class Matches(NamedTuple):
    places: dict[Name, int]  # each name's place among the recordings
    others: list[Name]  # files that were not given
    missing: list[Name]  # names that lead nowhere


class _Fit(NamedTuple):
    """The recordings at `places` end in the same `shared` parts as a name."""

    shared: int
    places: list[int]
    home: str  # the folder that the name leads to, folded
    exists: bool = True
    is_enough: bool = True  # whether they share the folder too, if the name has one


def match(names: Iterable[Name], paths: Sequence[Path]) -> Matches:
    """Find each name's recording. A name that could mean several is refused.

    Args:
        names: As the tables give them.
        paths: The recordings.
    """
    index = _Index(paths)
    fits = {name: index.fit(name) for name in names}
    # Each folder of recordings belongs to the folder in the table that ends most like it.
    owners: dict[str, tuple[int, str]] = {}
    for fit in (fit for fit in fits.values() if len(fit.places) == 1 and fit.is_enough):
        folder = index.folders[fit.places[0]]
        owners[folder] = max(owners.get(folder, (0, "")), (fit.shared, fit.home))
    found, problems = Matches({}, [], []), []
    for name, fit in fits.items():
        claims = {at: owners.get(index.folders[at], (0, "")) for at in fit.places[:_MOST_RIVALS]}
        free = [at for at, (most, home) in claims.items() if home == fit.home or most <= fit.shared]
        if not free:
            (found.others if fit.exists else found.missing).append(name)
        elif len(free) > 1:
            problems.append(
                f"{name.written!r} could be {paths[free[0]]} or {paths[free[1]]}; "
                "write the folders in the table"
            )
        elif fit.shared == sys.maxsize or claims[free[0]][1] == fit.home:
            found.places[name] = free[0]
        else:
            problems.append(
                f"there is no file {name.written!r}, and {paths[free[0]]} may be of another site; "
                "correct the folders in the table"
            )
    refuse(problems)
    return found


class _Index:
    """The recordings by their paths. Each folder is resolved only once."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._real, self._parts = cache(_real), cache(_parts)
        self._paths, self._given = paths, [os.path.split(path) for path in paths]
        self.folders = [self._real("", folder) for folder, _ in self._given]
        self._exact = {(self.folders[at], file): at for at, (_, file) in enumerate(self._given)}
        self._copies: dict[tuple[str, str], bool] = {}

    def fit(self, name: Name) -> _Fit:
        """The recording that `name` leads to, or else those that end most like it."""
        folder, file = os.path.split(name.written.replace("\\", "/"))
        home = self._real(name.base, folder)
        place = self._exact.get((home, file))
        exists = place is not None or Path(home, file).is_file()
        if not exists:  # a table from standard output is relative to the working folder
            place = self._exact.get((self._real("", folder), file))
        if place is not None:
            return _Fit(sys.maxsize, [place], folded(home))
        parts = (*self._parts(name.base, folder), _stem(file))
        shared = next((n for n in range(len(parts), 0, -1) if parts[-n:] in self._endings), 0)
        places = self._endings[parts[-shared:]] if shared else []
        if len({self.folders[at] for at in places[:_MOST_RIVALS]}) == 1:  # in several formats
            places = [at for at in places if self._given[at][1] == file] or places[:1]
        if exists:
            places = [
                at for at in places[:_MOST_RIVALS] if shared > 1 and self._is_copy(home, file, at)
            ]
        has_folder = PureWindowsPath(folder).name not in ("", "..")
        return _Fit(shared, places, folded(home), exists, shared > has_folder)

    @cached_property
    def _endings(self) -> dict[Parts, list[int]]:
        endings: dict[Parts, list[int]] = {}
        for at, (folder, file) in enumerate(self._given):
            parts = (*self._parts("", folder), _stem(file))
            for start in range(len(parts)):
                endings.setdefault(parts[start:], []).append(at)
        return endings

    def _is_copy(self, home: str, file: str, place: int) -> bool:
        """Whether a recording is a backup or a conversion. One file is compared for each folder."""
        if (pair := (home, self.folders[place])) not in self._copies:
            try:
                files = Path(home, file), self._paths[place]
                one, other = (read_stretch(path, 0, _COMPARED_SAMPLES) for path in files)
            except InputError:
                return False
            self._copies[pair] = home == self.folders[place] or np.array_equal(one, other)
        return self._copies[pair]


def _stem(file: str) -> str:
    """The name without its audio suffix, which label files lack and converting changes."""
    path = Path(folded(file))
    return path.stem if is_audio(path) else path.name


def _real(base: str, folder: str) -> str:
    return os.path.realpath(Path(base, folder.replace("\0", "")))


def _parts(base: str, folder: str) -> Parts:
    return Path(folded(os.path.abspath(Path(base, folder)))).parts  # noqa: PTH100
