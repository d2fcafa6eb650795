"""The tail of an event: its echo or ringing, which goes on after the end that a person gives it.

A network that never hears a tail takes it for part of the event. Its finds are then too long, and
grow with every round in which it learns from them, or from verdicts on them.
"""

import numpy as np

from earmark.detector.decoding import Durations
from earmark.detector.segmentation import is_steady
from earmark.detector.training_set import TrainingSet
from earmark.events.runs import spans

_LONGEST = 100  # frames
_HEARD = 400  # frames of a long event that are looked at, from its end
# Power ratios.
_RISE = 2.5  # over the quietest frame so far; more is a new sound
_GONE = 0.01  # to the event's peak; below this, a rise is only noise
_FADED = 0.25  # to the mean of a steady event
_LEEWAY = 0.5  # to the level at which marks end


def tail_ends(data: TrainingSet, events: np.ndarray) -> np.ndarray:
    """For each of the `events` in the `data`, the frame at which its tail ends."""
    lengths = np.diff(events[:, :2]).ravel().clip(4, _LONGEST)
    limits = np.minimum(events[:, 1] + lengths, data.starts[data.take_of(events[:, 0]) + 1])
    ends = []
    for (start, stop, _), limit in zip(events.tolist(), limits.tolist(), strict=True):
        own, tail = _envelope(data, max(start, stop - _HEARD), stop, limit)
        quietest = np.minimum.accumulate(np.append(own[-1], tail))[1:]
        fading = tail <= np.maximum(_RISE * quietest, _GONE * own.max())
        # A steady sound may have been marked in part, so what follows must be quieter.
        if is_steady(data.magnitudes((stop - len(own), stop))):
            fading &= tail <= _FADED * own.mean()
        ends.append(stop + np.append(fading, False).argmin())
    return np.array(ends, int)


def tightened(
    data: TrainingSet, guesses: np.ndarray, durations: Durations, longest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The guesses, cut where they have faded as far as the marks of their class do.

    One that is far too long is also split there, as it may be several events and their echoes.

    Args:
        data: The training audio and its marks.
        guesses: Events in it.
        durations: Of the classes.
        longest: For each class, the frames from which a guess is far too long.

    Returns:
        The parts, and the index of the guess that each comes from.
    """
    marks, levels = data.timed_marks, np.zeros(len(data.classes))
    for row in np.unique(marks[:, 2]).tolist():
        envelopes = (
            _envelope(data, max(a, b - _HEARD), b, b)[0]
            for a, b, _ in marks[marks[:, 2] == row].tolist()
        )
        depths = [own[own.argmax() :].min() / (own.max() + 1e-30) for own in envelopes]
        # The tighter marks count, as the others may be finds that someone confirmed.
        levels[row] = _LEEWAY * np.quantile(depths, 0.75) * (not durations.lasting[row])
    parts = []
    for index, (start, stop, row) in enumerate(guesses.tolist()):
        own = [(start, stop)]
        if levels[row]:
            envelope = _envelope(data, start, stop, stop)[0]
            loud = start + spans(envelope >= levels[row] * envelope.max())
            own = [(start, min(stop, loud[-1, 1] + 1))]
            if np.diff(own) > longest[row]:
                own = loud[np.diff(loud).ravel() >= durations.usual[row] / 3].tolist() or own
        parts += [(a, b, row, index) for a, b in own]
    table = np.array(parts, int).reshape(-1, 4)
    return table[:, :3], table[:, 3]


def _envelope(data: TrainingSet, start: int, stop: int, limit: int) -> list[np.ndarray]:
    """The power in an event's own bands: during it, and from its `stop` to the `limit`."""
    power = np.square(data.magnitudes((start, limit)))
    return np.split(power @ power[: stop - start].mean(axis=0), [stop - start])
