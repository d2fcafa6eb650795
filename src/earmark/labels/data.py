"""Any DATA as a list of recordings, checked against their audio.

A folder is one of three things. With label files, it holds labelled recordings, or the labels of
recordings in another folder. Without, it holds the recordings of such labels, or else clips.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from earmark.audio.finding import find_audio, find_files
from earmark.audio.reading import file_duration
from earmark.errors import InputError, refuse
from earmark.files import absence
from earmark.labels.annotation import NO_CLASS, Annotation, Mark, Recording, class_names, tidy
from earmark.labels.clips import read_clips
from earmark.labels.frames import Data, Table, as_tables, read_any
from earmark.labels.label_files import SUFFIXES, holds_labels, is_raven_name, pair, read_sheet
from earmark.labels.locating import Locator
from earmark.labels.sheet import WORKBOOKS, NotLabelsError, Sheet

# Praat, ELAN, JAMS, HTK, Sonic Visualiser, evsonganaly and AviaNZ.
_OTHER_FORMATS = (".textgrid", ".eaf", ".jams", ".lab", ".svl", ".not.mat", ".wav.data", *WORKBOOKS)
# A folder's tables must cover all its recordings, and this one seldom does. So it has a suffix that
# a folder's tables have not, and counts only when it is named.
REVIEW_TABLE = "earmark-review.tab"
_AS_DATA = "to train on this table, give its path as DATA"


def read_all(
    given: Data | Iterable[Data],
    label_column: str | None = None,
    label: str | None = None,
    may_be_empty: bool = False,
) -> list[Recording]:
    """Each recording once, with all that any of the `given` say about it.

    Args:
        given: A label file, a folder or a DataFrame, or a list of those.
            All their problems are raised together.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
        may_be_empty: Whether a table may have a header and no rows.
    """
    if label is not None and not (label := tidy(str(label))):
        raise InputError("--label needs the name of a class")
    tables = as_tables(given)
    locator = Locator([one.path for one in tables if one.is_folder])
    data = [_Data(one, locator, label_column, label) for one in tables]
    for one in data:
        with one.noting_problems():
            one.read()
    if may_be_empty:
        data = [one for one in data if one.home or one.known or one.problems or one.orphans]
    claimed = {path: one.known[path].marks for one in data for path in one.claimed}
    for one in data:
        with one.noting_problems():
            one.finish(claimed)
    refuse(line for one in data if one.problems for line in one.problems + one.unread)
    for remark in (remark for one in data for remark in one.orphans + one.unread):
        logging.getLogger("earmark").warning("Not read: %s.", remark)
    joined: dict[Path, Recording] = {}
    for new in (recording for one in data for recording in one.recordings):
        old = joined.setdefault(key := Path(new.name).resolve(), new)
        joined[key] = Recording(old.audio, old.annotation | new.annotation)
    return list(joined.values())


def read_data(
    path: str | Path, label_column: str | None = None, label: str | None = None
) -> list[Recording]:
    """`read_all` for one `path`, with its `label_column` and `label`."""
    return read_all([Path(path)], label_column, label)


class _Labelled(NamedTuple):
    path: Path
    seconds: float
    marks: list[Mark]

    def add(self, mark: Mark, sheet: Sheet, line: int) -> None:
        if math.isinf(mark.offset):
            self.marks.append(mark)
        elif mark.onset > self.seconds or mark.offset > self.seconds + sheet.overhang:
            sheet.complain(
                line,
                f"the event from {mark.onset:g} to {mark.offset:g} s goes past the end of "
                f"{self.path.name}, which lasts {self.seconds:.2f} s",
            )
        else:
            self.marks.append(mark._replace(offset=min(mark.offset, self.seconds)))


class _Data:
    """Gathers the rows of one DATA by recording."""

    def __init__(
        self, table: Table, locator: Locator, label_column: str | None, label: str | None
    ) -> None:
        self.table, self.path = table, table.path
        self.locator, self.options = locator, (label_column, label)
        self.home = table.path if table.is_folder else None
        self.audio: list[Path] = []
        self.known: dict[Path, _Labelled] = {}  # by the real path
        self.claimed: set[Path] = set()  # those that an editor's own files describe
        self.recordings: list[Recording] = []
        self.problems: list[str] = []
        self.orphans: list[str] = []  # label files that fit no recording
        self.unread: list[str] = []  # files that may hold labels, and were not read

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))

    def read(self) -> None:
        if self.table.frame is None and (problem := absence(self.path)):
            raise InputError(problem)
        if self.home:
            self._read_folder(self.home)
            return
        sheet = read_any(self.table, *self.options)
        if self.table.frame is not None and not sheet.names_files:
            raise InputError(f"{self.path}: has no column filename, which names the recordings")
        self._add(sheet)

    def finish(self, claimed: dict[Path, list[Mark]]) -> None:
        """Settle what a folder is, given the recordings that all DATA `claimed`."""
        missing = [path for path in self.audio if path.resolve() not in self.known]
        if missing or not self.audio:
            self.problems += self.orphans
        # A label file without rows says that its recording holds none of the classes.
        known = self.known.values()
        self.recordings = [
            Recording(path, Annotation(marks or [NO_CLASS])) for path, _, marks in known
        ]
        if not (self.known or self.problems):
            self._without_labels(claimed)
        elif clips := self._listed_clips():
            self.recordings = clips
        elif self.known:
            self.problems += [
                f"{path}: has no label file; add {path.stem}.txt (empty if it holds none of the "
                "classes), move the recording away, or give the label files as DATA"
                for path in missing
            ]

    def _read_folder(self, folder: Path) -> None:
        files, self.audio = find_files(folder), find_audio(folder)
        pairs = pair(files)
        for recording in self.audio:
            own = pairs.get(recording, [])
            if len({is_raven_name(file) or file for file in own}) > 1:
                self.problems.append(
                    f"{recording}: has labels in {' and '.join(file.name for file in own)}; "
                    "keep only one, or only the Raven tables"
                )
            for file in own:
                with self.noting_problems():
                    self._add(read_sheet(file, *self.options), recording)
        paired = {file for own in pairs.values() for file in own}
        sheets = [sheet for file in files if file not in paired and (sheet := self._stray(file))]
        tables = [sheet for sheet in sheets if sheet.names_files and not sheet.foreign_names]
        for sheet in (sheet for sheet in sheets if sheet not in tables):
            with self.noting_problems():
                self._add(sheet)
        # Beside a label file for each recording, a table may repeat their events, rounded.
        is_covered = bool(self.known) and all(path.resolve() in self.known for path in self.audio)
        for table in tables:
            if is_covered:
                self.unread.append(f"{table.path}: the recordings have label files; {_AS_DATA}")
            else:
                self._add(table)

    def _stray(self, file: Path) -> Sheet | None:
        """The labels in a file that is named after no recording beside it, unless it is a note."""
        if file.name.lower().endswith(_OTHER_FORMATS):
            self.unread.append(
                f"{file}: earmark lacks this format; save it as CSV, or move it away"
            )
        elif file.name == REVIEW_TABLE:
            self.unread.append(f"{file}: holds the marks of a review; {_AS_DATA}")
        elif file.suffix.lower() in SUFFIXES:
            try:
                sheet = read_sheet(file, *self.options)
            except InputError as error:
                if is_raven_name(file):
                    self.problems.append(str(error))
                elif not isinstance(error, NotLabelsError):
                    self.unread.append(f"{error}. If it holds no labels, move it away")
                return None
            if sheet.is_result and sheet.timed:
                self.unread.append(f"{file}: holds detections; {_AS_DATA}")
            elif sheet.is_result:
                return None
            elif sheet.header or holds_labels(file):
                return sheet
            elif not sheet.entries and self.locator.locate(sheet, self.home)[None]:
                return sheet  # the empty track of a recording in another folder
        return None

    def _add(self, sheet: Sheet, beside: Path | None = None) -> None:
        found = self.locator.locate(sheet, self.home)
        if not sheet.names_files:
            paths = [beside] if beside else found[None]
            if len(paths) != 1:
                self.orphans.append(f"{sheet.path}: {_unplaced(None, paths)}")
                if not self.home:
                    self.problems += sheet.problems()
                return
            found = {None: paths}
        lines: dict[str | None, int] = {}
        for entry in sheet.entries:
            lines.setdefault(entry.filename, entry.line)
        known: dict[str | None, _Labelled] = {}
        for name, line in lines.items():
            try:
                if len(found[name]) != 1:
                    base = "the table" if self.table.frame is None else "the working folder"
                    raise InputError(_unplaced(name, found[name], base))
                known[name] = self._know(found[name][0], sheet)
            except InputError as error:
                sheet.complain(line, str(error))
        if not (lines or sheet.names_files):
            self._know(found[None][0], sheet)
        for line, name, annotation, _ in sheet.entries:
            for mark in annotation if name in known else ():
                known[name].add(mark, sheet, line)
        self.problems += sheet.problems()

    def _know(self, path: Path, sheet: Sheet) -> _Labelled:
        if (real := path.resolve()) not in self.known:
            self.known[real] = _Labelled(path, file_duration(path), [])
        if sheet.foreign_names or not sheet.names_files:
            self.claimed.add(real)
        return self.known[real]

    def _without_labels(self, claimed: dict[Path, list[Mark]]) -> None:
        if not self.home:
            raise InputError(f"{self.path}: lists no recordings")
        used = [claimed[real] for path in self.audio if (real := path.resolve()) in claimed]
        classes = set(class_names(map(Annotation, used)))
        if used and classes.isdisjoint(class_names(clip.annotation for clip in self._clips())):
            if unused := len(self.audio) - len(used):
                logging.getLogger("earmark").warning(
                    "Left out %d recording(s) in %s that have no label file.", unused, self.path
                )
        else:
            self.recordings = read_clips(self.path)
            if self.unread and any(path.parent == self.path for path in self.audio):
                raise InputError(f"{self.path}: file names give no classes while labels lie unread")

    def _clips(self) -> list[Recording]:
        with suppress(InputError):
            return read_clips(self.path)
        return []

    def _listed_clips(self) -> list[Recording]:
        """The folder's clips, if its table only repeats their classes, as datasets' indexes do."""
        if not (self.home and all(known.kind == "weak" for _, known in self.recordings)):
            return []
        clips = self._clips()
        classes = {Path(clip.name).resolve(): clip.annotation.labels for clip in clips}
        alike = all(
            classes.get(Path(one.name).resolve()) == one[1].labels for one in self.recordings
        )
        return clips if alike else []


def _unplaced(name: str | None, paths: list[Path], base: str = "the table") -> str:
    """Why a name, or a label file that has none, leads to no single recording."""
    if paths:
        subject = repr(name) if name else "its recording"
        return f"{subject} could be {paths[0]} or {paths[1]}; give the labels the same folders"
    if name:
        return f"there is no file {name!r}; names are relative to {base}"
    return "fits no recording; name it after one, and put it beside that or add its folder to DATA"
