"""Event features: a vector for each event that depends neither on its gain nor on its start.

It has four views: the timbre, the timbre's course over the event, the texture (how the spectrogram
is modulated in time and frequency, after Chi, Ru and Shamma, 2005) and the envelope. Means over
time are weighted by the root of the envelope. The features are part of the model format.

Events of equal length are described together, as events × frames × bands.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.fft import dct, irfft, next_fast_len, rfft

from earmark.detector.front_end import BANDS

_FLOOR = 2e-3  # of the peak; quieter detail is noise in one recording and absent in the next
_CEPSTRA = 13
_RATES = np.array([0, 1, 2, 4, 8, 16])  # widths of the smoothing in time, in frames
_SCALES = [0, 1, 3, 7, 14, 26]  # groups of cepstral coefficients
_RHYTHMS = np.array([1, 2, 3, 4.5, 6.5, 9, 13, 20, 32, 50]) / 100  # cycles a frame
_MARGIN = 48  # frames, for the widest smoothing
_FRAMES_AT_ONCE = 2048  # a batch stays in the processor's cache
_COSINES = dct(np.eye(BANDS, dtype=np.float32), norm="ortho")
_NEAR = np.abs(np.subtract.outer(range(BANDS), range(BANDS))) <= 2
_SMOOTHING = (_NEAR / _NEAR.sum(axis=0)).astype(np.float32)

# Each part's length, its view, and its weight within the view.
_PARTS = [(12, 0, 1), (48, 0, 1), (60, 1, 1), (13, 1, 1), (36, 2, 2), (12, 2, 1), (12, 2, 1)]
_PARTS += [(8, 2, 1), (15, 2, 1), (9, 3, 1), (9, 3, 1)]
COLUMNS = sum(size for size, _, _ in _PARTS)
# Weights of the four views that cross-validation chooses from. The first is the default.
Emphasis = tuple[float, float, float, float]
EMPHASES: list[Emphasis] = [(1, 1, 3, 1), (3, 1, 1.5, 0.5), (1, 3, 1.5, 0.5), (5, 0.4, 0.4, 0.2)]
_ENCODER = 4  # the weight of an encoder's view


def describe(
    events: Sequence[np.ndarray], embedded: Sequence[np.ndarray] | None = None
) -> np.ndarray:
    """Events × columns: the parts in `_PARTS`, then an encoder's mean output.

    Args:
        events: The spectrogram of each.
        embedded: For each event, an encoder's output in each of its frames.
    """
    extra = embedded[0].shape[1] if embedded else 0
    features = np.zeros((len(events), COLUMNS + extra), np.float32)
    lengths = np.array([len(event) for event in events], int)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(
            alike, min(len(alike), 1 + len(alike) * length // _FRAMES_AT_ONCE)
        ):
            own = batch.tolist()
            features[own, :COLUMNS], weights = _described(np.stack([events[i] for i in own]))
            if embedded:
                features[own, COLUMNS:] = _mean(np.stack([embedded[i] for i in own]), weights)
    return features


def scaling(features: np.ndarray, emphasis: Emphasis = EMPHASES[0]) -> np.ndarray:
    """2 × columns: the centre and the factors that put two random `features` about 1 apart.

    Each view then has the share of the squared distance that `emphasis` gives it.
    """
    extra = features.shape[1] - COLUMNS
    parts, shares = [*_PARTS, (extra, 4, 1)], np.array([*emphasis, _ENCODER * bool(extra)], float)
    shares /= shares.sum() * np.bincount(*np.transpose(parts)[1:])
    deviations = features.std(axis=0) + 1e-3
    # Dividing by the deviation would magnify columns that barely vary; its root does so less.
    factors, at = deviations**-0.5, 0
    for size, view, weight in parts:
        variance = deviations[at : at + size].sum() or 1
        factors[at : at + size] *= np.sqrt(shares[view] * weight / variance / 2)
        at += size
    return np.stack([features.mean(axis=0), factors])


def scaled(features: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The `features` under a `scale` from `scaling`."""
    return (features - scale[0]) * scale[1]


def _described(events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features, and the weight of each frame in them."""
    peaks = events.max(axis=(1, 2), keepdims=True)
    magnitudes = events / np.where(peaks > 0, peaks, 1) + np.float32(1e-9)
    levels, power = np.log(magnitudes + _FLOOR), np.square(magnitudes)
    envelope = np.sqrt(power.sum(axis=2))
    envelope /= envelope.max(axis=1, keepdims=True)
    weights = np.sqrt(envelope) / np.sqrt(envelope).sum(axis=1, keepdims=True)
    cepstra = levels @ _COSINES
    timbre = _mean(cepstra[..., :_CEPSTRA], weights)
    varying = cepstra[..., :_CEPSTRA] - timbre[:, None]
    spectrum = power.mean(axis=1)
    progress = np.cumsum(weights, axis=1) - weights / 2
    course = weights[:, None] * np.cos(np.pi * np.arange(1, 6)[:, None] * progress[:, None])
    parts = [
        timbre[:, 1:],
        (spectrum / spectrum.mean(axis=1, keepdims=True)) ** 0.15,
        course @ varying[..., :-1],
        np.log(np.sqrt(_mean(varying**2, weights)) + 0.05),
        _modulation(cepstra, weights),
        *_flux(levels, weights),
        *_ripple(levels, weights),
        _temporal_shape(envelope, weights),
        _rhythm(envelope),
    ]
    return np.concatenate([part.reshape(len(events), -1) for part in parts], axis=1), weights


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (weights[:, None] @ values)[..., 0, :]


def _modulation(cepstra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The energy at each rate in time and scale in frequency."""
    events, frames, _ = cepstra.shape
    size = next_fast_len(frames + 2 * _MARGIN, real=True)
    smooth = np.exp(-2 * np.square(np.pi * np.outer(_RATES, np.arange(size // 2 + 1) / size)))
    filters = -np.diff(smooth, axis=0, append=0).astype(np.float32)[:, None, :, None]

    def filtered(signals: np.ndarray) -> np.ndarray:
        held = signals[:, np.clip(np.arange(size) - _MARGIN, 0, frames - 1)]
        return irfft(filters * rfft(held, axis=1), size, axis=2)[:, :, _MARGIN:][:, :, :frames]

    # For many short events, it is quicker to filter the identity once and multiply by that.
    many = frames < events * BANDS // 2
    passed = filtered(np.eye(frames, dtype="f4")[None]) @ cepstra if many else filtered(cepstra)
    energy = _mean(np.square(passed), weights).swapaxes(0, 1)
    return np.log(np.sqrt(np.add.reduceat(energy, _SCALES, axis=2)) + 0.02)


def _flux(levels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How sharply four parts of the spectrum change, and whether they rise faster than fall."""
    events, frames, _ = levels.shape
    around = np.full((events, frames + 16, BANDS), np.log(_FLOOR), np.float32)
    around[:, 8:-8] = levels
    changes = [
        _mean(np.maximum(levels - around[:, 8 + lag : 8 + lag + frames], 0), weights)
        for lag in (-1, -3, -8, 1, 3, 8)
    ]
    rise, fall = np.stack(changes, 1).reshape(events, 2, 3, 4, -1).mean(axis=4).swapaxes(0, 1)
    return np.log(rise + fall + 0.02), (rise - fall) / (rise + fall + 0.02)


def _ripple(levels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How deep the spectrum's fine structure is, and how long it lasts."""
    events, frames, _ = levels.shape
    fine = levels - levels @ _SMOOTHING
    later = np.concatenate([fine, np.zeros((events, 16, BANDS), np.float32)], axis=1)
    products = [_mean(fine * later[:, lag : lag + frames], weights) for lag in (0, 1, 2, 4, 8, 16)]
    kept = np.stack(products, 1).reshape(events, 6, 3, -1).mean(axis=3)
    depth = _mean(np.abs(fine), weights).reshape(events, 8, -1).mean(axis=2)
    return np.log(depth + 0.02), kept[:, 1:] / (kept[:, :1] + 1e-3)


def _temporal_shape(envelope: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Durations at several depths, how full they are, and their skew."""
    time, energy = np.arange(envelope.shape[1]), np.square(envelope)
    area, total = envelope.sum(axis=1), energy.sum(axis=1)
    centre, peak = weights @ time, energy @ time / total
    from_centre = time - centre[:, None]
    spread = np.sqrt(np.vecdot(weights, from_centre**2)) + 1
    width = np.sqrt(np.vecdot(energy, (time - peak[:, None]) ** 2) / total) + 1
    sizes = [spread, width, area, total, (envelope > 0.1).sum(axis=1), area / spread, total / width]
    skew = np.cbrt(np.vecdot(weights, from_centre**3)) / spread
    return np.stack([*np.log(sizes), (peak - centre) / spread, skew], axis=1)


def _rhythm(envelope: np.ndarray) -> np.ndarray:
    """The envelope's power in the bands between `_RHYTHMS`."""
    size = max(1024, envelope.shape[1])
    power = np.square(np.abs(rfft(np.sqrt(envelope), size)))
    sums = [power[:, a:b].sum(axis=1) for a, b in pairwise((_RHYTHMS * size).astype(int))]
    return np.log(np.stack(sums, axis=1) / power[:, :1] * 1024 / size + 1e-5)
