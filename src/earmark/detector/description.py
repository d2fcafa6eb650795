"""Describing one event by a vector that does not depend on its gain or on where it starts.

The vector has four views: the timbre, its course over the event, the texture (how the
spectrogram is modulated in time and frequency), and the envelope. Loud frames count for more.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.fft import dct, irfft, next_fast_len, rfft

from earmark.detector.tracks import EMBEDDING_FRAMES

_FLOOR = 2e-3  # of the peak; quieter detail is noise in one recording and absent in the next
_CEPSTRA = 13
_RATES = np.array([0, 1, 2, 4, 8, 16])  # widths of the smoothing in time, in frames
_SCALES = [0, 1, 3, 7, 14, 26]  # groups of cepstral coefficients
_RHYTHMS = np.array([1, 2, 3, 4.5, 6.5, 9, 13, 20, 32, 50]) / 100  # cycles a frame
_MARGIN = 48

# Each part's length, its view, and its weight within the view.
_PARTS = [(12, 0, 1), (48, 0, 1), (60, 1, 1), (13, 1, 1), (36, 2, 2), (12, 2, 1), (12, 2, 1)]
_PARTS += [(8, 2, 1), (15, 2, 1), (9, 3, 1), (9, 3, 1)]
# Weights of the views that cross-validation chooses from. The first is the default.
EMPHASES: list[tuple[float, ...]]
EMPHASES = [(1, 1, 3, 1), (3, 1, 1.5, 0.5), (1, 3, 1.5, 0.5), (5, 0.4, 0.4, 0.2)]
_ENCODER = 4  # the weight of an encoder's view


def describe(spectrogram: np.ndarray, embedded: np.ndarray, start: int) -> np.ndarray:
    """The parts in `_PARTS` for frames × 48 bands, then an encoder's mean output for them.

    `embedded` is for the whole recording, in which the event begins at frame `start`.
    """
    magnitudes = spectrogram / (spectrogram.max() or 1) + np.float32(1e-9)
    levels = np.log(magnitudes + _FLOOR)
    envelope = np.sqrt(np.square(magnitudes).sum(axis=1))
    envelope /= envelope.max()
    weights = np.sqrt(envelope) / np.sqrt(envelope).sum()
    cepstra = levels @ _cosines(levels.shape[1])
    mean = weights @ cepstra[:, :_CEPSTRA]
    varying = cepstra[:, :_CEPSTRA] - mean
    power = np.square(magnitudes).mean(axis=0)
    progress = np.cumsum(weights) - weights / 2
    parts = [
        mean[1:],
        (power / power.mean()) ** 0.15,
        (weights * np.cos(np.pi * np.outer(np.arange(1, 6), progress))) @ varying[:, :-1],
        np.log(np.sqrt(weights @ varying**2) + 0.05),
        _modulation(cepstra, weights),
        *_flux(levels, weights),
        *_ripple(levels, weights),
        _outline(envelope, weights),
        _rhythm(envelope),
        weights @ embedded[(start + np.arange(len(weights))) // EMBEDDING_FRAMES],
    ]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


@cache
def _cosines(bands: int) -> np.ndarray:
    return dct(np.eye(bands, dtype=np.float32), norm="ortho")


def _modulation(cepstra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The energy at each rate in time and scale in frequency."""
    frames = len(cepstra)
    size = next_fast_len(frames + 2 * _MARGIN, real=True)
    held = cepstra[np.clip(np.arange(size) - _MARGIN, 0, frames - 1)]
    smooth = np.exp(-2 * np.square(np.pi * np.outer(_RATES, np.arange(size // 2 + 1) / size)))
    filters = -np.diff(smooth, axis=0, append=0).astype(np.float32)
    passed = irfft(filters[..., None] * rfft(held, axis=0), size, axis=1)
    energy = weights @ np.square(passed[:, _MARGIN : _MARGIN + frames])
    return np.log(np.sqrt(np.add.reduceat(energy, _SCALES, axis=1)) + 0.02)


def _flux(levels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How sharply four parts of the spectrum change, and whether they rise faster than fall."""
    frames = len(levels)
    around = np.full((frames + 16, levels.shape[1]), np.log(_FLOOR), np.float32)
    around[8:-8] = levels
    changes = [
        weights @ np.maximum(levels - around[8 + lag : 8 + lag + frames], 0)
        for lag in (-1, -3, -8, 1, 3, 8)
    ]
    rise, fall = np.reshape(changes, (2, 3, 4, -1)).mean(axis=3)
    return np.log(rise + fall + 0.02), (rise - fall) / (rise + fall + 0.02)


def _ripple(levels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How deep the spectrum's fine structure is, and how long it lasts."""
    bands = np.arange(levels.shape[1])
    near = np.abs(bands[:, None] - bands) <= 2
    fine = levels - levels @ (near / near.sum(axis=0)).astype(np.float32)
    later = np.concatenate([fine, np.zeros((16, len(bands)), np.float32)])
    products = [weights @ (fine * later[lag : lag + len(fine)]) for lag in (0, 1, 2, 4, 8, 16)]
    kept = np.reshape(products, (6, 3, -1)).mean(axis=2)
    depth = (weights @ np.abs(fine)).reshape(8, -1).mean(axis=1)
    return np.log(depth + 0.02), kept[1:] / (kept[0] + 1e-3)


def _outline(envelope: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Durations at several depths, how full they are, and their skew."""
    time, energy = np.arange(len(envelope)), np.square(envelope)
    centre, peak = weights @ time, energy @ time / energy.sum()
    spread = np.sqrt(weights @ (time - centre) ** 2) + 1
    width = np.sqrt(energy @ (time - peak) ** 2 / energy.sum()) + 1
    sizes = [spread, width, envelope.sum(), energy.sum(), np.sum(envelope > 0.1)]
    sizes += [envelope.sum() / spread, energy.sum() / width]
    skew = np.cbrt(weights @ ((time - centre) / spread) ** 3)
    return np.array([*np.log(sizes), (peak - centre) / spread, skew])


def _rhythm(envelope: np.ndarray) -> np.ndarray:
    size = max(1024, len(envelope))
    power = np.square(np.abs(rfft(np.sqrt(envelope), size)))
    sums = [power[a:b].sum() for a, b in pairwise((_RHYTHMS * size).astype(int))]
    return np.log(np.array(sums) / power[0] * 1024 / size + 1e-5)


def scaling(descriptions: np.ndarray, emphasis: tuple[float, ...]) -> np.ndarray:
    """The centre and the factors that put two random descriptions about 1 apart.

    Columns past the four views are an encoder's.
    """
    extra = descriptions.shape[1] - sum(size for size, _, _ in _PARTS)
    parts, shares = [*_PARTS, (extra, 4, 1)], np.array([*emphasis, _ENCODER * bool(extra)], float)
    shares /= shares.sum() * np.bincount(*np.transpose(parts)[1:])
    deviations = descriptions.std(axis=0) + 1e-3
    # Halfway to unit variance, so that columns that barely vary stay small.
    factors, at = deviations**-0.5, 0
    for size, view, weight in parts:
        variance = deviations[at : at + size].sum() or 1
        factors[at : at + size] *= np.sqrt(shares[view] * weight / variance / 2)
        at += size
    return np.stack([descriptions.mean(axis=0), factors])


def distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared, between the rows of two arrays."""
    result = some @ (-2 * others.T)
    result += np.square(some).sum(axis=1)[:, None]
    result += np.square(others).sum(axis=1)
    return np.maximum(result, 0, out=result)
