"""What one network may learn from: the part of the targets that lies in its own pieces."""

from typing import NamedTuple

import numpy as np

from earmark.detector.event_bank import EventBank
from earmark.detector.folds import Folds
from earmark.detector.settings import Settings
from earmark.detector.targets import Targets
from earmark.detector.training_set import TrainingSet

_SHORTEST_STRETCH = 64  # frames that can serve as a background


class Material(NamedTuple):
    states: np.ndarray  # frames × classes
    events: np.ndarray
    tails: np.ndarray  # where the tail of each ends
    shares: np.ndarray  # how often each event is drawn
    negatives: np.ndarray  # spans that were taken for a class
    others: np.ndarray  # spans of any sounds
    stretches: np.ndarray  # spans that may serve as backgrounds, in time order


def choose_material(
    data: TrainingSet,
    folds: Folds,
    bank: EventBank,
    targets: Targets,
    pieces: np.ndarray,
    settings: Settings,
) -> Material:
    """A class that has no event in the network's pieces lends it those of the others.

    Args:
        data: The training audio and its marks.
        folds: Its pieces.
        bank: Its sounds.
        targets: What is known or guessed about them.
        pieces: For each piece, whether the network may hear it.
        settings: The method's constants.
    """

    def own(spans: np.ndarray) -> np.ndarray:
        return pieces[folds.piece_of(spans[:, 0])]

    events, negatives, sounds = targets.events, targets.negatives[:, :2], bank.sounds
    chosen = own(events) | ~np.isin(events[:, 2], events[own(events), 2])
    rows, is_mark = events[chosen, 2], np.flatnonzero(chosen) < len(data.marks)
    # Every class is drawn equally often, and its marks are not drowned by its guesses.
    marks, guesses = np.bincount(rows, is_mark), np.bincount(rows, ~is_mark)
    odds = settings.mark_share / (1 - settings.mark_share)
    weights = np.where(is_mark, np.maximum(1, odds * guesses / np.maximum(marks, 1))[rows], 1)

    cuts = np.union1d(folds.edges, np.flatnonzero(np.diff(targets.trusted)) + 1)
    stretches = np.c_[cuts[:-1], cuts[1:]]
    usable = own(stretches) & targets.trusted[cuts[:-1]] & (np.diff(cuts) >= _SHORTEST_STRETCH)
    return Material(
        states=targets.states,
        events=events[chosen],
        tails=targets.tails[chosen],
        shares=weights / np.bincount(rows, weights)[rows],
        negatives=negatives[own(negatives)],
        others=sounds[own(sounds) & targets.trusted[sounds[:, 0]]],
        stretches=stretches[usable & (data.kinds[data.take_of(cuts[:-1])] != "clip")],
    )
