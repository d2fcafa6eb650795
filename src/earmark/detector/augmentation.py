"""Augmentation: made-up backgrounds, rooms and decoys, as frames × bands of power.

The numbers here are the ranges of random draws. Levels are in nepers and pitches in bands.
"""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from earmark.audio.features import MelSettings, spectrogram

Rng = np.random.Generator


def white_noise(features: MelSettings, rng: Rng) -> np.ndarray:
    """The log of white noise in these `features`: how steady noise scatters in each band."""
    rate = math.ceil(features.high / 0.45)
    noise = rng.standard_normal(round(2000 * features.hop * rate), np.float32)
    frames = spectrogram((noise, rate), features)[5:-5]
    return np.log(frames / frames.mean(axis=0))


def curve(points: int, knots: int, rng: Rng) -> np.ndarray:
    """A random line of so many `points`, with a deviation near one, and `knots` bends."""
    places = np.arange(points) * ((knots + 1) / points)
    return np.interp(places, np.arange(knots + 2), rng.normal(size=knots + 2)).astype(np.float32)


def noise(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    """Noise of any colour, which may hum, swell and howl as wind does, and patter as rain does.

    Args:
        frames: Its length.
        texture: From `white_noise`.
        rng: Draws it.
    """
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


def decoy(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    """A sound of no class. The arguments are those of `noise`."""
    return (_burst if rng.random() < 0.4 else _call)(frames, texture, rng).astype(np.float32)


def distorted(event: np.ndarray, rng: Rng) -> np.ndarray:
    """A decoy with the texture of a real `event`: far off in pitch, and mostly backwards."""
    bands = event.shape[1]
    return np.roll(event[:: rng.choice([1, -1, -1])], rng.integers(bands // 8, bands * 7 // 8), 1)


def in_noise(event: np.ndarray, background: np.ndarray, decibels: float) -> np.ndarray:
    """The magnitudes of an `event`, scaled to a peak of one, `decibels` over the `background`."""
    power = np.square(event / (event.max() or 1))
    background = background[: len(event)] * event.any(axis=0)
    gain = power.mean() / (background.mean() or 1) * 10 ** (-decibels / 10)
    return np.sqrt(power + np.float32(gain) * background)


def room(bands: int, shift: float, rng: Rng) -> np.ndarray:
    """`bands` × `bands`: a change of pitch by about `shift`, and another room and microphone."""
    places = np.arange(bands) + shift * rng.normal() * (1 + 0.3 * curve(bands, 1, rng))
    warp = np.maximum(1 - np.abs(np.arange(bands)[:, None] - places.clip(0, bands - 1)), 0) ** 2
    colour = np.exp(0.7 * curve(bands, int(rng.integers(1, 8)), rng))
    return (warp / warp.sum(axis=0) * colour).astype(np.float32)


def reverberant(power: np.ndarray, decay: float, wet: float) -> np.ndarray:
    """`power` with `wet` times as much in a tail that falls by a neper every `decay` frames."""
    tail, kept = power.copy(), np.float32(np.exp(-1 / decay))
    for lag in 2 ** np.arange(6):
        tail[lag:] += kept ** int(lag) * tail[:-lag]
    power[1:] += np.float32((1 - kept) * wet) * tail[:-1]
    return power


def _call(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    """A whistle that may glide and trill, with or without harmonics, as animals and voices make."""
    place = np.arange(texture.shape[1], dtype=np.float32)
    time = (np.arange(frames, dtype=np.float32)[:, None] + 0.5) / frames
    glide = rng.choice([0.5, 2, 5]) * curve(frames, int(rng.integers(5)), rng)[:, None]
    pitch = rng.uniform(2, len(place) - 2) + glide
    if rng.random() < 0.3:
        pitch += rng.normal(0, 5) * (time * rng.uniform(1, 8) % 1 - 0.5)
    width, power = rng.uniform(0.5, 2.5), 0.0
    for harmonic in range(1, 2 if rng.random() < 0.5 else int(rng.integers(3, 9))):
        # The mel scale is linear below about band 16, and logarithmic above.
        centre = 16 * np.log1p(harmonic * np.expm1(np.maximum(pitch, 0.5) / 16))
        level = rng.normal(-0.6 * harmonic, 1.5) if harmonic > 1 else 0
        power = power + np.exp(level - np.minimum(((place - centre) / width) ** 2, 16))
    envelope = np.exp(curve(frames, 4, rng)[:, None]) * np.sin(np.pi * time) ** rng.uniform(0.3, 3)
    return power * envelope * np.exp(0.4 * _scatter(frames, texture, rng))


def _burst(frames: int, texture: np.ndarray, rng: Rng) -> np.ndarray:
    """A band of noise or a tone that swells, dies away or pulses."""
    bands, time = texture.shape[1], np.arange(frames, dtype=np.float32)[:, None] / frames
    glide, slope, pulse = rng.choice([0, 2, 8]), rng.choice([0, 0, -4, 3]), rng.choice([0, 0, 2])
    centre = rng.uniform(0, bands) + glide * curve(frames, 2, rng)[:, None]
    width = 10 ** rng.uniform(-0.2, 1.4)
    levels = -np.abs(np.arange(bands) - centre) / width + 0.5 * curve(bands, 8, rng)
    levels += min(1, width / 3) * _scatter(frames, texture, rng)
    levels += slope * time + 0.4 * curve(frames, 4, rng)[:, None]
    levels += pulse * np.sin(rng.uniform(2, 12) * 2 * np.pi * time)
    return np.exp(2 * np.maximum(levels - levels.max(), -12))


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
