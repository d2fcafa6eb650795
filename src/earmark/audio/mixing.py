"""Mixing waveforms. A level in dB is a clip's RMS over the noise's."""

import numpy as np


def rms(samples: np.ndarray) -> float:
    """The root mean square, or 0 for no samples.

    Args:
        samples: A waveform.
    """
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if len(samples) else 0.0


def gain_for(clip: np.ndarray, noise: np.ndarray, snr: float) -> float:
    """The factor that puts `clip` at `snr` dB over `noise`.

    Args:
        clip: The waveform to scale.
        noise: The waveform to compare it with.
        snr: In dB.
    """
    return 10 ** (snr / 20) * rms(noise) / (rms(clip) or 1)


def excerpt(noise: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """A random stretch of `noise`, looped if it is too short.

    Args:
        noise: A waveform.
        length: In samples.
        rng: Draws the start.
    """
    start = rng.integers(len(noise) - length + 1 if len(noise) >= length else len(noise))
    return noise[(start + np.arange(length)) % len(noise)]


def add_noise(clip: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    """`clip` with `noise` below it.

    Args:
        clip: A waveform, which keeps its level.
        noise: A waveform of the same length.
        snr: In dB.
    """
    return clip + noise * np.float32(gain_for(noise, clip, -snr))
