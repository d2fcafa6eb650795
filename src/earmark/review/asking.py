"""The finds to put before the user: those that teach most, and those that measure precision."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from earmark.audio.reading import expansion
from earmark.labels.annotation import Annotation, Detection, Mark
from earmark.review import precision
from earmark.review.finds import Search, by_recording, unpacked
from earmark.review.labels import Labels
from earmark.suggesting import choose
from earmark.suggesting.answers import OPEN, answers

_MOST_OFFERED = 8000  # finds that `choose` picks from, so that its time has a bound
_MOST_BARE = 100  # recordings without such finds, in which it looks for what was missed
_choosing = threading.Lock()


class Question(NamedTuple):
    recording: int
    event: Detection
    band: tuple[float, float] | None  # for the verdict's row


def suggestions(search: Search, labels: Labels, count: int) -> list[Question]:
    """What `earmark suggest` would ask of the finds of this `search`, given the `labels`."""
    library, classes = labels.library, search.model.classes
    finds = _offered(search.newest_finds(), labels)
    searched = np.random.default_rng(len(finds)).permutation(np.flatnonzero(search.reached))
    places = dict.fromkeys(sorted(searched[:_MOST_BARE].tolist()), np.zeros(0, int))
    places |= by_recording(finds)
    found = [(library.sources[at], unpacked(finds[own], classes)) for at, own in places.items()]
    with _choosing:
        chosen = choose(search.model.fitted, found, labels.recordings(), count)
    numbers = {library.sources[number].name: number for number in places}
    return questions([(numbers[source.name], event) for source, event in chosen], labels)


def _offered(finds: np.ndarray, labels: Labels) -> np.ndarray:
    """A random share of each class, with more of the likely ones and of labelled recordings."""
    if len(finds) <= _MOST_OFFERED:
        return finds
    numbers = [labels.library.numbers.get(name, -1) for name in labels.by_recording()]
    weights = (finds["score"] + 0.02) * np.where(np.isin(finds["recording"], numbers), 20, 1)
    weights /= np.bincount(finds["row"], weights)[finds["row"]]
    waits = np.random.default_rng(len(finds)).exponential(size=len(finds)) / weights
    return finds[np.sort(np.argpartition(waits, _MOST_OFFERED)[:_MOST_OFFERED])]


def questions(events: Iterable[tuple[int, Detection]], labels: Labels) -> list[Question]:
    """The numbered recordings' `events`, each with the band that a verdict on it should state.

    A find's own band holds only its loudest part, and a box around that would teach too little.
    So it is widened to the band in which `labels` usually have the class.
    """
    boxes: dict[str | None, list[tuple[float, float]]] = {}
    for mark in (mark for known in labels.by_recording().values() for mark in known.present()):
        if mark.low_freq is not None and mark.high_freq:
            boxes.setdefault(mark.label, []).append((mark.low_freq, mark.high_freq))
    usual = {label: np.median(own, axis=0).tolist() for label, own in boxes.items()}

    def band(event: Detection) -> tuple[float, float] | None:
        if event.label not in usual:
            return None
        low, high = usual[event.label]
        return min(low, event.low_freq), max(high, event.high_freq)

    return [Question(number, event, band(event)) for number, event in events]


class Measured(NamedTuple):
    """One class's finds and their random sample."""

    finds: np.ndarray
    sample: precision.Sample
    share: float  # of the audio, in which they were found


def measure_class(search: Search, labels: Labels, label: str) -> Measured:
    """The sample for the class `label`, as the `labels` answer the finds of this `search`."""
    (share, finds), classes, library = search.settled, search.model.classes, labels.library
    finds = finds[(finds["row"] == classes.index(label)) & (finds["score"] >= precision.STRATA[0])]
    taught, drawn = np.full((2, len(finds)), OPEN, np.int8)
    known = labels.by_recording()
    # The model that `--model` names may have been trained on the whole table, sample and all.
    learned = {_place(m) for one in search.model.fitted.recordings() for m in one.annotation}
    for number, own in by_recording(finds):
        if marks := known.get(library.keys[number], Annotation()):
            slower = expansion(library.paths[number])
            held_out = {m for m in marks if m.sampled and _place(m, slower) not in learned}
            taught[own] = answers(finds[own], (m for m in marks if m not in held_out), classes)
            drawn[own] = answers(finds[own], held_out, classes)
    names = [name.as_posix() for name in library.names]
    keys = precision.hashes(finds, names, label, search.model.features.hop)
    return Measured(finds, precision.Sample(finds["score"], keys, taught, drawn), share)


def _place(mark: Mark, slower: float = 1) -> tuple[object, ...]:
    """As a model remembers it: in the sound's true time."""
    return mark.label, round(mark.onset / slower, 5), round(mark.offset / slower, 5)
