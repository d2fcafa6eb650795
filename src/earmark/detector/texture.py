"""Texture statistics: a second description of an event, for classes whose examples vary widely.

The log spectrogram is split by rate in time and scale in frequency (Chi, Ru and Shamma, 2005).
The statistics are of the kinds that make a sound texture recognisable (McDermott and Simoncelli,
2011): how strong and how sparse each channel is, how the channels vary together, and how their
strength changes. A covariance C enters as log(C + εI), in which distances are Euclidean (Arsigny et
al., 2007). None depends on the gain. The statistics are part of the model format.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.fft import dct, idct, irfft, rfft

from earmark.detector.front_end import BANDS

_FLOOR = 2e-3  # of the peak
# The widths of the smoothings whose differences are the channels, in frames and in bands.
_RATES, _SCALES = (0, 1, 2, 4, 8, 16, 32), (0, 1, 2.5, 6, 1e3)
_SLOW_RATES = (0, 2, 6, 18, 54)  # at which a channel's strength changes
_LAGS = [2, 4, 6, 9, 13, 19, 28, 42, 63, 95, 140, 210]  # frames; the starts of ranges of periods
_LONGEST_LAG = 300
_CHANNELS = (len(_RATES) - 1) * (len(_SCALES) - 1)
_PLACES = BANDS // 2  # every other band is enough, once magnitudes are taken

PARTS = [144, 72, 96, 406, 351, 48]  # the lengths of the statistics


def statistics(events: Sequence[np.ndarray]) -> np.ndarray:
    """Events × columns, for the spectrogram of each of the `events`."""
    return np.array([np.concatenate(_parts(event), axis=None) for event in events], np.float32)


def scaling(features: np.ndarray) -> np.ndarray:
    """2 × columns: the centre, and factors that put two `features` about 1 apart, parts alike."""
    deviations = features.std(axis=0) + 1e-3
    variances = np.add.reduceat(deviations, np.cumsum([0, *PARTS[:-1]])).repeat(PARTS)
    factors = (2 * len(PARTS) * deviations * variances) ** -0.5
    return np.stack([features.mean(axis=0), factors])


def _parts(event: np.ndarray) -> list[np.ndarray]:
    magnitudes = (event / (event.max() or 1)).astype(np.float32) + np.float32(1e-9)
    levels, frames = np.log(magnitudes + _FLOOR), len(event)
    weights = np.square(magnitudes).sum(axis=1) ** 0.25
    weights /= weights.sum()

    by_rate = _band_passed(levels, _RATES)  # frames × rates × bands
    channels = (by_rate.reshape(-1, BANDS) @ _scale_filters()).reshape(frames, -1)
    sizes = np.abs(channels)  # frames × (rates, scales and places)
    mean, power = weights @ sizes, weights @ np.square(sizes)
    sparseness = (np.sqrt(_pooled(power, 8)) + 0.005) / (_pooled(mean, 8) + 0.005)
    strengths = np.log(_pooled(sizes, _PLACES) + 0.01)  # frames × channels
    changes = np.abs(_band_passed(strengths, _SLOW_RATES)).reshape(frames, -1)

    # One row for each point of the spectrogram: its channels, its level and its frequency.
    points = np.empty((_CHANNELS + 2, frames, _PLACES), np.float32)
    points[:-2] = np.sqrt(sizes).reshape(frames, _CHANNELS, _PLACES).swapaxes(0, 1)
    points[-2], points[-1] = _pooled(levels, 2) / 4, np.linspace(-0.5, 0.5, _PLACES)
    return [
        np.log(_pooled(mean, 4) + 0.005),
        np.log(sparseness),
        np.log(weights @ changes + 0.01),
        _log_covariance(np.c_[strengths, _pooled(levels, 12)].T, weights, 3e-3),
        _log_covariance(points.reshape(len(points), -1), weights.repeat(_PLACES) / _PLACES, 1e-4),
        _periodicity(by_rate[:, 1:].sum(axis=1)),
    ]


def _pooled(values: np.ndarray, count: int) -> np.ndarray:
    """The means of each `count` neighbours along the last axis."""
    means = values.reshape(-1, count) @ np.full(count, 1 / count, np.float32)
    return means.reshape(*values.shape[:-1], -1)


def _band_passed(signals: np.ndarray, widths: Sequence[float]) -> np.ndarray:
    """Rows × filters × columns: the differences of Gaussian smoothings, with mirrored ends."""
    angles = np.pi * np.arange(len(signals)) / len(signals)
    smoothings = np.exp(-np.square(np.outer(angles, widths)) / 2)
    filters = -np.diff(smoothings).astype(np.float32)
    return idct(filters[:, :, None] * dct(signals, axis=0)[:, None], axis=0)


@cache
def _scale_filters() -> np.ndarray:
    """Bands × (scales and places). The widest scale keeps the mean over the bands."""
    filters = _band_passed(np.eye(BANDS, dtype=np.float32), _SCALES)
    filters[:, -1] += 1 / BANDS
    return filters[..., ::2].reshape(BANDS, -1)


def _log_covariance(variables: np.ndarray, weights: np.ndarray, least: float) -> np.ndarray:
    """The upper triangle of log(C + `least` I), with the matrix's norm."""
    centred = (variables - (variables @ weights)[:, None]) * np.sqrt(weights)
    values, vectors = np.linalg.eigh(centred @ centred.T)
    logarithm = vectors * np.log(values.clip(0) + least) @ vectors.T
    rows, columns = np.triu_indices(len(values))
    return logarithm[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def _periodicity(levels: np.ndarray) -> np.ndarray:
    """The extremes of the autocorrelation in each range of lags, for fine and coarse spectra."""
    size = 1 << (len(levels) + _LONGEST_LAG).bit_length()
    power = np.square(np.abs(rfft(dct(levels, norm="ortho"), size, axis=0)))
    correlation = irfft(np.add.reduceat(power, [0, 6], axis=1), axis=0)[:_LONGEST_LAG]
    correlation /= correlation[0] + 1e-4
    return np.stack([extreme.reduceat(correlation, _LAGS) for extreme in (np.maximum, np.minimum)])
