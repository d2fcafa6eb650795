"""The network's input: a spectrogram set against its own background, at any gain.

Four frames make a step. The background is tracked by minimum statistics (R. Martin, "Noise power
spectral density estimation based on optimal smoothing and minimum statistics", 2001) in a window
that lies mostly in the past, so that a stream need not wait. All of this is part of the model
format, which is why its numbers are not settings.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

BANDS = 48
STEP = 4  # frames
INPUTS = 180
DEPTH = 1e-4  # nothing this far below the nearby peak counts, even in digital silence
_PAST, _AHEAD = 40, 3  # the background's window, in pairs of steps
# How many frames an input depends on. The window applies twice: to the peak, then to the floor.
HISTORY, LOOKAHEAD = 2 * STEP * (2 * _PAST + 8), 2 * STEP * (2 * _AHEAD + 3)


class Heard(NamedTuple):
    inputs: np.ndarray  # scenes × steps × inputs
    floor: np.ndarray  # scenes × steps × bands: the background's log magnitude


def front_end(spectrograms: np.ndarray) -> Heard:
    """The inputs for scenes × frames × bands of `spectrograms`, with frames a multiple of eight."""
    scenes = len(spectrograms)
    pairs = spectrograms.reshape(scenes, -1, 2 * STEP * BANDS)
    least = DEPTH * _running(maximum_filter1d, pairs.max(axis=2)) + np.float32(1e-15)
    # The frames of a step come first, so that reducing over them is fast.
    levels = np.log(pairs + least[..., None]).reshape(scenes, -1, STEP, BANDS)
    levels = levels.transpose(2, 0, 1, 3).copy()
    mean, peak = levels.mean(axis=0), levels.max(axis=0)

    smooth = (mean[:, ::2] + mean[:, 1::2]) / 2
    smooth[:, 1:] = (smooth[:, 1:] + smooth[:, :-1]) / 2
    floor = _running(minimum_filter1d, smooth)
    # How far the background's own peaks rise over its floor: little for wind, far for hail.
    peaks = _running(maximum_filter1d, np.maximum(peak[:, ::2], peak[:, 1::2]) @ pooling(4), 4, 0)
    roughness = (_running(minimum_filter1d, peaks) - floor @ pooling(4)).clip(0.3, 3)
    floor, roughness = floor.repeat(2, axis=1), roughness.repeat(2, axis=1)

    contrast = np.maximum(mean - floor, np.float32(-0.35))
    excess = np.exp((mean + peak) / 2) - np.exp(floor + 0.6 * roughness.repeat(4, axis=2))
    excess = np.maximum(excess, 0)
    loudest = _running(maximum_filter1d, excess.max(axis=2), 3, 3)
    loudest += 2 * np.sqrt(np.exp(2 * floor).mean(axis=2))
    ripple = np.abs(np.diff(contrast, axis=2, prepend=contrast[..., :1]))
    # Each is scaled and shifted to lie roughly between −1 and 2.
    inputs = [
        1.5 * np.sqrt(contrast + np.float32(0.6)) - 1.5,  # the level over the background
        2 * np.sqrt(excess / loudest[..., None]),  # the sound's own spectrum
        0.25 * (floor - floor.mean(axis=2, keepdims=True)) @ pooling(2),  # shows steady sounds
        roughness - 0.8,
        2 * np.minimum(peak - mean, 2) @ pooling(4) - 0.5,  # how impulsive the step is
        2 * ripple @ pooling(4) - 0.4,  # how tonal it is
        *((levels - mean).clip(-2, 2) @ pooling(8)),  # each frame, to time the edges
    ]
    return Heard(np.concatenate(inputs, axis=2), floor)


def prominence(frames: np.ndarray, floor: np.ndarray) -> float:
    """In dB, how far an event's `frames` rise over the log `floor`. All bands count alike."""
    return 10 * math.log10(np.square(frames / np.exp(floor)).mean() + 1e-9)


@cache
def pooling(group: int) -> np.ndarray:
    """The matrix that averages each `group` of neighbouring bands."""
    return np.eye(BANDS // group, dtype=np.float32).repeat(group, axis=0) / group


def all_bands(spectrogram: np.ndarray) -> np.ndarray:
    """The `spectrogram` with zeros for the bands that its sample rate lacks."""
    return np.pad(spectrogram, ((0, 0), (0, BANDS - spectrogram.shape[1])))


def _running(
    extreme: Callable[..., np.ndarray], values: np.ndarray, past: int = _PAST, ahead: int = _AHEAD
) -> np.ndarray:
    size = past + 1 + ahead
    return extreme(values, size, axis=1, mode="nearest", origin=past - size // 2)
