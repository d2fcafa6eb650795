"""Cutting a recording into candidate events, where it rises above its own background."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from earmark.events.runs import spans

DEPTH = 1e-4  # nothing this far below the nearby peak counts, even in digital silence
_STRETCH = 1000  # frames over which the background is taken as constant
_QUIET_END = 15  # frames of background that a clip may have at both ends without being trimmed

Span = tuple[int, int]


class Cut(NamedTuple):
    """One way to cut. Which is best depends on the sounds, so training tries several."""

    apart: float  # bursts are one event unless the gap, weighted by their unlikeness, is this long
    longest: int = 400  # longer events are described in overlapping windows
    steady: bool = False  # the background may be a listed sound, too
    crowded: bool = False  # sounds overlap throughout, so what looks like background is not


USUAL_CUT = Cut(9)


class Outline:
    """A recording's background and the bursts of sound over it. It keeps no copy of the frames."""

    def __init__(self, frames: np.ndarray) -> None:
        self.frames = frames
        parts = np.array_split(frames, max(1, round(len(frames) / _STRETCH)))
        self._quiet = np.stack([_quiet_level(part) for part in parts])
        self._least = DEPTH * maximum_filter1d(frames.max(axis=1), _STRETCH // 2) + 1e-15
        blocks = [slice(at, at + _STRETCH) for at in range(0, len(frames), _STRETCH)]
        ratios = [np.square(frames[block] / self._level(block)).mean(axis=1) for block in blocks]
        # Of each frame over the background, with all bands counting alike.
        self.decibels = 10 * np.log10(np.maximum(np.concatenate(ratios), 1))
        self.bursts = _bursts(self.decibels)

    def foreground(self, span: Span) -> np.ndarray:
        """The span without its background. A recording with no burst may be one steady sound."""
        frames = self.frames[slice(*span)]
        if not len(self.bursts):
            return frames
        # From the level of the quiet frames to that of nearly all.
        return np.sqrt(np.maximum(frames**2 - (1.6 * self._level(slice(*span))) ** 2, 0))

    def candidates(self, cut: Cut = USUAL_CUT) -> list[Span]:
        if not len(self.bursts):
            return [(0, len(self.frames))]
        if cut.crowded:  # quiet sounds lie between the bursts, so only plain pauses divide
            parts = spans(self.decibels > np.quantile(self.decibels, 0.125) + 3)
            ends = parts[1:, 0] - parts[:-1, 1] >= cut.apart
        else:
            parts, ends = self.bursts, self._distinctness() >= cut.apart
        found = np.stack([parts[[True, *ends], 0], parts[[*ends, True], 1]], axis=1)
        with_a_burst = np.diff(np.searchsorted(self.bursts[:, 0], found)).ravel() > 0
        return [(start, stop) for start, stop in found[with_a_burst].tolist()]

    def _distinctness(self) -> np.ndarray:
        bursts = self.bursts
        energies = [np.square(self.foreground(span), dtype=float).sum(axis=0) for span in bursts]
        timbres = np.array(energies) ** 0.25
        timbres /= np.linalg.norm(timbres, axis=1, keepdims=True) + 1e-30
        unlike = np.linalg.norm(np.diff(timbres, axis=0), axis=1) + 0.02
        return (bursts[1:, 0] - bursts[:-1, 1] + 2) * unlike**0.8

    def lull(self) -> Span:
        """The longest stretch without a burst."""
        gaps = np.concatenate([[0], self.bursts.ravel(), [len(self.frames)]]).reshape(-1, 2)
        start, stop = gaps[np.argmax(gaps[:, 1] - gaps[:, 0])].tolist()
        return start, stop

    def _level(self, block: slice) -> np.ndarray:
        rows = np.arange(*block.indices(len(self.frames)))
        level = joined(self._quiet, (rows + 0.5) / len(self.frames))
        return np.maximum(level, self._least[block, None])


def joined(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows that stand for equal stretches, joined by straight lines, at `places` from 0 to 1."""
    places = np.clip(places * len(levels) - 0.5, 0, None)
    before = places.astype(int)
    slopes = levels[np.minimum(before + 1, len(levels) - 1)] - levels[before]
    return levels[before] + slopes * (places - before).astype(np.float32)[:, None]


def windows(span: Span, longest: int) -> list[Span]:
    """The span itself, or windows that cover it about three times over."""
    start, stop = span
    if stop - start <= longest:
        return [span]
    count = -(-3 * (stop - start) // longest)
    centres = np.linspace(start, stop, count + 1)[1:-1].astype(int).tolist()
    return [(max(start, at - longest // 2), min(stop, at + longest // 2)) for at in centres]


def trim(clip: np.ndarray) -> Span:
    """The event in a clip, without the silence or the long background around it."""
    envelope = clip.max(axis=1)
    if not envelope.any():
        return 0, len(clip)
    start, stop = spans(envelope > 10 * DEPTH * envelope.max()).ravel()[[0, -1]]
    decibels = Outline(clip[start:stop]).decibels
    heard = np.flatnonzero(decibels > np.quantile(decibels, 0.125) + max(6, decibels.max() / 4))
    if len(heard) and decibels.max() > 20:
        # A quiet stretch at one end only is more often part of the sound, unless it is long.
        lead, tail = heard[0], len(decibels) - 1 - heard[-1]
        if min(lead, tail) > _QUIET_END or max(lead, tail) > 10 * _QUIET_END:
            start, stop = start + max(0, lead - 2), stop - max(0, tail - 4)
    return int(start), int(stop)


def is_steady(event: np.ndarray) -> bool:
    """Whether the event could pass for a background: it is long, and sounds all the time."""
    if len(event) < 80:
        return False
    quiet, loud = np.quantile(np.square(event, dtype=float).sum(axis=1), [0.125, 0.875])
    return bool(16 * quiet > loud)


def _quiet_level(frames: np.ndarray) -> np.ndarray:
    edged = np.concatenate([frames[:1], frames, frames[-1:]])
    return np.sort(edged[:-2] + edged[1:-1] + edged[2:], axis=0)[len(frames) // 8] / 3


def _bursts(decibels: np.ndarray) -> np.ndarray:
    """The start and stop of each stretch that stays over a low mark and reaches a high one."""
    base = np.quantile(decibels, 0.125)
    # Rare events must set the marks too, and one bang must not set them for the whole day.
    reach = maximum_filter1d(decibels, 3 * _STRETCH, mode="nearest") - base
    found = spans(decibels > base + np.clip(0.19 * reach, 3, 12))
    high = decibels > base + np.clip(0.52 * reach, 8, 30)
    return found[np.array([high[start:stop].any() for start, stop in found], bool)]
