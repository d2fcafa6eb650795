"""Segmentation: cutting a recording into sounds, where it rises above its own background.

The background is a low quantile of each band. A burst stays over a low threshold and reaches a
high one (hysteresis), both set by the loudest sound nearby. Format 1 models classify through
`trim` and `windows`, so the numbers here are part of the model format.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from earmark.detector.front_end import DEPTH
from earmark.events.runs import spans

_STRETCH = 1000  # frames over which the background is taken as constant
_QUIET = 0.125  # the quantile that stands for the background
_NOISE_PEAKS = 1.6  # steady noise seldom exceeds this multiple of that quantile
_ECHO = 61  # frames for which a peak masks what is far below it
_QUIET_END = 15  # frames of background that a clip may have at both ends without being trimmed

Span = tuple[int, int]


class Cut(NamedTuple):
    """One way to cut. Which is best depends on the sounds, so training tries several."""

    apart: float  # bursts are one event unless the gap, weighted by their unlikeness, is this long
    longest: int = 400  # longer events are described in overlapping windows
    # bursts: sounds stand out. steady: the background may be a listed sound, too.
    # crowded: sounds overlap throughout, so what looks like background is not.
    # onsets: each sound runs into the next, as in music. tones: sounds are faint and narrow.
    kind: Literal["bursts", "steady", "crowded", "onsets", "tones"] = "bursts"
    depth: float = np.inf  # dB below the peak just before, from which a burst counts as over


USUAL_CUT = Cut(9)


class Segmenter:
    """A recording's background and the bursts of sound over it. It keeps no copy of `frames`."""

    def __init__(self, frames: np.ndarray) -> None:
        self.frames = frames
        parts = np.array_split(frames, max(1, round(len(frames) / _STRETCH)))
        self._quiet = np.stack([_quiet_level(part) for part in parts])
        self._least = DEPTH * maximum_filter1d(frames.max(axis=1), _STRETCH // 2) + 1e-15
        # Of each frame over the background, with all bands counting alike.
        self.decibels = self._decibels(lambda power: power.mean(axis=1))
        self.bursts = _bursts(self.decibels)

    def foreground(self, span: Span) -> np.ndarray:
        """The `span` by spectral subtraction. A recording with no burst may be one steady sound."""
        frames = self.frames[slice(*span)]
        if not len(self.bursts):
            return frames
        return np.sqrt(np.maximum(frames**2 - (_NOISE_PEAKS * self._level(slice(*span))) ** 2, 0))

    def segments(self, cut: Cut = USUAL_CUT) -> list[Span]:
        """The sounds in time order, by this `cut`."""
        bursts = self._tones if cut.kind == "tones" else self.bursts
        if not len(bursts):
            return [(0, len(self.frames))]
        if cut.kind != "tones" and np.isfinite(cut.depth):
            bursts = _bursts(self.decibels, depth=cut.depth)
        if cut.kind == "onsets":
            return self._between_onsets(int(cut.apart))
        if cut.kind == "crowded":  # quiet sounds lie between the bursts, so only pauses divide
            parts = spans(self.decibels > np.quantile(self.decibels, _QUIET) + 3)
            ends = parts[1:, 0] - parts[:-1, 1] >= cut.apart
        else:
            parts, ends = bursts, self._distinctness(bursts) >= cut.apart
        found = np.stack([parts[[True, *ends], 0], parts[[*ends, True], 1]], axis=1)
        with_a_burst = np.diff(np.searchsorted(bursts[:, 0], found)).ravel() > 0
        return [(start, stop) for start, stop in found[with_a_burst].tolist()]

    def lull(self) -> Span:
        """The longest stretch without a burst."""
        gaps = np.concatenate([[0], self.bursts.ravel(), [len(self.frames)]]).reshape(-1, 2)
        start, stop = gaps[np.argmax(gaps[:, 1] - gaps[:, 0])].tolist()
        return start, stop

    @cached_property
    def _tones(self) -> np.ndarray:
        """Bursts in any one band, which a mean over the bands would hide."""
        return _bursts(self._decibels(lambda power: uniform_filter1d(power, 7, 0).max(axis=1)), 4)

    def _between_onsets(self, longest: int) -> list[Span]:
        """From each peak of the spectral flux to the next, or for `longest` frames."""
        levels = np.log(self.frames + 10 * self._least[:, None])
        before = maximum_filter1d(np.pad(levels, ((3, 0), (0, 0)), "edge")[:-3], 3, axis=1)
        flux = np.maximum(levels - before, 0).mean(axis=1)
        peaks = (flux == maximum_filter1d(flux, 9)) & (flux > uniform_filter1d(flux, 31) + 0.1)
        starts = np.maximum(np.flatnonzero(peaks) - 1, 0)
        stops = np.minimum(starts + longest, np.append(starts[1:], len(levels))[: len(starts)])
        return [(a, b) for a, b in zip(starts.tolist(), stops.tolist(), strict=True) if a < b] or [
            (0, len(levels))
        ]

    def _distinctness(self, bursts: np.ndarray) -> np.ndarray:
        """Each gap's length, weighted by how much the spectra on its two sides differ."""
        energies = [np.square(self.foreground(span), dtype=float).sum(axis=0) for span in bursts]
        timbres = np.array(energies) ** 0.25
        timbres /= np.linalg.norm(timbres, axis=1, keepdims=True) + 1e-30
        unlike = np.linalg.norm(np.diff(timbres, axis=0), axis=1) + 0.02
        return (bursts[1:, 0] - bursts[:-1, 1] + 2) * unlike**0.8

    def _decibels(self, over_bands: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        blocks = [slice(at, at + _STRETCH) for at in range(0, len(self.frames), _STRETCH)]
        ratios = [over_bands(np.square(self.frames[one] / self._level(one))) for one in blocks]
        return 10 * np.log10(np.maximum(np.concatenate(ratios), 1))

    def _level(self, block: slice) -> np.ndarray:
        rows = np.arange(*block.indices(len(self.frames)))
        level = interpolated(self._quiet, (rows + 0.5) / len(self.frames))
        return np.maximum(level, self._least[block, None])


def interpolated(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`levels` of equal stretches, joined by straight lines, at `places` from 0 to 1."""
    places = np.clip(places * len(levels) - 0.5, 0, None)
    before = places.astype(int)
    slopes = levels[np.minimum(before + 1, len(levels) - 1)] - levels[before]
    return levels[before] + slopes * (places - before).astype(np.float32)[:, None]


def windows(span: Span, longest: int) -> list[Span]:
    """The `span` itself, or windows of the `longest` length that cover it about three times."""
    start, stop = span
    if stop - start <= longest:
        return [span]
    count = -(-3 * (stop - start) // longest)
    centres = np.linspace(start, stop, count + 1)[1:-1].astype(int).tolist()
    return [(max(start, at - longest // 2), min(stop, at + longest // 2)) for at in centres]


def trim(clip: np.ndarray) -> Span:
    """The event in a `clip`, without the silence or the long background around it."""
    envelope = clip.max(axis=1)
    if not envelope.any():
        return 0, len(clip)
    start, stop = spans(envelope > 10 * DEPTH * envelope.max()).ravel()[[0, -1]]
    decibels = Segmenter(clip[start:stop]).decibels
    heard = np.flatnonzero(decibels > np.quantile(decibels, _QUIET) + max(6, decibels.max() / 4))
    if len(heard) and decibels.max() > 20:
        # A quiet stretch at one end only is more often part of the sound, unless it is long.
        lead, tail = heard[0], len(decibels) - 1 - heard[-1]
        if min(lead, tail) > _QUIET_END or max(lead, tail) > 10 * _QUIET_END:
            start, stop = start + max(0, lead - 2), stop - max(0, tail - 4)
    return int(start), int(stop)


def is_steady(event: np.ndarray) -> bool:
    """Whether the `event` could pass for a background: it is long, and sounds all the time."""
    if len(event) < 80:
        return False
    quiet, loud = np.quantile(np.square(event, dtype=float).sum(axis=1), [_QUIET, 1 - _QUIET])
    return bool(16 * quiet > loud)


def _quiet_level(frames: np.ndarray) -> np.ndarray:
    edged = np.concatenate([frames[:1], frames, frames[-1:]])
    return np.sort(edged[:-2] + edged[1:-1] + edged[2:], axis=0)[int(_QUIET * len(frames))] / 3


def _bursts(decibels: np.ndarray, least: float = 8, depth: float = np.inf) -> np.ndarray:
    """Each stretch that stays over the low threshold and reaches the high one, of `least` dB."""
    base = np.quantile(decibels, _QUIET)
    # Rare events must set the thresholds too, and one bang must not set them for the whole day.
    reach = maximum_filter1d(decibels, 3 * _STRETCH, mode="nearest") - base
    echo = maximum_filter1d(decibels, _ECHO, origin=_ECHO // 2) - depth
    found = spans(decibels > np.maximum(base + np.clip(0.19 * reach, 3, 12), echo))
    high = decibels > base + np.clip(0.52 * reach, least, 30)
    return found[np.array([high[start:stop].any() for start, stop in found], bool)]
