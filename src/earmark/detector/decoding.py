"""From frame logits to candidate events, for each class on its own, so that events may overlap.

A candidate is a stretch whose smoothed activity stays over a low threshold. It is split where the
onset logit turns positive or the activity has long faded, and its ends are drawn in to where the
activity nears half of its peak. Nothing here depends on the user's threshold, or on how the logits
are cut into blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from earmark.detector.network import ACTIVITY, ONSET
from earmark.detector.segmentation import is_steady
from earmark.detector.settings import Settings
from earmark.detector.training_set import TrainingSet
from earmark.events.runs import spans

_SMOOTHING_SHARE = 1 / 8  # of a class's usual duration
_WIDEST_SMOOTHING = 61  # frames
_SUREST = 6.0  # no single frame's logit is trusted beyond this
_STEADY_SHARE = 0.7  # of a class's events, for it to be one that can go on and on


@dataclass(eq=False)
class Durations:
    """How long each class's events last."""

    usual: np.ndarray  # the median, in frames
    spread: np.ndarray  # the deviation of the logarithm
    lasting: np.ndarray  # whether no length is too long, as for a machine

    @classmethod
    def of(cls, data: TrainingSet, events: np.ndarray, settings: Settings) -> Self:
        """From the `events` in the `data`, of which every class has one."""
        rows, longest = [], settings.longest_candidate // 4
        for row in range(len(data.classes)):
            own = events[events[:, 2] == row, :2]
            lengths = np.diff(own).ravel()
            heads = (data.magnitudes((a, min(b, a + settings.longest_window))) for a, b in own[:30])
            steady = np.mean([is_steady(head) for head in heads]) > _STEADY_SHARE
            usual = min(np.median(lengths), longest)
            rows.append((usual, np.log(lengths).std(), steady or usual == longest))
        return cls(*map(np.array, zip(*rows, strict=True)))

    def brevity(self, settings: Settings) -> np.ndarray:
        """1 for each class that the `settings` count as short, and less for a longer one."""
        return np.sqrt(settings.short_event / self.usual).clip(0, 1)


class Candidate(NamedTuple):
    start: int
    stop: int
    row: int
    activity: np.ndarray  # every class's mean logit during it
    onset: float  # the highest onset logit at its start
    goes_on: bool  # it was cut for its length alone


class Decoder:
    """Takes frames × 2 × classes of logits in consecutive blocks, for classes of `durations`."""

    def __init__(self, durations: Durations, settings: Settings) -> None:
        self._usual, self._settings = durations.usual, settings
        self._widths = np.minimum(self._usual * _SMOOTHING_SHARE, _WIDEST_SMOOTHING).astype(int) | 1
        self._margins = self._widths // 2 + 2  # a short class need not wait for a long one
        self._logits, self._first = np.zeros((0, 2, len(self._usual)), np.float32), 0
        self.decided = np.zeros(len(self._usual), int)  # each class's frames before this are done

    def push(self, logits: np.ndarray, last: bool = False) -> list[Candidate]:
        """The candidates that these `logits` bring to an end. After the `last`, all have ended."""
        self._logits = np.concatenate([self._logits, logits])
        horizons = np.maximum(0, len(self._logits) - self._margins * (not last))
        active = self._logits[:, ACTIVITY].max(axis=0, initial=-np.inf) > self._settings.least_logit
        self.decided[~active] = self._first + horizons[~active]
        found = [
            one
            for row in np.flatnonzero(active).tolist()
            for one in self._decode(row, int(horizons[row]), last)
        ]
        spent = max(0, (self.decided - self._margins).min() - self._first)
        self._logits, self._first = self._logits[spent:], self._first + spent
        return found

    def _decode(self, row: int, horizon: int, last: bool) -> Iterator[Candidate]:
        settings, width, at = self._settings, self._widths[row], self.decided[row] - self._first
        activity = uniform_filter1d(self._logits[:, ACTIVITY, row].clip(-_SUREST, _SUREST), width)
        starting = uniform_filter1d(self._logits[:, ONSET, row], min(width, 3)) > 0
        onsets = np.flatnonzero(starting[1:] & ~starting[:-1]) + 1
        apart = max(2, int(settings.shortest_before_split * self._usual[row]))
        self.decided[row] = self._first + max(at, horizon)
        for start, end in (at + spans(activity[at:horizon] > settings.least_logit)).tolist():
            while start < end:
                limit = start + settings.longest_candidate
                stop = min(end, limit, *onsets[np.searchsorted(onsets, start + apart) :][:1])
                chances = expit(activity[start:stop])
                # A live event must not wait for faint activity that lingers after it.
                chances = chances[: _until_faded(chances, settings)]
                stop = start + len(chances)
                if stop == horizon and not last:
                    self.decided[row] = self._first + start
                    return
                a, b = start + np.flatnonzero(chances >= settings.edge * chances.max())[[0, -1]]
                if b + 1 - a >= settings.shortest_event * self._usual[row]:
                    yield self._candidate(int(a), int(b + 1), int(row), b + 1 == limit)
                start = stop

    def _candidate(self, start: int, stop: int, row: int, goes_on: bool) -> Candidate:
        logits = self._logits[start:stop]
        onset = float(logits[: min(max(len(logits) // 3, 1), 8), ONSET, row].max())
        activity = logits[:, ACTIVITY].clip(-_SUREST, 10).mean(axis=0)
        return Candidate(self._first + start, self._first + stop, row, activity, onset, goes_on)


def _until_faded(chances: np.ndarray, settings: Settings) -> int:
    """How many frames pass until the `chances` have long stayed far below their peak, or all."""
    if len(chances) > settings.longest_fade:
        for start, stop in spans(chances < settings.edge * np.maximum.accumulate(chances)).tolist():
            if stop - start > settings.longest_fade:
                return start + settings.longest_fade
    return len(chances)
