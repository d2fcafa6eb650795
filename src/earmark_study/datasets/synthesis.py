"""Building blocks for generated sounds. Times are in seconds, frequencies in Hz."""

import numpy as np
import scipy.fft

RATE = 48_000


def coloured(samples: np.ndarray, hertz: np.ndarray, decibels: np.ndarray) -> np.ndarray:
    """`samples` at unit RMS, with gains of `decibels` at `hertz`, interpolated on a log scale."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    bins = np.log(np.maximum(scipy.fft.rfftfreq(size, 1 / RATE), 1))
    gains = 10 ** (np.interp(bins, np.log(hertz), decibels) / 20)
    filtered = scipy.fft.irfft(scipy.fft.rfft(samples, size) * gains, size)[: len(samples)]
    return filtered / filtered.std()


def strikes(length: int, starts: np.ndarray, levels: np.ndarray, decay: float) -> np.ndarray:
    """An envelope of `length` samples that jumps by `levels` at `starts`, and fades in `decay`."""
    envelope = np.zeros(length)
    tail = np.exp(-np.arange(int(8 * decay * RATE)) / (decay * RATE))
    for start, level in zip((starts * RATE).astype(int), levels, strict=True):
        reached = envelope[start : start + len(tail)]
        reached += level * tail[: len(reached)]
    return envelope


def wander(length: int, knots: int, depth: float, rng: np.random.Generator) -> np.ndarray:
    """A gain for `length` samples through `knots` values from `rng`, deviating by `depth` dB."""
    decibels = np.interp(np.linspace(0, knots - 1, length), range(knots), rng.normal(size=knots))
    return 10 ** (depth * decibels / 20)
