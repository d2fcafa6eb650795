"""The event classifier behind `classify`: kernel ridge regression on event features.

It learns from each event and from noisy copies of it. The weights of the views, and the temperature
that turns its outputs into chances, are those under which held-out events are likeliest.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from earmark.detector import augmentation, kernel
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


class _Trial(NamedTuple):
    likelihood: float  # of the held-out classes
    sharpness: float  # the inverse temperature
    right: np.ndarray
    emphasis: Emphasis


@dataclass(eq=False)
class Classifier:
    scale: np.ndarray  # see `event_features.scaling`
    references: np.ndarray  # scaled features
    coefficients: np.ndarray  # references × classes, giving logits
    longest: int  # frames that are classified at once

    @classmethod
    def fit(
        cls,
        data: TrainingSet,
        events: np.ndarray,
        longest: int,
        settings: Settings,
        rng: Rng,
        bands: int = BANDS,
    ) -> tuple[Self, dict[int, float]]:
        """The classifier, and for each class with clips the share that it names when held out.

        Args:
            data: The training audio.
            events: The examples in it.
            longest: Longer events are taken in windows.
            settings: The method's constants.
            rng: Draws the examples and their noise.
            bands: How many of the lowest bands to use, for audio at a low rate.
        """
        classes = len(data.classes)
        chosen = in_windows(events, longest, max(settings.most_classified, 3 * classes), rng)
        versions = _versions(data, chosen, bands, settings, rng)
        targets = np.eye(classes, dtype=np.float32)[chosen[:, 2]]

        tried = chosen[: settings.most_validated]
        takes, rows = data.take_of(tried[:, 0]), tried[:, 2]
        is_clip = data.kinds[takes] == "clip"
        places = (tried[:, 0] - data.starts[takes]) // settings.fold_frames * ~is_clip
        groups = np.unique(np.c_[takes, places], axis=0, return_inverse=True)[1].ravel()
        testable = ((rows[:, None] == rows) & (groups[:, None] != groups)).any(axis=1)
        first = versions[: len(tried), 0], targets[: len(tried)], groups, testable
        trials = [_trial(*first, emphasis, settings) for emphasis in EMPHASES]
        best = max(trials, key=lambda one: one.likelihood + _DEFAULT_LEAD * (one is trials[0]))

        features = versions.reshape(-1, versions.shape[2])
        scale = scaling(features, best.emphasis)
        references = scaled(features, scale)
        gram = kernel.gaussian(kernel.distances(references, references), settings.kernel_width)
        centred = (targets - targets.mean(axis=0)).repeat(versions.shape[1], axis=0)
        coefficients = np.linalg.solve(kernel.regularised(gram, settings.ridge), centred)
        graded = testable & is_clip
        named = {r: float(best.right[graded & (rows == r)].mean()) for r in set(rows[graded])}
        return cls(scale, references, best.sharpness * coefficients, longest), named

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
        features = scaled(describe([frames[slice(*span)] for span in spans], rows), self.scale)
        gram = kernel.gaussian(kernel.distances(features, self.references), settings.kernel_width)
        chances = softmax(gram @ self.coefficients, axis=1)
        scores = np.outer(1e-6 * chances.mean(axis=0), np.ones(len(frames)))
        for (start, stop), own in zip(spans, chances, strict=True):
            scores[:, start:stop] += own[:, None]
        return scores / scores.sum(axis=0)


def in_windows(events: np.ndarray, longest: int, most: int, rng: Rng) -> np.ndarray:
    """At `most` so many windows of the `events`, none over the `longest`, evenly by class."""
    parts = ((*span, row) for a, b, row in events.tolist() for span in windows((a, b), longest))
    return evenly(as_events(parts), most, rng)


def _versions(
    data: TrainingSet, events: np.ndarray, bands: int, settings: Settings, rng: Rng
) -> np.ndarray:
    """Events × versions × columns: each as it is, and as it would be 5 to 30 dB over a noise."""
    texture, versions = augmentation.white_noise(data.features, rng), []
    for event in events:
        versions.append(frames := data.magnitudes(event, bands))
        for _ in range(settings.noisy_copies):
            noise = augmentation.noise(len(frames), texture, rng)
            versions.append(augmentation.in_noise(frames, noise, rng.uniform(5, 30)))
    count = 1 + settings.noisy_copies
    embedded = data.embedded(events.repeat(count, axis=0).tolist())
    return describe(versions, embedded).reshape(len(events), count, -1)


def _trial(
    features: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
    testable: np.ndarray,
    emphasis: Emphasis,
    settings: Settings,
) -> _Trial:
    points = scaled(features, scaling(features, emphasis))
    gram = kernel.gaussian(kernel.distances(points, points), settings.kernel_width)
    predicted = kernel.held_out(gram, groups, settings.ridge) @ (targets - targets.mean(axis=0))
    logs = log_softmax(_TEMPERATURES[:, None, None] * predicted[testable], axis=2)
    # The prior decides when nothing can be held out.
    likelihood = (logs * targets[testable]).sum(axis=(1, 2)) - np.log(_TEMPERATURES / 10) ** 2
    right = predicted.argmax(axis=1) == targets.argmax(axis=1)
    return _Trial(likelihood.max(), float(_TEMPERATURES[likelihood.argmax()]), right, emphasis)
