"""What the read-out hears: a spectrogram set against its own background, at any gain."""

from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from earmark.detector.cutting import DEPTH, joined

FRAMES = 4  # to a step of the read-out
_OPENING = 37  # pairs of steps: 3 s at the usual hop
_GROUP = 4  # bands that are pooled for the coarse inputs


def hear(spectrogram: np.ndarray) -> np.ndarray:
    """Steps × inputs. The background is followed at every second step."""
    frames, bands = spectrogram.shape
    if frames % (2 * FRAMES):
        spectrogram = np.pad(spectrogram, ((0, -frames % (2 * FRAMES)), (0, 0)), "edge")
    blocks = spectrogram.reshape(-1, 2 * FRAMES * bands)
    least = DEPTH * maximum_filter1d(blocks.max(axis=1), 64)[:, None] + np.float32(1e-15)
    # The frames of a step come first, so that reducing over them is fast.
    levels = np.log(blocks + least).reshape(-1, FRAMES, bands).transpose(1, 0, 2).copy()
    mean, peak = levels.mean(axis=0), levels.max(axis=0)
    detail = np.concatenate((levels - mean).clip(-2, 2) @ _pooling(bands, 2 * _GROUP), axis=1)

    # An opening follows swells of the background, and passes under anything shorter than itself.
    floor = uniform_filter1d((mean[::2] + mean[1::2]) / 2, 2, axis=0)
    floor = maximum_filter1d(minimum_filter1d(floor, _OPENING, axis=0), _OPENING, axis=0)
    floor = uniform_filter1d(floor, 5, axis=0)
    # How far the background's own peaks rise over its floor: little for wind, far for hail.
    reach = maximum_filter1d(np.maximum(peak[::2], peak[1::2]) - floor, 5, axis=0)
    parts = np.array_split(reach, max(1, round(len(reach) / 120)))
    usual = np.stack([np.sort(part, axis=0)[len(part) // 5] for part in parts]).clip(0.3, 3)
    reach = joined(usual, (np.arange(len(mean)) + 0.5) / len(mean))
    floor = floor.repeat(2, axis=0)

    over = np.maximum(mean - floor, np.float32(-0.35))
    excess = np.maximum(np.exp((mean + peak) / 2) - np.exp(floor + 0.6 * reach), 0)
    loudest = maximum_filter1d(excess.max(axis=1), 7) + 2 * np.sqrt(np.exp(2 * floor).mean(axis=1))
    ripple = np.abs(np.diff(over, axis=1, prepend=over[:, :1]))
    pool = _pooling(bands, _GROUP)
    inputs = [
        1.5 * np.sqrt(over + np.float32(0.6)) - 1.5,
        2 * np.sqrt(excess / loudest[:, None]),
        0.25 * (floor - floor.mean(axis=1, keepdims=True)),
        reach @ pool - 0.8,
        2 * np.minimum(peak - mean, 2) @ pool - 0.5,
        2 * ripple @ pool - 0.4,
        detail,
    ]
    return np.concatenate(inputs, axis=1)


@cache
def _pooling(bands: int, group: int) -> np.ndarray:
    return np.eye(bands // group, dtype=np.float32).repeat(group, axis=0) / group
