"""What every family provides, and the preparation of samples that they share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq

from earmark.audio.reading import sounding
from earmark.errors import InputError

_ROLL_OFF = 0.05  # the share of its frequency over which an edge of the filter closes
_PEAK = 0.25  # as Perch was trained with; the other families hardly depend on it

Band = tuple[float, float]  # in Hz


@dataclass(frozen=True, eq=False)
class Encoder:
    rate: int  # in Hz, of the samples that `forward` takes
    window: int  # the most samples that it takes at once
    forward: Callable[[np.ndarray], np.ndarray]  # from one channel of float32 to a vector
    # The runtimes bring their own threads, and not all of them can be entered twice.
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    @property
    def seconds(self) -> float:
        """The length of the window."""
        return self.window / self.rate

    def embed(self, samples: np.ndarray, rate: int, band: Band = (0, np.inf)) -> np.ndarray:
        """A vector of unit length that depends neither on the gain nor on the rate.

        Args:
            samples: Samples × channels. Of more than a window, the start is taken.
            rate: Of the samples, in Hz.
            band: The frequencies to keep.
        """
        channel = np.zeros(1, np.float32)
        if samples.any():
            # A mean of the channels would cancel where they are out of phase.
            channel = samples[:, samples.var(axis=0).argmax()]
            channel = channel[sounding(channel)]  # digital silence at the ends is a file's padding
        waveform = _resampled(channel, rate, self.rate, band)[: self.window]
        waveform *= _PEAK / (np.abs(waveform).max() or 1)
        with self._lock:
            vector = np.asarray(self.forward(waveform), np.float32)
        if not np.isfinite(vector).all():
            raise InputError("the encoder gives values that are not numbers")
        return vector / (np.linalg.norm(vector) or 1)


def _resampled(samples: np.ndarray, rate: int, wanted: int, band: Band) -> np.ndarray:
    """By the Fourier method, which takes any ratio of rates. The mean is removed."""
    hertz, top = rfftfreq(len(samples), 1 / rate), min(band[1], rate / 2, wanted / 2)
    gains = (np.minimum(1 - hertz / top, hertz / max(band[0], 1e-6) - 1) / _ROLL_OFF).clip(0, 1)
    length = max(2, round(len(samples) * wanted / rate))
    return irfft(rfft(samples) * gains.astype(np.float32), length).astype(np.float32)
