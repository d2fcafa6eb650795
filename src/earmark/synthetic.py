"""A synthetic dawn at two sites, with known events, for the demo, the example and the tests.

Three kinds of animal call over wind and water, nearer and farther, among crickets, drips and a
woodpecker that belong to no class. Nothing here is a recording of a real animal.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import soundfile
from numpy.random import Generator

from earmark.files import atomic

RATE = 22_050
_FIRST_START = datetime(2026, 5, 4, 4)
_ECHO_SECONDS = 0.4


class Call(NamedTuple):
    """A row of a table of events."""

    filename: str
    onset: float
    offset: float
    event_label: str


def write_recordings(
    folder: str | Path, hours: int = 4, seconds: float = 15, seed: int = 0
) -> list[Call]:
    """Write a recording for each site and hour, and give all the calls in them.

    Args:
        folder: Gets a folder for each site, with files named as a Song Meter names them.
        hours: How many recordings each site gets, one on each hour from 04:00.
        seconds: The length of each.
        seed: Draws the sounds.
    """
    calls = []
    for hour in range(hours):
        for number, (site, shares) in enumerate(_SITES.items()):
            start = _FIRST_START + timedelta(hours=hour)
            path = Path(folder, site, f"{site.upper()}_{start:%Y%m%d_%H%M%S}.wav")
            samples, events = _scene(shares, seconds, np.random.default_rng([seed, hour, number]))
            with atomic(path) as draft:
                soundfile.write(draft, samples, RATE, "PCM_16")
            calls += [Call(str(path), *event) for event in events]
    return calls


def first_of_each(calls: list[Call], count: int) -> list[Call]:
    """The first `count` of each class among `calls`, which is what a person would mark."""
    chosen = {name: [one for one in calls if one.event_label == name][:count] for name in CLASSES}
    return [one for one in calls if one in chosen[one.event_label]]


def _scene(
    shares: dict[str, int], seconds: float, rng: Generator
) -> tuple[np.ndarray, list[tuple[float, float, str]]]:
    """The samples and the events. Each sound has its share of every round of turns."""
    dry, events = np.zeros(round(seconds * RATE)), []
    turns: list[str] = []
    start = round(rng.uniform(0.4, 1) * RATE)
    while True:
        turns = turns or rng.permutation(np.repeat(list(shares), list(shares.values()))).tolist()
        wave = _VOICES[name := turns.pop()](rng)
        if (end := start + len(wave)) > len(dry) - _ECHO_SECONDS * RATE:
            break
        loudness = 0.3 * 10 ** (rng.uniform(-14, 0) / 20)
        dry[start:end] += loudness * wave / np.abs(wave).max()
        if name in CLASSES:
            events.append((round(start / RATE, 3), round(end / RATE, 3), name))
        start = end + round(rng.uniform(0.4, 1.3) * RATE)
    return _with_echo(dry, rng) + _background(len(dry), rng), events


def _note(seconds: float, hertz: list[float], overtones: tuple[float, ...] = ()) -> np.ndarray:
    """A tone that glides through the pitches `hertz`, with soft edges."""
    progress = np.linspace(0, 1, round(seconds * RATE))
    pitch = np.interp(progress, np.linspace(0, 1, len(hertz)), hertz)
    phase = 2 * np.pi * pitch.cumsum() / RATE
    wave = sum(level * np.sin(k * phase) for k, level in enumerate((1, *overtones), 1))
    return wave * np.sin(np.pi / 2 * np.minimum(1, 5 * np.minimum(progress, 1 - progress))) ** 2


def _phrase(notes: list[np.ndarray], pause: float) -> np.ndarray:
    silence = np.zeros(round(pause * RATE))
    return np.concatenate([part for note in notes for part in (silence, note)][1:])


def _cuckoo(rng: Generator) -> np.ndarray:
    """Two hollow notes, a falling third."""
    pitch, pace = rng.uniform(640, 720), rng.uniform(0.9, 1.1)
    first = _note(0.16 * pace, [0.93 * pitch, 1.02 * pitch, 0.98 * pitch], (0.12, 0.04))
    second = _note(0.28 * pace, [0.81 * pitch, 0.82 * pitch, 0.79 * pitch], (0.1, 0.03))
    return _phrase([first, 0.8 * second], 0.1 * pace)


def _warbler(rng: Generator) -> np.ndarray:
    """A falling run of slurred whistles."""
    pitches = rng.uniform(4300, 4900) * np.linspace(1, 0.7, rng.integers(6, 10))
    slurs = [[0.8 * pitch, 1.1 * pitch, 0.95 * pitch] for pitch in pitches]
    return _phrase([_note(rng.uniform(0.05, 0.07), slur, (0.05,)) for slur in slurs], 0.03)


def _frog(rng: Generator) -> np.ndarray:
    """Two croaks, each a quick train of pulses."""
    pitch = rng.uniform(1250, 1500)
    pulses = [_note(0.012, [pitch * rise] * 2, (0.5, 0.1)) for rise in np.linspace(0.9, 1.1, 13)]
    return _phrase([_phrase(pulses[: rng.integers(6, 9)], 0.005), _phrase(pulses, 0.005)], 0.06)


def _cricket(rng: Generator) -> np.ndarray:
    chirp = _phrase([_note(0.018, [rng.uniform(6200, 6800)] * 2)] * 3, 0.012)
    return _phrase([chirp] * int(rng.integers(2, 4)), 0.16)


def _drip(rng: Generator) -> np.ndarray:
    pitch = rng.uniform(900, 1700)
    note = _note(0.09, [pitch, 1.15 * pitch, 1.7 * pitch])
    return note * np.geomspace(1, 0.03, len(note))


def _woodpecker(rng: Generator) -> np.ndarray:
    knock = _note(0.02, [rng.uniform(380, 460)] * 2, (0.8, 0.5, 0.4, 0.2))
    return _phrase([knock * level for level in np.linspace(1, 0.3, rng.integers(9, 14))], 0.03)


def _with_echo(dry: np.ndarray, rng: Generator) -> np.ndarray:
    """Reverberation among trees, as noise that dies away."""
    length = round(_ECHO_SECONDS * RATE)
    response = rng.standard_normal(length) * np.geomspace(1, 1e-3, length)
    response *= 0.2 / np.linalg.norm(response)
    response[0] = 1
    size = scipy.fft.next_fast_len(len(dry) + length, real=True)
    return np.fft.irfft(np.fft.rfft(dry, size) * np.fft.rfft(response, size), size)[: len(dry)]


def _background(length: int, rng: Generator) -> np.ndarray:
    """Wind that comes in gusts, and the steady hiss of leaves and water."""
    hertz = np.fft.rfftfreq(length, 1 / RATE)

    def noise(corner: float) -> np.ndarray:
        shaped = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) / (corner + hertz), length)
        return shaped / shaped.std()

    knots = rng.uniform(0.4, 1.6, 2 + length // (2 * RATE))
    gusts = np.interp(np.linspace(0, len(knots) - 1, length), range(len(knots)), knots)
    return 0.012 * gusts * noise(120) + rng.uniform(0.003, 0.005) * noise(2500)


CLASSES = ("cuckoo", "frog", "warbler")
_VOICES: dict[str, Callable[[Generator], np.ndarray]] = {
    "cuckoo": _cuckoo,
    "frog": _frog,
    "warbler": _warbler,
    "cricket": _cricket,
    "drip": _drip,
    "woodpecker": _woodpecker,
}
_SITES = {
    "pond": {"frog": 4, "warbler": 2, "cuckoo": 1, "cricket": 1, "drip": 2},
    "wood": {"cuckoo": 3, "warbler": 3, "frog": 1, "cricket": 1, "woodpecker": 2},
}
