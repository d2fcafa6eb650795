"""All that is known about the recordings: the review's own table, and the user's other files.

Those others are shown and learned from, and never written.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from earmark.audio.finding import find_files
from earmark.errors import InputError
from earmark.files import digest, write_fault
from earmark.labels.annotation import NO_CLASS, Annotation, Mark, Recording
from earmark.labels.data import REVIEW_TABLE, read_all
from earmark.labels.label_files import holds_labels, pair, read_sheet
from earmark.labels.locating import Locator
from earmark.labels.protecting import protect
from earmark.review.library import Library, key
from earmark.review.rows import Rows
from earmark.review.table import Row, Table, located


class Labels:
    """The marks of a `library`. `given` is what `--labels` names."""

    def __init__(self, library: Library, given: Path | None) -> None:
        self.library = library
        self.problems: list[str] = []
        self.is_complete = threading.Event()  # set once the user's label files have been read
        self.other_files: list[Path] = []
        self._others: list[Row] = []
        self._merged: tuple[int, dict[str, Annotation]] = (-1, {})
        self._is_named = bool(given and _is_editable(given))
        if given and self._is_named:
            protect([given] * (not given.exists()), [])
        elif given:
            self.other_files.append(given)
            self._others = [(key(one.name), m) for one in read_all([given]) for m in one.annotation]
        self.table = Table(given if given and self._is_named else _default_table(library))

    @property
    def version(self) -> int:
        """Grows whenever the marks change."""
        self.table.refresh()
        return self.table.version + self.is_complete.is_set()

    def by_recording(self) -> dict[str, Annotation]:
        """All marks as they are now, by `library.key`. `--labels` may name further recordings."""
        if (version := self.version) != self._merged[0]:
            marks = defaultdict(list)
            for name, mark in [*self._others, *self.table.lines]:
                marks[name].append(mark)
            self._merged = version, {name: Annotation(own) for name, own in marks.items()}
        return self._merged[1]

    def marks(self) -> list[Mark]:
        """Those of all recordings, in the order in which they were made."""
        return [mark for _, mark in [*self._others, *self.table.lines]]

    def recordings(self) -> list[Recording]:
        """Those that have marks."""
        return [Recording(Path(name), known) for name, known in self.by_recording().items()]

    def of(self, number: int) -> Annotation:
        """The marks of the recording with this `number`."""
        return self.by_recording().get(self.library.keys[number], Annotation())

    def is_editable(self, number: int, mark: Mark) -> bool:
        """Whether the page may change a `mark` of the recording with this `number`."""
        row = self.library.keys[number], mark
        return row in self.table.lines and row not in self.table.fixed

    def read_label_files(self) -> None:
        """Add the Raven, Audacity and other files that are named after a recording beside them."""
        try:
            locator, rows = Locator(), list[Row]()
            for recording, file in self._label_files():
                try:
                    sheet = read_sheet(file)
                    rows += [row for _, row in located(sheet, locator)]
                except InputError as error:
                    self.problems += [str(error)] * holds_labels(file)
                    continue
                self.problems += sheet.problems()
                if recording and not (sheet.entries or sheet.problems()):
                    rows.append((key(recording), NO_CLASS))
                self.other_files.append(file)
            self._others = self._others + [row for row in rows if row[0] in self.library.numbers]
        except OSError as error:
            self.problems.append(f"{error.filename}: {error.strerror}")
        finally:
            self.is_complete.set()

    def _label_files(self) -> Iterator[tuple[Path | None, Path]]:
        """Each with its recording, but for the tables of other reviews in these folders."""
        taken = {key(path) for path in [self.table.path, *self.other_files]}
        folders = {path for path in self.library.given if path.is_dir()}
        files = {file for folder in folders for file in find_files(folder, [])}
        for parent in {path.parent for path in self.library.given if path not in folders}:
            with suppress(OSError):
                files.update(parent.iterdir())
        for recording, own in pair(sorted(files)).items():
            if key(recording) in self.library.numbers:
                yield from ((recording, file) for file in own if key(file) not in taken)
        earlier = [file for file in files if file.name == REVIEW_TABLE and not self._is_named]
        yield from ((None, file) for file in sorted(earlier) if key(file) not in taken)


def _is_editable(path: Path) -> bool:
    """Whether it is a table of events with file names, or is still to be made."""
    if not path.exists():
        return True
    if not (path.is_file() and os.access(path, os.W_OK)) or write_fault(path, set()):
        return False
    if not path.stat().st_size:
        return not Locator().beside(path)  # an empty track says that its recording holds nothing
    sheet = read_sheet(path)
    with suppress(InputError):
        return not Rows(path, "".join(sheet.lines)).sheet.foreign_names
    return False


def _default_table(library: Library) -> Path:
    """Among the recordings, so that it moves with them, unless nothing can be written there."""
    homes = sorted(set(library.homes))
    name = f"{homes[0].name[:40]}-{digest(str(homes[0].resolve()))[:8]}.tab"
    spare = Path(click.get_app_dir("earmark"), "reviews", name)
    places = [*(home / REVIEW_TABLE for home in homes), spare]
    for place in sorted(places, key=lambda place: not place.exists()):
        if not write_fault(place, set()):
            return place
    raise InputError(f"{places[0]} cannot be written; name a table with --labels")
