"""Made-up backgrounds, rooms and sounds of no class, as frames × bands of power."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from earmark.audio.features import MelSettings, spectrogram

Rng = np.random.Generator


def grain(features: MelSettings, rng: Rng) -> np.ndarray:
    """The logarithm of white noise in these features: how steady noise scatters in each band."""
    rate = math.ceil(features.high / 0.45)
    noise = rng.standard_normal(round(2000 * features.hop * rate), np.float32)
    frames = spectrogram((noise, rate), features)[5:-5]
    return np.log(frames / frames.mean(axis=0))


def curve(points: int, knots: int, rng: Rng) -> np.ndarray:
    """A random line with a deviation near one, and `knots` bends."""
    places = np.arange(points) * ((knots + 1) / points)
    return np.interp(places, np.arange(knots + 2), rng.normal(size=knots + 2)).astype(np.float32)


def noise(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    """Noise of any colour, which may hum, swell and howl as wind does, and patter as rain does."""
    bands = texture.shape[1]
    place = np.arange(bands, dtype=np.float32)
    colour = -rng.uniform(-0.5, 7) * (place / bands) ** rng.uniform(0.5, 2)
    colour += rng.uniform(0, 1) * curve(bands, 4, rng) + rng.uniform(0, 0.5) * curve(bands, 16, rng)
    if rng.random() < 0.45:
        for _ in range(rng.integers(1, 4)):
            detuning = (place - bands * rng.random() ** 2) / rng.uniform(1, 5)
            colour += rng.uniform(1, 4) / (1 + np.abs(detuning) ** rng.uniform(2, 5))
        glide = rng.uniform(0.3, 3.5) * curve(frames, int(frames / rng.uniform(70, 350)), rng)
        glide = uniform_filter1d(glide, 60)
        colour = np.interp(place + glide[:, None], place, colour).astype(np.float32)
    hums = np.float32(rng.random(bands) < 0.1 * (rng.random() < 0.25)) * rng.uniform(0.3, 2.5)
    levels = _scatter(frames, texture, rng) * (rng.uniform(0.85, 1.2) * np.exp(-hums))
    levels += colour + hums
    for bends in (0, 2, 10):
        swell = curve(frames, int(frames / 50 / 12 ** rng.random()), rng)
        spread = curve(bands, bends, rng) if bends else np.ones(bands, np.float32)
        levels += np.outer(0.6 * rng.random() ** 2 * swell, spread)
    power = np.exp(2 * levels)
    return power * (1 + _patter(frames, bands, rng)) if rng.random() < 0.45 else power


def stranger(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    """A gliding tone or a band of noise that swells, dies away or pulses."""
    bands, time = texture.shape[1], np.arange(frames, dtype=np.float32)[:, None] / frames
    glide, slope, pulse = rng.choice([0, 2, 8]), rng.choice([0, 0, -4, 3]), rng.choice([0, 0, 2])
    centre = rng.uniform(0, bands) + glide * curve(frames, 2, rng)[:, None]
    width = 10 ** rng.uniform(-0.2, 1.4)
    levels = -np.abs(np.arange(bands) - centre) / width + 0.5 * curve(bands, 8, rng)
    levels += min(1, width / 3) * _scatter(frames, texture, rng)
    levels += slope * time + 0.4 * curve(frames, 4, rng)[:, None]
    levels += pulse * np.sin(rng.uniform(2, 12) * 2 * np.pi * time)
    return np.exp(2 * np.maximum(levels - levels.max(), -12)).astype(np.float32)


def room(bands: int, shift: float, rng: Rng) -> np.ndarray:
    """Bands × bands: a change of pitch by about `shift`, and another room and microphone."""
    places = np.arange(bands) + shift * rng.normal() * (1 + 0.3 * curve(bands, 1, rng))
    warp = np.maximum(1 - np.abs(np.arange(bands)[:, None] - places.clip(0, bands - 1)), 0) ** 2
    colour = np.exp(0.7 * curve(bands, int(rng.integers(1, 8)), rng))
    return (warp / warp.sum(axis=0) * colour).astype(np.float32)


def _scatter(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    return texture[(rng.integers(len(texture)) + np.arange(frames)) % len(texture)]


def _patter(frames: int, bands: int, rng: Rng) -> np.ndarray:
    """Short impacts of widely differing strength, relative to the noise under them."""
    count = 1 + int(frames * 10 ** rng.uniform(-2, -0.3))
    shapes = np.stack([curve(bands, 6, rng) for _ in range(6)])
    tones = rng.uniform(0, 0.5) * shapes[0] + rng.normal(0, 0.25, (count, 5)) @ shapes[1:]
    tones += rng.uniform(-0.5, 2) * (np.arange(bands) / bands - 0.5)
    strength = rng.normal(rng.uniform(-0.7, 1.5), rng.uniform(0.4, 1.1), (count, 1))
    drops = np.zeros((frames, bands), np.float32)
    drops[rng.integers(frames, size=count)] = np.exp(2 * (tones + strength))
    decay = rng.uniform(0.02, 0.5)
    for lag in (1, 2, 4):
        drops[lag:] += decay**lag * drops[:-lag]
    drops[:-1] += 0.3 * drops[1:]
    return drops
