"""What people's labels say about each candidate in the training audio."""

import numpy as np

from earmark.detector.calibration import Completeness, Observations, Source
from earmark.detector.settings import Settings
from earmark.detector.spans import matched
from earmark.detector.targets import State, rejections
from earmark.detector.training_set import TrainingSet


def observe(
    data: TrainingSet,
    given: np.ndarray,
    events: np.ndarray,
    reach: float,
    lone: np.ndarray,
    settings: Settings,
) -> Observations:
    """Put the candidate `events` into bags, each with its label and the source of that.

    Args:
        data: The training audio and its marks.
        given: From `targets.stated`.
        events: The candidates.
        reach: How near, in frames, marks on both sides must be for a candidate to lie between them.
        lone: The classes whose labels were not held out, and so prove nothing.
        settings: The method's constants.
    """
    takes, rows, centres = data.take_of(events[:, 0]), events[:, 2], events[:, :2].mean(axis=1)
    marked, states = matched(events, data.marks, settings.match), given[centres.astype(int), rows]
    sources = _sources(data)[takes, rows]
    between = _between_marks(data, centres, np.diff(events[:, :2]).ravel() / 2, reach, marked)
    sources[(sources == Source.MARKS) & between] = Source.BETWEEN_MARKS
    sources[lone[rows] & (sources != Source.LISTS)] = Source.NOBODY
    sources[states == State.ABSENT] = Source.CHECKED
    sources[(states == State.UNKNOWN) & ~marked] = Source.NOBODY
    in_list = sources == Source.LISTS
    keys = np.where(in_list, -1 - takes * len(data.classes) - rows, np.arange(len(events)))
    _, firsts, bags = np.unique(keys, return_index=True, return_inverse=True)
    labelled = marked | (in_list & data.listed[takes, rows])
    reviewed = len(rejections(data)) > max(2, settings.reviewed_share * len(data.marks))
    return Observations(bags, rows[firsts], sources[firsts], labelled[firsts], reviewed)


def completed(
    data: TrainingSet, given: np.ndarray, found: Completeness, reach: float
) -> np.ndarray:
    """`given`, with each class absent wherever its labels were `found` to be complete."""
    sources, classes = _sources(data), np.arange(len(data.classes))
    lengths = np.diff(data.starts)
    absent = (found.complete[sources, classes] & ~data.listed).repeat(lengths, axis=0)
    between = _between_marks(data, np.arange(len(given)) + 0.5, 0.5, reach, False)
    with_marks = (sources == Source.MARKS).repeat(lengths, axis=0)
    absent |= with_marks & between[:, None] & found.complete[Source.BETWEEN_MARKS]
    return np.where(absent & (given == State.UNMARKED), np.int8(State.ABSENT), given)


def _sources(data: TrainingSet) -> np.ndarray:
    """Takes × classes: what would say that the class sounds there."""
    sources = np.full(data.listed.shape, Source.MARKS)
    sources[data.kinds == "weak"] = Source.LISTS
    sources[data.take_of(data.marks[:, 0]), data.marks[:, 2]] = Source.MARKS
    sources[data.kinds == "unlabelled"] = Source.NOBODY
    # The part of a recording that was kept may lack a class on its list.
    sources[data.listed & ~np.array([[take.is_whole] for take in data.takes])] = Source.NOBODY
    return sources


def _between_marks(
    data: TrainingSet,
    centres: np.ndarray,
    radii: np.ndarray | float,
    reach: float,
    marked: np.ndarray | bool,
) -> np.ndarray:
    """Whether a mark of any class lies within `reach` on each side, the candidate's own aside."""

    def apart(frames: np.ndarray) -> np.ndarray:
        return frames + 2 * reach * data.take_of(frames)  # so that no mark reaches the next take

    marks, at = apart(np.sort(data.marks[:, :2].mean(axis=1))), apart(centres)
    before = np.searchsorted(marks, at + radii) - np.searchsorted(marks, at - reach)
    after = np.searchsorted(marks, at + reach) - np.searchsorted(marks, at - radii)
    return np.minimum(before, after) > marked
