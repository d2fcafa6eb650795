"""The label regimes of `field.py`: a simulated person, who answers from a set's true labels."""

import math
import shutil
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile
from field_sets import FieldSet

from earmark.audio.reading import expansion, file_duration, measure, read_stretch
from earmark.labels.annotation import Event, Recording

FEW = 5
ROUNDS = 5
SUGGESTED, DRAWN = 20, 40  # verdicts in a round
_PIECE_EVENTS = 8  # the length of a weakly labelled piece, in median events
_SHORTEST_PIECE = 1.0  # seconds
_SHORTEST_REST = 0.1


class Regime(NamedTuple):
    kinds: tuple[str, ...]  # of the sets that it applies to
    meaning: str


REGIMES = {
    "all": Regime(("timed", "clips"), "every event, or every clip"),
    "start": Regime(("timed",), "the first quarter of the events in each recording"),
    "five": Regime(("timed",), "five random events of each class, marked in their recordings"),
    "clips": Regime(("timed", "clips"), "five random clips of each class"),
    "weak": Regime(("timed", "lists"), "lists of classes, for pieces about eight events long"),
    "review": Regime(("timed",), "a mark a class, then five rounds of 20 suggested verdicts"),
    "random": Regime(("timed",), "the same start, then five rounds of 40 verdicts on random finds"),
}


class Row(NamedTuple):
    filename: str
    onset: float
    offset: float
    event_label: str
    present: bool = True
    sampled: bool = False


def describe_regimes() -> str:
    return "labels:\n" + "\n".join(f"  {name:8}{one.meaning}" for name, one in REGIMES.items())


@dataclass
class Labeller:
    """Makes training data from the train part of `field`, with any new audio in `scratch`."""

    field: FieldSet
    scratch: Path
    rng: np.random.Generator
    train: Callable[[pd.DataFrame], Any]  # for the rounds of verdicts

    def data(self, regime: str) -> Path | pd.DataFrame:
        if regime == "all" or self.field.kind == "lists":
            return self.field.folder / "train"
        return {
            "start": self._starts,
            "five": lambda: pd.DataFrame(self._marks(FEW)),
            "clips": self._cut_clips if self.field.kind == "timed" else self._copied_clips,
            "weak": self._pieces,
            "review": lambda: self._reviewed(self._suggested, sampled=False),
            "random": lambda: self._reviewed(self._drawn, sampled=True),
        }[regime]()

    def _some[Item](
        self, count: int, labelled: Iterable[tuple[str, Item]]
    ) -> list[tuple[str, Item]]:
        """`count` random items of each class, or all that it has."""
        by_class = defaultdict(list)
        for label, item in labelled:
            by_class[label].append(item)
        return [
            (label, items[place])
            for label, items in sorted(by_class.items())
            for place in self.rng.permutation(len(items))[:count]
        ]

    def _marks(self, count: int) -> list[Row]:
        rows = [Row(one.name, *event) for one in self.field.train for event in one[1].events]
        return sorted(row for _, row in self._some(count, ((row.event_label, row) for row in rows)))

    def _starts(self) -> pd.DataFrame:
        return pd.DataFrame(
            Row(one.name, *event)
            for one in self.field.train
            for event in one.annotation.events[: math.ceil(len(one.annotation.events) / 4)]
        )

    def _cut_clips(self) -> Path:
        for number, row in enumerate(self._marks(FEW)):
            place = self._class_folder(row.event_label) / f"{number}.wav"
            _cut(Path(row.filename), row.onset, row.offset, place)
        return self.scratch

    def _copied_clips(self) -> Path:
        clips = [(label, Path(one.name)) for one in self.field.train for label in one[1].labels]
        for number, (label, path) in enumerate(self._some(FEW, clips)):
            shutil.copy(path, self._class_folder(label) / f"{number}{path.suffix}")
        return self.scratch

    def _class_folder(self, label: str) -> Path:
        if Path(label).name != label or label.startswith("."):
            raise SystemExit(f"Error: the class {label!r} cannot name a folder of clips")
        (folder := self.scratch / label).mkdir(exist_ok=True)
        return folder

    def _pieces(self) -> pd.DataFrame:
        events = [event for one in self.field.train for event in one.annotation.events]
        usual = statistics.median(event.offset - event.onset for event in events)
        length, rows = max(_SHORTEST_PIECE, _PIECE_EVENTS * usual), []
        for one in self.field.train:
            for start, stop in pairwise(self._borders(one, length)):
                _cut(Path(one.name), start, stop, path := self.scratch / f"{len(rows)}.wav")
                inside = {event.label for event in one[1].events if start <= event.onset < stop}
                rows.append((path, inside))
        return pd.DataFrame(rows, columns=["filename", "event_labels"])

    def _borders(self, recording: Recording, length: float) -> list[float]:
        """About every `length` seconds, and put off to the end of any event that is under way."""
        end = file_duration(recording.audio)
        borders, due = [0.0], self.rng.uniform(0.5, 1) * length
        while due < end - length / 2:
            border = due
            for event in recording.annotation.events:
                border = event.offset if event.onset < border < event.offset else border
            if borders[-1] < border < end - _SHORTEST_REST:
                borders.append(border)
            due += length
        return [*borders, end]

    def _reviewed(
        self, ask: Callable[[Any, list[Row]], Iterable[Row]], sampled: bool
    ) -> pd.DataFrame:
        rows, true = self._marks(1), {one.name: one.annotation.events for one in self.field.train}
        for _ in range(ROUNDS):
            asked = list(ask(self.train(pd.DataFrame(rows)), rows))
            for question in asked:
                rows += self._verdict(question._replace(sampled=sampled), true[question.filename])
        return pd.DataFrame(rows)

    def _suggested(self, model: Any, known: list[Row]) -> list[Row]:
        names = [one.name for one in self.field.train]
        return _rows(model.suggest(names, count=SUGGESTED, labels=pd.DataFrame(known)))

    def _drawn(self, model: Any, known: list[Row]) -> list[Row]:
        """Finds at the default threshold, less those whose class has been judged in that place."""
        judged = defaultdict(list)
        for row in known:
            judged[row.filename, row.event_label].append(row)
        new = [
            find
            for find in _rows(model.detect([one.name for one in self.field.train]))
            if not any(
                row.onset < find.offset and find.onset < row.offset
                for row in judged[find.filename, find.event_label]
            )
        ]
        return [new[place] for place in self.rng.permutation(len(new))[:DRAWN]]

    def _verdict(self, question: Row, true: tuple[Event, ...]) -> Iterator[Row]:
        """Yes or no, and with a no the right class, if another one sounds there."""
        pairs = self.field.rule().pairs([one[:2] for one in true], [question[1:3]])
        there = [true[place].label for place, _ in pairs]
        yield question._replace(present=question.event_label in there)
        if there and question.event_label not in there:
            yield question._replace(event_label=there[0], sampled=False)


def _rows(events: pd.DataFrame) -> list[Row]:
    return [Row(*cells) for cells in events[list(Row._fields[:4])].itertuples(index=False)]


def _cut(recording: Path, start: float, stop: float, place: Path) -> None:
    """The times are the file's own. A time-expanded file's piece gets the true rate."""
    rate = measure(recording)[1]
    first, last = (round(time * rate / expansion(recording)) for time in (start, stop))
    soundfile.write(place, read_stretch(recording, first, max(last, first + 1)), rate, "FLOAT")
