"""The event classifier behind `classify`: kernel ridge regression on event features.

It learns from each event and from noisy copies of it. The weights of the views, and the temperature
that turns its outputs into chances, are those under which held-out events are likeliest. Texture
statistics cost more, so they are added only where held-out events show that they help.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from earmark.detector import augmentation, kernel, texture
from earmark.detector.augmentation import Rng
from earmark.detector.event_features import EMPHASES, Emphasis, describe, scaled, scaling
from earmark.detector.front_end import BANDS, all_bands
from earmark.detector.memory import EMBEDDING_FRAMES
from earmark.detector.segmentation import trim, windows
from earmark.detector.settings import Settings
from earmark.detector.spans import as_events, evenly
from earmark.detector.training_set import TrainingSet

_TEMPERATURES = np.geomspace(2, 32, 13)  # inverse ones, around the prior's 10
_DEFAULT_LEAD = 2  # nats by which another emphasis must beat the default, as chance might by less
_TEXTURE_SHARE = 0.6  # of the squared distance


class _Trial(NamedTuple):
    likelihood: float  # of the held-out classes
    sharpness: float  # the inverse temperature
    predicted: np.ndarray  # events × classes


class Validation(NamedTuple):
    """Windows of events, each classified without its own recording or stretch."""

    windows: np.ndarray
    logits: np.ndarray  # windows × classes
    named: dict[int, float]  # for each class with clips, the share that is named rightly
    misnamed: float  # the mean of the rest, by the event features alone, as the detector has them


@dataclass(eq=False)
class Classifier:
    scale: np.ndarray  # see `event_features.scaling`
    references: np.ndarray  # scaled features
    coefficients: np.ndarray  # references × classes, giving logits
    longest: int  # frames that are classified at once
    textured: bool = False  # whether texture statistics follow the event features

    def scores(
        self, spectrogram: np.ndarray, embedded: np.ndarray | None, settings: Settings
    ) -> np.ndarray:
        """Classes × frames: the mean chances of the windows that hold each frame, or else of all.

        Args:
            spectrogram: A clip, in as many bands as its rate fills.
            embedded: The encoder's output for it, if the classifier learned from one.
            settings: Those that it was fitted with.
        """
        frames = all_bands(spectrogram)
        spans = windows(trim(frames), self.longest)
        rows = None
        if embedded is not None:
            rows = [embedded[np.arange(*span) // EMBEDDING_FRAMES] for span in spans]
        events = [frames[slice(*span)] for span in spans]
        features = describe(events, rows)
        if self.textured:
            features = np.hstack([features, texture.statistics(events)])
        features = scaled(features, self.scale)
        gram = kernel.gaussian(kernel.distances(features, self.references), settings.kernel_width)
        chances = softmax(gram @ self.coefficients, axis=1)
        scores = np.outer(1e-6 * chances.mean(axis=0), np.ones(len(frames)))
        for (start, stop), own in zip(spans, chances, strict=True):
            scores[:, start:stop] += own[:, None]
        return scores / scores.sum(axis=0)


def fit_classifier(
    data: TrainingSet,
    events: np.ndarray,
    longest: int,
    settings: Settings,
    rng: Rng,
    bands: int = BANDS,
    try_texture: bool = True,
) -> tuple[Classifier, Validation]:
    """The classifier, and how it does on held-out events.

    Args:
        data: The training audio.
        events: The examples in it.
        longest: Longer events are taken in windows.
        settings: The method's constants.
        rng: Draws the examples and their noise.
        bands: How many of the lowest bands to use, for audio at a low rate.
        try_texture: Whether texture statistics may be added.
    """
    classes, count = len(data.classes), 1 + settings.noisy_copies
    chosen = in_windows(events, longest, max(settings.most_classified, 3 * classes), rng)
    versions = _versions(data, chosen, bands, settings, rng)
    features = describe(versions, data.embedded(chosen.repeat(count, axis=0).tolist()))
    targets = np.eye(classes, dtype=np.float32)[chosen[:, 2]]

    tried = chosen[: settings.most_validated]
    rows, groups = tried[:, 2], held_out_groups(data, tried, settings)
    testable = ((rows[:, None] == rows) & (groups[:, None] != groups)).any(axis=1)
    graded = testable & (data.kinds[data.take_of(tried[:, 0])] == "clip")
    clean = slice(0, count * len(tried), count)

    def trial(columns: np.ndarray, emphasis: Emphasis, textured: bool = False) -> _Trial:
        points = scaled(columns, _scaling(columns, emphasis, textured))
        return _trial(points, targets[: len(tried)], groups, testable, settings)

    def named(one: _Trial) -> dict[int, float]:
        right = one.predicted.argmax(axis=1) == rows
        return {row: float(right[graded & (rows == row)].mean()) for row in set(rows[graded])}

    trials = {emphasis: trial(features[clean], emphasis) for emphasis in EMPHASES}
    emphasis = max(
        trials, key=lambda one: trials[one].likelihood + _DEFAULT_LEAD * (one == EMPHASES[0])
    )
    best, textured = trials[emphasis], False
    misnamed = 1 - float(np.mean(list(named(best).values()) or [1]))
    if try_texture and best.likelihood < -_DEFAULT_LEAD:
        richer = np.hstack([features[clean], texture.statistics(versions[clean])])
        other = trial(richer, emphasis, textured=True)
        if other.likelihood > best.likelihood + _DEFAULT_LEAD:
            best, textured = other, True
            features = np.hstack([features, texture.statistics(versions)])

    scale = _scaling(features, emphasis, textured)
    references = scaled(features, scale)
    gram = kernel.gaussian(kernel.distances(references, references), settings.kernel_width)
    centred = (targets - targets.mean(axis=0)).repeat(count, axis=0)
    coefficients = np.linalg.solve(kernel.regularised(gram, settings.ridge), centred)
    logits = best.sharpness * best.predicted[testable]
    return (
        Classifier(scale, references, best.sharpness * coefficients, longest, textured),
        Validation(tried[testable], logits, named(best), misnamed),
    )


def held_out_groups(data: TrainingSet, events: np.ndarray, settings: Settings) -> np.ndarray:
    """A number for each of the `events`. Those of one clip, or one stretch, share theirs."""
    takes = data.take_of(events[:, 0])
    places = (events[:, 0] - data.starts[takes]) // settings.fold_frames
    places *= data.kinds[takes] != "clip"
    return np.unique(np.c_[takes, places], axis=0, return_inverse=True)[1].ravel()


def in_windows(events: np.ndarray, longest: int, most: int, rng: Rng) -> np.ndarray:
    """At `most` so many windows of the `events`, none over the `longest`, evenly by class."""
    parts = ((*span, row) for a, b, row in events.tolist() for span in windows((a, b), longest))
    return evenly(as_events(parts), most, rng)


def _versions(
    data: TrainingSet, events: np.ndarray, bands: int, settings: Settings, rng: Rng
) -> Sequence[np.ndarray]:
    """Each event's spectrogram as it is, then as it would be 5 to 30 dB over some noises."""
    scatter, versions = augmentation.white_noise(data.features, rng), []
    for event in events:
        versions.append(frames := data.magnitudes(event, bands))
        for _ in range(settings.noisy_copies):
            noise = augmentation.noise(len(frames), scatter, rng)
            versions.append(augmentation.in_noise(frames, noise, rng.uniform(5, 30)))
    return versions


def _scaling(features: np.ndarray, emphasis: Emphasis, textured: bool) -> np.ndarray:
    if not textured:
        return scaling(features, emphasis)
    plain, rich = np.split(features, [-sum(texture.PARTS)], axis=1)
    scales = scaling(plain, emphasis), texture.scaling(rich)
    for scale, share in zip(scales, (1 - _TEXTURE_SHARE, _TEXTURE_SHARE), strict=True):
        scale[1] *= share**0.5
    return np.hstack(scales)


def _trial(
    points: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    testable: np.ndarray,
    settings: Settings,
) -> _Trial:
    gram = kernel.gaussian(kernel.distances(points, points), settings.kernel_width)
    predicted = kernel.held_out(gram, groups, settings.ridge) @ (targets - targets.mean(axis=0))
    logs = log_softmax(_TEMPERATURES[:, None, None] * predicted[testable], axis=2)
    # The prior decides when nothing can be held out.
    likelihood = (logs * targets[testable]).sum(axis=(1, 2)) - np.log(_TEMPERATURES / 10) ** 2
    return _Trial(likelihood.max(), float(_TEMPERATURES[likelihood.argmax()]), predicted)
