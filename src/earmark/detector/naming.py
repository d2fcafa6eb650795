"""Naming an event from its description, by kernel ridge regression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import log_softmax, softmax

from earmark.audio.features import MelSettings
from earmark.detector import ambience
from earmark.detector.ambience import Rng
from earmark.detector.cutting import Span, windows
from earmark.detector.description import EMPHASES, describe, distances, scaling
from earmark.detector.tracks import Track, in_turns

_WIDTH, _RIDGE = 0.7, 0.1
_NOISY_COPIES = 2
_MOST_EVENTS = 1200
_MOST_TRIED = 600  # events on which the settings are cross-validated
_FOLD_FRAMES = 1000  # events in one such stretch of a recording are held out together


class Sample(NamedTuple):
    track: int
    span: Span
    row: int


class Namer(NamedTuple):
    scale: np.ndarray  # 2 × columns: see `scaling`
    references: np.ndarray  # scaled descriptions
    coefficients: np.ndarray  # references × classes, giving logits

    def probabilities(self, descriptions: np.ndarray) -> np.ndarray:
        scaled = (descriptions - self.scale[0]) * self.scale[1]
        return softmax(_kernel(scaled, self.references) @ self.coefficients, axis=1)


class _Trial(NamedTuple):
    likelihood: float  # of the held-out classes
    sharpness: float  # that turns the regression's output into logits
    right: np.ndarray
    emphasis: tuple[float, ...]


def learn_names(
    tracks: Sequence[Track], classes: int, longest: int, features: MelSettings, rng: Rng
) -> tuple[Namer, dict[int, float]]:
    """The namer, and for classes with labelled events the share that it names when held out."""
    chosen = samples(tracks, longest, max(_MOST_EVENTS, 3 * classes), rng)
    texture = ambience.grain(features, rng)
    versions = np.array([_versions(tracks[index], span, texture, rng) for index, span, _ in chosen])
    targets = np.eye(classes, dtype=np.float32)[[sample.row for sample in chosen]]

    tried = chosen[:_MOST_TRIED]
    rows = np.array([sample.row for sample in tried])
    clips = [tracks[sample.track].kind == "clip" for sample in tried]
    places = [
        (s.track, 0 if clip else s.span[0] // _FOLD_FRAMES)
        for s, clip in zip(tried, clips, strict=True)
    ]
    groups = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    testable = ((rows[:, None] == rows) & (groups[:, None] != groups)).any(axis=1)
    first = versions[: len(tried), 0], targets[: len(tried)], groups, testable
    trials = [_trial(*first, emphasis) for emphasis in EMPHASES]
    # Another emphasis must beat the default by more than chance would let it.
    best = max(trials, key=lambda trial: trial.likelihood + 2 * (trial is trials[0]))

    descriptions = versions.reshape(-1, versions.shape[2])
    scale = scaling(descriptions, best.emphasis)
    references = (descriptions - scale[0]) * scale[1]
    coefficients = _coefficients(references, targets.repeat(versions.shape[1], axis=0))
    testable &= np.array([tracks[sample.track].kind != "weak" for sample in tried])
    named = {r: best.right[testable & (rows == r)].mean() for r in set(rows[testable].tolist())}
    return Namer(scale, references, best.sharpness * coefficients), named


def samples(tracks: Sequence[Track], longest: int, most: int, rng: Rng) -> list[Sample]:
    """Events of known class, in windows. The classes take turns, so any first part is balanced."""
    found = [
        Sample(index, span, row)
        for index, track in enumerate(tracks)
        for start, stop, row in track.known_events().tolist()
        for span in windows((start, stop), longest)
    ]
    return [found[i] for i in in_turns([(sample.row,) for sample in found], rng)[:most]]


def pitch_freedom(namer: Namer, tracks: Sequence[Track], longest: int, rng: Rng) -> float:
    """How many bands a sound may move in rehearsal: few, where pitch tells the classes apart."""
    kept = []
    for index, (start, stop), row in samples(tracks, longest, 100, rng):
        frames = tracks[index].frames[start:stop]
        bands = (np.arange(frames.shape[1]) + rng.choice([-2, 2])).clip(0, frames.shape[1] - 1)
        moved = describe(frames[:, bands], tracks[index].embedded, start)
        kept.append(namer.probabilities(moved[None]).argmax() == row)
    return 0.9 if np.mean(kept) > 0.85 else 0.2


def regress(scaled: np.ndarray, references: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return _kernel(scaled, references) @ _coefficients(references, targets)


def held_out(kernel: np.ndarray, groups: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that turns targets into each event's prediction from the other groups alone."""
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel), dtype=kernel.dtype))
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        inverse[own] = -np.linalg.solve(inverse[np.ix_(own, own)], inverse[own])
        inverse[np.ix_(own, own)] = 0
    return inverse


def _kernel(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    apart = distances(some, others)
    apart *= -_WIDTH
    return np.exp(apart, out=apart)


def _coefficients(references: np.ndarray, targets: np.ndarray) -> np.ndarray:
    kernel = _kernel(references, references)
    kernel[np.diag_indices(len(kernel))] += _RIDGE
    centred = (targets - targets.mean(axis=0)).astype(np.float32)
    return cho_solve(cho_factor(kernel.T, overwrite_a=True), centred)


def _versions(track: Track, span: Span, texture: np.ndarray, rng: Rng) -> list[np.ndarray]:
    """Descriptions of the event as it is, and as it would be 5 to 30 dB over some noise."""
    frames = track.frames[slice(*span)]
    versions = [frames / (frames.max() or 1)]
    power = np.square(versions[0])
    for _ in range(_NOISY_COPIES):
        noise = ambience.noise(len(frames), texture, rng) * frames.any(axis=0)
        gain = power.mean() / (noise.mean() or 1) * 10 ** -rng.uniform(0.5, 3)
        versions.append(np.sqrt(power + np.float32(gain) * noise))
    return [describe(version, track.embedded, span[0]) for version in versions]


def _trial(
    descriptions: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    testable: np.ndarray,
    emphasis: tuple[float, ...],
) -> _Trial:
    centre, factors = scaling(descriptions, emphasis)
    scaled = (descriptions - centre) * factors
    predicted = held_out(_kernel(scaled, scaled), groups, _RIDGE) @ (targets - targets.mean(axis=0))
    sharpness = np.geomspace(2, 32, 13)
    logs = log_softmax(sharpness[:, None, None] * predicted[testable], axis=2)
    # The prior decides when nothing can be held out.
    likelihood = (logs * targets[testable]).sum(axis=(1, 2)) - np.log(sharpness / 10) ** 2
    right = predicted.argmax(axis=1) == targets.argmax(axis=1)
    return _Trial(likelihood.max(), float(sharpness[likelihood.argmax()]), right, emphasis)
