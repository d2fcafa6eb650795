"""The table of marks and verdicts on disk, which is the only record of them.

Each change takes a lock, reads the file as it is now, and replaces it whole. So other tabs, other
servers and an editor can all work on it, and a kill leaves the old table or the new one.
"""

import codecs
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from earmark.errors import InputError
from earmark.files import stamp, write_text
from earmark.labels.annotation import Mark
from earmark.labels.locating import Locator
from earmark.labels.sheet import Sheet
from earmark.labels.tables import names_in
from earmark.review.library import key
from earmark.review.rows import Rows

_LOCK_SECONDS = 10

Row = tuple[str, Mark]  # the recording's key, and what is said of it


class Edit(NamedTuple):
    """Adds a mark, removes one, or turns one into another."""

    recording: Path
    old: Mark | None
    new: Mark | None


class Table:
    """The table at `path`, which is made by the first change."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.version = 0  # grows with every change, whoever made it
        self.lines: dict[Row, list[int]] = {}  # where each row is; it may be there twice
        self.fixed: set[Row] = set()  # those that the page cannot edit
        self.problems: list[str] = []
        # What was saved from here and then went missing, as when an editor saves an older copy.
        self.vanished: list[Edit] = []
        self._saved: dict[Row, Edit] = {}
        self._removed_cells: dict[Row, list[str]] = {}  # so that undoing brings back every column
        self._text: str | None = None
        self._stamp: tuple[int, ...] = ()
        self._locator, self._lock = Locator(), threading.RLock()

    def beside(self, ending: str) -> Path:
        """A hidden file with this `ending` that belongs to the table."""
        real = self.path.resolve()
        return real.with_name(f".{real.name}{ending}")

    def refresh(self) -> None:
        """Take in changes from outside. If the file cannot be read, what it last held counts."""
        with self._lock:
            if (now := stamp(self.path)) != self._stamp:
                self._stamp = now
                try:
                    self._read()
                except InputError as error:
                    self.problems, self._text = [str(error)], None

    def change(self, edits: Sequence[Edit]) -> list[Edit]:
        """Make all `edits` or none, and return those that undo them, once they are on disk."""
        self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with self._lock, FileLock(self.beside(".lock"), timeout=_LOCK_SECONDS):
            text = self._read()
            rows, lines, done = Rows(self.path, text), dict(self.lines), list[Edit]()
            for edit in edits:
                done += self._apply(edit, rows, lines)
            if not done:
                return []
            written = Rows(self.path, rows.text())
            found = list(located(written.sheet, self._locator))
            if {row for _, row in found} != lines.keys():
                raise InputError(f"{self.path}: the rows would not read back; is a quote unclosed?")
            self._write(rows.text())
            for edit in done:
                if edit.old:
                    self._saved.pop((key(edit.recording), edit.old), None)
                if edit.new:
                    self._saved[key(edit.recording), edit.new] = edit._replace(old=None)
            self._adopt(rows.text(), written.sheet, found)
            return [Edit(recording, new, old) for recording, old, new in reversed(done)]

    def settle_vanished(self, restore: bool) -> None:
        """Put the rows that `vanished` back if `restore` is true, or else accept their loss."""
        with self._lock:
            if restore:
                self.change(self.vanished)
            self._saved = {row: edit for row, edit in self._saved.items() if row in self.lines}
            self.vanished = []

    def _apply(self, edit: Edit, rows: Rows, lines: dict[Row, list[int]]) -> Iterator[Edit]:
        """Yield what was really done: another tab may have been there first."""
        recording, old, new = edit
        name = key(recording)
        if new and (name, new) in lines and not (old and (name, old) in lines):
            return
        if new and not old:  # a second verdict on one sound replaces the first
            rivals = (mark for other, mark in lines if other == name and mark[:3] == new[:3])
            old = next(rivals, None)
        line, like = None, self._removed_cells.get((name, new)) if new else None
        if old and (name, old) in self.fixed:
            raise InputError(f"{self.path}: that row can only be changed in an editor")
        if old and (places := lines.pop((name, old), None)):
            for line in places:
                rows.remove(line)
                like = self._removed_cells[name, old] = rows.cells[line]
        else:
            old = None
        if new:
            rows.put(self._name(recording), new, like, line)
            lines[name, new] = []
        if old or new:
            yield Edit(recording, old, new)

    def _name(self, recording: Path) -> str:
        """Relative where the recording lies below the table, so that they can move together."""
        home, place = self.path.parent.resolve(), recording.parent.resolve() / recording.name
        if not place.is_relative_to(home):
            return names_in(self.path, [str(recording)])[str(recording)]
        name = place.relative_to(home).as_posix()
        return name if name == name.lstrip() else f"./{name}"  # readers strip a cell

    def _read(self) -> str:
        is_empty = not stamp(self.path)[0]
        text = "" if is_empty else "".join(Sheet(self.path, None, None).lines)
        if text != self._text:
            sheet = Rows(self.path, text).sheet
            self._adopt(text, sheet, list(located(sheet, self._locator)))
        return text

    def _adopt(self, text: str, sheet: Sheet, found: list[tuple[int, Row]]) -> None:
        lines, per_line = defaultdict(list), Counter(line for line, _ in found)
        for line, row in found:
            lines[row].append(line)
        self.fixed = {row for line, row in found if per_line[line] > 1 or math.isinf(row[1].offset)}
        self.lines, self.problems, self._text = dict(lines), sheet.problems(), text
        # A row whose times are still there was corrected, and is not lost.
        times = {(name, mark.onset, mark.offset) for name, mark in lines}
        self._saved = {
            (name, mark): edit
            for (name, mark), edit in self._saved.items()
            if (name, mark) in lines or (name, mark.onset, mark.offset) not in times
        }
        self.vanished = [edit for row, edit in self._saved.items() if row not in lines]
        self.version += 1

    def _write(self, text: str) -> None:
        """As UTF-8, with the line ends that it had. Excel needs a BOM to see that it is UTF-8."""
        before = self.path.read_bytes() if self.path.exists() else b""
        if b"\r" in before:
            text = text.replace("\n", "\r\n")
        was_plain = before.decode(errors="ignore").encode() == before.removeprefix(codecs.BOM_UTF8)
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError("the recording's name is not valid text; rename the file") from None
        write_text(self.path, text if was_plain else f"\ufeff{text}")


def located(sheet: Sheet, locator: Locator) -> Iterator[tuple[int, Row]]:
    """The line and the row of each mark in `sheet`. Names that `locator` cannot place are noted."""
    found = locator.locate(sheet, None)
    keys = {name: key(paths[0]) for name, paths in found.items() if len(paths) == 1}
    for line, name, annotation, _ in sheet.entries:
        if name in keys:
            yield from ((line, (keys[name], mark)) for mark in annotation)
        else:
            sheet.complain(line, f"there is no file {name!r}; names are relative to the table")
