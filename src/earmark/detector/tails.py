"""The tail of an event: its echo or ringing, which goes on after the end that it was given.

A network that never hears a tail takes it for part of the event. Its finds are then too long, and
grow with every round in which it learns from them, or from verdicts on them.
"""

import numpy as np

from earmark.detector.segmentation import is_steady
from earmark.detector.training_set import TrainingSet

_LONGEST = 100  # frames
_RISE = 2.5  # a power ratio over the quietest frame so far; more is a new sound
_FADED = 0.25  # a power ratio


def tail_ends(data: TrainingSet, events: np.ndarray) -> np.ndarray:
    """The frame at which the tail of each of the `events` in the `data` has faded, or is cut off."""
    lengths = np.diff(events[:, :2]).ravel().clip(4, _LONGEST)
    limits = np.minimum(events[:, 1] + lengths, data.starts[data.take_of(events[:, 0]) + 1])
    ends = []
    for (start, stop, _), limit in zip(events.tolist(), limits.tolist(), strict=True):
        frames = data.magnitudes((max(start, stop - 4 * _LONGEST), limit))
        power = np.square(frames)
        own = len(power) - (limit - stop)
        envelope = power @ power[:own].mean(axis=0)  # in the event's own bands
        tail = envelope[own:]
        fading = tail <= _RISE * np.minimum.accumulate(envelope[own - 1 :])[1:]
        # A steady sound may have been marked in part, so what follows must be quieter.
        if is_steady(frames[:own]):
            fading &= tail <= _FADED * envelope[:own].mean()
        ends.append(stop + np.append(fading, False).argmin())
    return np.array(ends, int)
