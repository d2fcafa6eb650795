"""From the names in a label file to recordings, which may have moved since it was written."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from earmark.audio.finding import find_audio, is_audio
from earmark.labels.label_files import folded, pair, subjects
from earmark.labels.raven import split_selections
from earmark.labels.sheet import Sheet


class _Fit(NamedTuple):
    """Recordings whose paths end in the same `shared` parts as a name."""

    shared: int
    paths: list[Path]


def path_parts(path: str | Path) -> tuple[str, ...]:
    """`path` for comparing: folded, and less the audio suffix, which a label file's name lacks."""
    path = Path(folded(path))
    bare = path.with_suffix("") if is_audio(path) else path
    return tuple(part for part in bare.parts if part != "..")


class Locator:
    """Finds recordings beside their label files, or else below any of `folders`."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._folders = folders
        # Each folder is listed once, however many names lead into it.
        self._names, self._endings, self._owners = cache(_names), cache(_endings), cache(_owners)

    def beside(self, label_file: Path) -> Path | None:
        """The recording that `label_file` lies beside and is named after."""
        return self._owners(label_file.parent).get(label_file)

    def locate(self, sheet: Sheet, home: Path | None) -> dict[str | None, list[Path]]:
        """For each name in `sheet`, and for `None` if it has none, the recordings that fit best.

        `home` is the folder in which the sheet was found, if any. Selections that run from one
        recording into the next are split.
        """
        found = self._locate(sheet, home)
        split_selections(sheet, {name: paths[0] for name, paths in found.items() if paths})
        return found

    def _locate(self, sheet: Sheet, home: Path | None) -> dict[str | None, list[Path]]:
        folder, beside = sheet.path.parent, self.beside(sheet.path)
        others = [other for other in self._folders if other != home]
        if not sheet.names_files:
            return {None: [beside] if beside else self._named_after(sheet.path, home, others)}
        names = {name for one in sheet.entries for name in (one.filename, one.end_file) if name}
        found = {name: self._exactly(folder, name) for name in names}
        if beside and sheet.foreign_names and len(names) == 1:
            [(name, paths)] = found.items()
            alike = path_parts(name.replace("\\", "/"))[-1:] == path_parts(beside.name)
            was_copied = alike and (_is_absolute(name) or not paths)
            if was_copied or (sheet.one_recording and not paths):
                return {name: [beside]}
        if home or sheet.foreign_names:
            places = [[home], others] if home else [others, [folder]]
            found = self._with_moved(found, places)
        return dict(found.items())

    def _exactly(self, folder: Path, name: str) -> list[Path]:
        """The file that macOS or Windows would open under this name."""
        with suppress(OSError, ValueError):
            if (folder / name).is_file():
                return [folder / name]
            for part in Path(name.replace("\\", "/")).parts:
                exists = (folder / part).exists()
                alike = [part] if exists else self._names(folder).get(folded(part), [])
                if len(alike) != 1:
                    return []
                folder /= alike[0]
            return [folder]
        return []

    def _with_moved(
        self, found: dict[str, list[Path]], places: list[list[Path]]
    ) -> dict[str, list[Path]]:
        """Search for the names that lead nowhere. Of two that fit one file, the closer gets it."""
        fits = {}
        for name in (name for name, paths in found.items() if not paths):
            parts = _key(name.replace("\\", "/"))
            # The folders of a relative name are meant; those of another computer may be gone.
            least = 1 if _is_absolute(name) else len(parts)
            hits = (self._search(parts, least, folders, name) for folders in places)
            fits[name] = next(filter(None, hits), _Fit(0, []))
        claims: dict[Path, list[int]] = {}
        for shared, paths in fits.values():
            if len(paths) == 1:
                claims.setdefault(paths[0], []).append(shared)
        taken = {path for paths in found.values() for path in paths}
        for name, (shared, paths) in fits.items():
            rivals = sum(other >= shared for other in claims[paths[0]]) if len(paths) == 1 else 1
            if rivals == 1 and not (shared < 2 and taken.intersection(paths)):
                found[name] = paths
        return found

    def _named_after(self, file: Path, home: Path | None, others: list[Path]) -> list[Path]:
        """The recordings of a label file that lies in a folder of its own."""
        is_apart = home and not any(map(is_audio, map(Path, self._names(file.parent))))
        for subject in subjects(file):
            parts, name = _key(subject), subject.name
            depth = len(subject.relative_to(home).parts) if home else 1
            # `labels/a/take.txt` is about `audio/a/take.wav`, so one folder may differ.
            fit = self._search(parts, depth - 1, [home], name, 1) if home and is_apart else None
            if fit := fit or self._search(parts, depth, others, name):
                return fit.paths
        return []

    def _search(
        self, parts: tuple[str, ...], least: int, folders: list[Path], name: str, top: int = 0
    ) -> _Fit | None:
        """The recordings that share most of `parts`: `least` of them, or all below their folder.

        Of equals, one with the very `name` wins, then one with just `top` folders more.
        """
        name = folded(PureWindowsPath(name).name)
        for shared in range(len(parts), 0, -1):
            ranks = {
                path: (folded(path.name) == name, depth == shared + top)
                for folder in folders
                for path, depth in self._endings(folder).get(parts[-shared:], [])
                if shared >= min(least, depth)
            }
            if best := max(ranks.values(), default=None):
                files = {path.resolve(): path for path, rank in ranks.items() if rank == best}
                return _Fit(shared, list(files.values()))
        return None


def _is_absolute(name: str) -> bool:
    return bool(PureWindowsPath(name).anchor)


def _key(path: str | Path) -> tuple[str, ...]:
    """Label Studio keeps only the letters, digits and dashes of a name, and `_` for a space."""
    return tuple(re.sub(r"[^-\w.]", "", part.replace(" ", "_")) for part in path_parts(path))


def _names(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for path in folder.iterdir():
        names.setdefault(folded(path.name), []).append(path.name)
    return names


def _endings(folder: Path) -> dict[tuple[str, ...], list[tuple[Path, int]]]:
    """The recordings, each with its depth in `folder`, by every ending of their paths."""
    endings: dict[tuple[str, ...], list[tuple[Path, int]]] = {}
    for path in find_audio(folder):
        parts, depth = _key(os.path.abspath(path)), len(path.relative_to(folder).parts)  # noqa: PTH100
        for start in range(len(parts)):
            endings.setdefault(parts[start:], []).append((path, depth))
    return endings


def _owners(folder: Path) -> dict[Path, Path]:
    pairs = pair(sorted(folder.iterdir(), reverse=True))
    return {file: recording for recording, files in pairs.items() for file in files}
