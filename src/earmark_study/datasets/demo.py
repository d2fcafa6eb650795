"""A synthetic corpus of NAR's shape: 20 classes, 410 clips, mono, 48 kHz, 16 bit.

Five families of four classes each. Within a class, clips differ in pitch, length, rhythm and
room by enough that neighbours in a family get confused.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from earmark_study.datasets.dataset import Dataset, Source
from earmark_study.datasets.synthesis import RATE, coloured, strikes, wander

Rng = np.random.Generator
_BANDS = np.geomspace(200, 20_000, 12)
_REGISTERS = {"bass": 1.0, "low": 1.45, "mid": 2.1, "high": 3.05}


def _resonant(length: int, peak: float, octaves: float, rng: Rng) -> np.ndarray:
    """Noise that is 30 dB down `octaves` from its peak."""
    hertz = peak * 2.0 ** np.array([-octaves, 0, octaves])
    return coloured(rng.normal(size=length), hertz, np.array([-30, 0, -30]))


def _beep(time: np.ndarray, pitch: float, rng: Rng) -> np.ndarray:
    phase = 2 * np.pi * 700 * pitch * time
    tone = sum(rng.uniform(0.3, 1) / n * np.sin(n * phase) for n in (1, 2, 3))
    return tone * np.clip(8 * np.sin(2 * np.pi * rng.uniform(4, 7) * time), 0, 1)


def _knock(time: np.ndarray, pitch: float, rng: Rng) -> np.ndarray:
    starts = np.arange(rng.integers(1, 4)) * rng.uniform(0.07, 0.12)
    envelope = strikes(len(time), starts, rng.uniform(0.5, 1, len(starts)), 0.02)
    return envelope * _resonant(len(time), 450 * pitch, 1.6, rng)


def _chime(time: np.ndarray, pitch: float, rng: Rng) -> np.ndarray:
    modes = np.array([1, 1.59, 2.14, 2.92])[:, None]
    rings = np.sin(2 * np.pi * 1300 * pitch * modes * time) * np.exp(-time * modes / time[-1] * 3)
    return rng.uniform(0.2, 1, len(modes)) @ rings


def _rattle(time: np.ndarray, pitch: float, rng: Rng) -> np.ndarray:
    starts = np.arange(0, time[-1], rng.uniform(0.025, 0.05))
    envelope = strikes(len(time), starts, rng.uniform(0.3, 1, len(starts)), 0.006)
    return envelope * _resonant(len(time), 1500 * pitch, 1.4, rng)


def _hiss(time: np.ndarray, pitch: float, rng: Rng) -> np.ndarray:
    envelope = np.sqrt(np.abs(np.sin(np.pi * time / time[-1]))) * wander(len(time), 6, 3, rng)
    return envelope * _resonant(len(time), 1900 * pitch, 2.2, rng)


# Each family's sound and its usual length in seconds.
_FAMILIES: dict[str, tuple[Callable[[np.ndarray, float, Rng], np.ndarray], float]] = {
    "beep": (_beep, 0.45),
    "knock": (_knock, 0.28),
    "chime": (_chime, 0.35),
    "rattle": (_rattle, 0.4),
    "hiss": (_hiss, 0.8),
}


def _clip(family: str, pitch: float, rng: Rng) -> np.ndarray:
    sound, seconds = _FAMILIES[family]
    time = np.arange(int(seconds * rng.lognormal(0, 0.2) * RATE)) / RATE
    dry = np.pad(sound(time, pitch * rng.lognormal(0, 0.08), rng), rng.integers(500, 2000, 2))
    in_room = coloured(dry, _BANDS, rng.normal(0, 3, len(_BANDS)))
    fan = coloured(rng.normal(size=len(dry)), _BANDS, np.linspace(0, -25, len(_BANDS)))
    samples = in_room + fan * 10 ** (-rng.uniform(22, 32) / 20)
    return samples / np.abs(samples).max() * rng.uniform(0.1, 0.8)


def generate(folder: Path, source: Source) -> None:
    """Write the clips into `folder`. Nothing is taken from `source`."""
    rng = np.random.default_rng(0)
    for family in _FAMILIES:
        for index, (register, pitch) in enumerate(_REGISTERS.items()):
            name = f"{family}-{register}"
            (folder / name).mkdir(parents=True)
            for number in range(1, 21 + index % 2):
                path = folder / name / f"{name}{number}.wav"
                soundfile.write(path, _clip(family, pitch, rng), RATE, "PCM_16")


DEMO = Dataset(
    "A synthetic corpus of NAR's shape: generated beeps, knocks, chimes, rattles and hisses. "
    "Its figures show that the workflow runs, and say nothing about real sounds.",
    generate,
    synthetic=True,
)
