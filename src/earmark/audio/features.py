"""Mel magnitude spectrograms that do not depend on the sample rate.

Frame i is centred on (i + ½) × hop seconds and stands for the time from i × hop to
(i + 1) × hop. Each centre is rounded to a sample on its own, so times do not drift.
Channels are averaged after the transform, where they cannot cancel.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.reading import Audio, measure, sample_blocks
from earmark.errors import InputError
from earmark.threads import parallel_map

PADDING = 1e-4  # Vuegen et al. fill gaps between events with uniform values below this
_USABLE = 0.46  # of the sample rate: above this, anti-aliasing filters shape the spectrum
_HIGHEST_ORDINARY_RATE = 48_000
_PREEMPHASIS_RATE = 44_100
_BATCH_SAMPLES = 350_000  # transformed at once: more would not stay in a core's cache


@dataclass(frozen=True)
class MelSettings:
    """Frequencies in Hz, times in seconds. The defaults are those of Vuegen et al."""

    bands: int = 40
    low: float = 300.0
    high: float = 18_000.0
    window: float = 0.025
    hop: float = 0.010
    preemphasis: float = 0.0
    corner: float = 700.0  # the mel scale is linear below this, and logarithmic above

    def for_rate(self, rate: int) -> MelSettings:
        """These settings with the band range that audio at `rate` can fill."""
        usable = _USABLE * rate
        high = usable if rate > _HIGHEST_ORDINARY_RATE else min(self.high, usable)
        return replace(self, high=high, low=min(self.low, high / 8))

    def edges(self) -> np.ndarray:
        """Band b rises from edge b, peaks at edge b + 1 and ends at edge b + 2."""
        shifted = np.geomspace(self.low + self.corner, self.high + self.corner, self.bands + 2)
        return shifted - self.corner

    def bands_at(self, rate: int) -> int:
        """How many of the bands, from the lowest, audio at `rate` holds."""
        return int(np.sum(self.edges()[2:] <= _USABLE * rate * (1 + 1e-9)))


@lru_cache(maxsize=32)
def _analysis(
    settings: MelSettings, rate: int, all_bands: bool = False
) -> tuple[np.ndarray, int, np.ndarray]:
    """The window, the FFT size and the bins × bands filters.

    The filters equal librosa's HTK ones up to scale; importing those takes over a second.
    """
    bands = settings.bands_at(rate)
    if bands == 0:
        raise InputError(f"audio at {rate} Hz holds nothing above {settings.low:g} Hz")
    bands = settings.bands if all_bands else bands
    edges = settings.edges()[: bands + 2]
    window = np.hamming(max(2, round(settings.window * rate)))
    # Two bins or more under the narrowest band, so that none is empty.
    size = max(len(window), math.ceil(2 * rate / (edges[2] - edges[0])))
    size = scipy.fft.next_fast_len(size, real=True)
    hertz = np.arange(edges[-1] * size // rate + 1) * (rate / size)
    filters = np.stack([np.interp(hertz, edges[b : b + 3], [0, 1, 0]) for b in range(bands)], 1)
    # Bins past half the rate count as empty, as they would be in the same audio upsampled.
    filters, hertz = (filters / filters.sum(axis=0))[: size // 2 + 1], hertz[: size // 2 + 1]
    # Pre-emphasis as the response that the filter has at 44.1 kHz, whatever the rate.
    phase = np.pi * np.minimum(2 * hertz / _PREEMPHASIS_RATE, 1)
    filters *= np.abs(1 - settings.preemphasis * np.exp(-1j * phase))[:, None]
    return (window / window.sum()).astype(np.float32), size, filters.astype(np.float32)


class Analyser:
    """The spectrogram of samples that arrive in blocks.

    Args:
        settings: The frames and the bands.
        rate: Of the samples, in Hz.
        all_bands: Whether to keep the bands that the rate fills in part, or not at all.
    """

    def __init__(self, settings: MelSettings, rate: int, all_bands: bool = False) -> None:
        self._window, self._size, self._filters = _analysis(settings, rate, all_bands)
        self._settings, self._rate, self._hop = settings, rate, settings.hop * rate
        self._held = np.zeros((1, len(self._window)), np.float32)  # channels × samples
        self._held_from, self._samples, self._done = -len(self._window), 0, 0

    def push(self, block: np.ndarray) -> np.ndarray:
        """The frames that this `block` of samples × channels completes."""
        self._samples += len(block)
        held = np.broadcast_to(self._held, (block.shape[1], self._held.shape[1]))
        self._held = np.concatenate([held, block.T], axis=1)
        return self._frames(math.floor((self._samples - len(self._window)) / self._hop))

    def flush(self) -> np.ndarray:
        """The last frames, which reach past the end of the audio."""
        self._held = np.pad(self._held, ((0, 0), (0, len(self._window) + math.ceil(self._hop))))
        return self._frames(frame_count(self._samples, self._rate, self._settings))

    def _frames(self, ready: int) -> np.ndarray:
        if ready <= self._done:
            return np.zeros((0, self._filters.shape[1]), np.float32)
        width, numbers = len(self._window), np.arange(self._done, ready + 1)
        starts = np.rint((numbers + 0.5) * self._hop - width / 2).astype(int) - self._held_from
        batches = math.ceil((ready - self._done) * len(self._held) * self._size / _BATCH_SAMPLES)
        parts = np.array_split(starts[:-1], min(batches, ready - self._done))
        frames = np.concatenate(list(parallel_map(self._transform, parts)))
        spent = min(starts[-1], self._held.shape[1])
        self._held = self._held[:, spent:]
        self._held_from += spent
        self._done = ready
        return frames

    def _transform(self, starts: np.ndarray) -> np.ndarray:
        frames = sliding_window_view(self._held, len(self._window), axis=1)[:, starts]
        frames *= self._window
        magnitudes = np.abs(scipy.fft.rfft(frames, self._size)[..., : len(self._filters)])
        return (magnitudes @ self._filters).mean(axis=0)


def frame_count(samples: int, rate: int, settings: MelSettings) -> int:
    """The frames in so many `samples` at this `rate`, under these `settings`; never 0 for sound."""
    return max(min(samples, 1), round(samples / (settings.hop * rate)))


def spectrogram_blocks(
    audio: Audio, settings: MelSettings, all_bands: bool = False
) -> Iterator[np.ndarray]:
    """Consecutive pieces of the spectrogram of `audio`, in constant memory. See `Analyser`."""
    analyser = Analyser(settings, measure(audio)[1], all_bands)
    yield from filter(len, map(analyser.push, sample_blocks(audio)))
    yield from filter(len, [analyser.flush()])


def spectrogram(audio: Audio, settings: MelSettings) -> np.ndarray:
    """Frames × bands. Audio at a low rate has only the bands that it can fill."""
    nothing = np.zeros((0, settings.bands_at(measure(audio)[1])), np.float32)
    return np.concatenate([nothing, *spectrogram_blocks(audio, settings)])


def unit_norm(spectrogram: np.ndarray) -> np.ndarray:
    """The spectrogram scaled to a Frobenius norm of one. Silence stays silence."""
    norm = np.linalg.norm(spectrogram.astype(np.float64))
    return (spectrogram / (norm or 1)).astype(np.float32)
