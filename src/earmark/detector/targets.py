"""What the network is told about each frame and class: by people, and by the method's guesses."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from earmark.detector.spans import as_events
from earmark.detector.tails import tail_ends
from earmark.detector.training_set import TrainingSet
from earmark.detector.weak_labels import OTHER, UNSURE, Guesses
from earmark.errors import refuse

LONGEST_ONSET = 8  # frames; an onset is the first quarter of a shorter event
_MASK_MARGIN = 2  # frames around a doubtful event, whose ends are doubtful too


class State(IntEnum):
    """In this order, the state of a mixture of sounds is the highest of theirs."""

    ABSENT = 0
    UNMARKED = 1  # probably absent
    UNKNOWN = 2
    PRESENT = 3
    ONSET = 4


class Targets(NamedTuple):
    states: np.ndarray  # frames × classes
    events: np.ndarray  # to learn: the marks first, then guesses
    tails: np.ndarray  # where the tail of each ends
    negatives: np.ndarray  # events that their class was taken for, and is not
    trusted: np.ndarray  # for each frame, whether its states are good enough to learn it in place


def stated(data: TrainingSet) -> np.ndarray:
    """Frames × classes: where people said that a class is absent or unknown, marks aside."""
    in_clip = np.repeat(data.kinds == "clip", np.diff(data.starts))
    states = np.where(in_clip, State.ABSENT, State.UNMARKED).astype(np.int8)
    states = states[:, None].repeat(len(data.classes), axis=1)
    # "Unsure" comes last, as it holds inside a checked stretch too.
    for presence, state in (("absent", State.ABSENT), ("unknown", State.UNKNOWN)):
        for take, mark in data.statements():
            if mark.presence == presence:
                row = data.numbers[mark.label] if mark.label else slice(None)
                # A recording that was checked whole may still hold its listed classes anywhere.
                listed = data.listed[take] & (presence == "absent" and math.isinf(mark.offset))
                span = states[slice(*data.span_of(take, mark))]
                span[:, row] = np.where(listed[row], span[:, row], state)
    return states


def first_targets(data: TrainingSet, given: np.ndarray, guesses: Guesses) -> Targets:
    """Before the detector has heard anything, unmarked audio is not learned in place.

    Args:
        data: The training audio and its marks.
        given: From `stated`.
        guesses: For the weak labels.
    """
    states, guessed = given.copy(), guesses.events
    trusted = (given != State.UNMARKED).all(axis=1)
    for take in guesses.takes:
        trusted[slice(*data.starts[take : take + 2])] = True
    for start, stop, _ in guessed[guessed[:, 2] == UNSURE].tolist():
        states[start:stop][states[start:stop] == State.UNMARKED] = State.UNKNOWN
    named = guessed[guessed[:, 2] >= 0]
    named = named[given[named[:, :2].sum(axis=1) // 2, named[:, 2]] == State.UNMARKED]
    events = np.vstack([data.marks, named])
    refuse(
        f"no sound was found for {label!r} in the recordings that list it; mark one with its times"
        for label in np.delete(data.classes, events[:, 2]).tolist()
    )
    # One example of a class is all that tells it from the others, so it counts as none of them.
    for start, stop, _ in events.tolist():
        states[start:stop][given[start:stop] == State.UNMARKED] = State.ABSENT
    negatives = np.vstack([rejections(data), guessed[guessed[:, 2] == OTHER]])
    return _with_events(data, states, events, negatives, trusted)


def revised_targets(
    data: TrainingSet,
    given: np.ndarray,
    accepted: np.ndarray,
    doubtful: np.ndarray,
    rejected: np.ndarray,
) -> Targets:
    """People's word, filled in with the detector's judgement of what it found.

    Args:
        data: The training audio and its marks.
        given: From `stated`, and absent also where the marks were found to be complete.
        accepted: Guesses to learn as events.
        doubtful: Guesses to learn nothing from.
        rejected: Guesses to learn as mistakes.
    """
    states = given.copy()
    for start, stop, row in rejected.tolist():
        span = states[start:stop, row]
        span[span == State.UNMARKED] = State.ABSENT
    for start, stop, row in doubtful.tolist():
        states[max(0, start - _MASK_MARGIN) : stop + _MASK_MARGIN, row] = State.UNKNOWN
    events, negatives = np.vstack([data.marks, accepted]), np.vstack([rejections(data), rejected])
    return _with_events(data, states, events, negatives, np.ones(len(states), bool))


def rejections(data: TrainingSet) -> np.ndarray:
    """The events in the `data` that people said are not of their class."""
    events = as_events(
        (*data.span_of(take, mark), data.numbers[mark.label])
        for take, mark in data.statements()
        if mark.label and mark.presence == "absent" and np.isfinite(mark.offset)
    )
    return events[events[:, 0] < events[:, 1]]


def _with_events(
    data: TrainingSet,
    states: np.ndarray,
    events: np.ndarray,
    negatives: np.ndarray,
    trusted: np.ndarray,
) -> Targets:
    tails = tail_ends(data, events)
    for (_, stop, row), end in zip(events.tolist(), tails.tolist(), strict=True):
        span = states[stop:end, row]
        span[span == State.UNMARKED] = State.ABSENT
    for start, stop, row in events.tolist():
        states[start:stop, row] = State.PRESENT
    for start, stop, row in events.tolist():
        states[start : start + min(max((stop - start) // 4, 1), LONGEST_ONSET), row] = State.ONSET
    return Targets(states, events, tails, negatives, trusted)
