"""The sets of `field.py`: reading one, and assessing a model on its test part."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from earmark import InputError
from earmark.audio.finding import find_audio
from earmark.audio.reading import duration, measure
from earmark.events.matching import RULES, Rule
from earmark.events.metrics import rates, score_events
from earmark.labels.annotation import Event, Recording
from earmark.labels.data import read_all

_DRUM_COLLAR = 0.05  # seconds, as is usual in the transcription of music
_LOOSE_OVERLAP = 0.1


class FieldSet(NamedTuple):
    folder: Path
    kind: str  # timed, lists or clips
    train: list[Recording]
    test: list[Recording]

    def rule(self, after_weak_labels: bool = False) -> Rule:
        """When a found event counts as a true one."""
        if (self.folder / "onsets_only").exists():
            return Rule(collar=_DRUM_COLLAR)
        return Rule(overlap=_LOOSE_OVERLAP) if after_weak_labels else RULES["overlap"]

    def assess(self, model: Any, after_weak_labels: bool) -> dict[str, float]:
        """The score of `model` on the test part, and the other figures that its kind allows."""
        known = {one.name: one.annotation for one in self.test}
        if self.kind == "clips":
            said = model.classify([name for name in known if known[name].labels])
            right = [row.event_label in known[row.filename].labels for row in said.itertuples()]
            return {"score": 100 * sum(right) / len(right)}
        found = events_by_file(model.detect(list(known)))
        if self.kind == "lists":
            listed = {(name, label) for name in known for label in known[name].labels}
            heard = {(name, event.label) for name in found for event in found[name]}
            precision, recall, f, _ = rates(len(listed & heard), len(listed), len(heard))
            return {"score": f, "precision": precision, "recall": recall}
        true = {name: known[name].events for name in known}
        scores = score_events(true, found, self.rule(after_weak_labels))
        [event] = [one for one in scores if one.metric == "event"]
        edits = sum(
            edit_distance(*([one.label for one in side] for side in (events, found.get(name, []))))
            for name, events in true.items()
            if events
        )
        return {
            "score": event.f,
            "precision": event.precision,
            "recall": event.recall,
            "sequence_errors": 100 * edits / sum(map(len, true.values())),
        }


def find_sets(folders: Sequence[Path]) -> list[Path]:
    """Each of `folders` that is a set, and the sets directly inside the others."""
    found = []
    for folder in folders:
        if not (parts := [*folder.glob("train")] or sorted(folder.glob("*/train"))):
            raise InputError(f"{folder}: has no folder train, and holds no set that has one")
        found += [part.parent for part in parts]
    return found


@cache
def read_set(folder: Path) -> FieldSet:
    train, test = (read_all(folder / part) for part in ("train", "test"))
    if (kind := _kind(train)) != _kind(test):
        raise InputError(f"{folder}: train and test must have the same kind of labels")
    if shared := {Path(one.name).resolve() for one in train} & {
        Path(one.name).resolve() for one in test
    }:
        raise InputError(f"{min(shared)}: is in both train and test")
    return FieldSet(folder, kind, train, test)


def _kind(recordings: list[Recording]) -> str:
    if any(one.annotation.events for one in recordings):
        return "timed"
    return "clips" if any(one.annotation.kind == "clip" for one in recordings) else "lists"


def measure_alarms(model: Any, field: FieldSet, background: Path) -> dict[str, float]:
    """Events a minute, unless the set only classifies or the background lacks its frequencies."""
    if not (files := find_audio(background)):
        raise InputError(f"{background}: holds no audio files")
    slowest = min(measure(one.audio)[1] for one in field.train)
    if field.kind == "clips" or 3 * max(measure(file)[1] for file in files) < slowest:
        return {}
    return {"alarms": 60 * len(model.detect(files)) / sum(map(duration, files))}


def events_by_file(table: pd.DataFrame) -> dict[str, list[Event]]:
    """The events of a result of `detect`, in the order of their onsets."""
    events: dict[str, list[Event]] = {}
    for row in table.sort_values("onset", kind="stable").itertuples():
        events.setdefault(row.filename, []).append(Event(row.onset, row.offset, row.event_label))
    return events


def edit_distance(one: Sequence[str], other: Sequence[str]) -> int:
    """Levenshtein's: the fewest insertions, deletions and substitutions."""
    above = list(range(len(other) + 1))
    for number, label in enumerate(one, 1):
        costs = [number]
        for place, rival in enumerate(other):
            costs.append(min(costs[-1] + 1, above[place + 1] + 1, above[place] + (label != rival)))
        above = costs
    return above[-1]
