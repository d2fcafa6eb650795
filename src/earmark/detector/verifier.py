"""The verifier: a second opinion on each candidate, from its event features.

The network and the features fail in different places. Kernel ridge regression on known events,
their noisy copies, decoys and the method's own guesses says how much a candidate is of each class.
The distance to the class's nearest example says whether it is like anything that was ever heard,
which no classifier between known sounds can tell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from earmark.detector import augmentation, kernel
from earmark.detector.augmentation import Rng
from earmark.detector.event_bank import decoys
from earmark.detector.event_features import describe, scaled, scaling
from earmark.detector.front_end import BANDS
from earmark.detector.settings import Settings
from earmark.detector.spans import class_chances, overlaps
from earmark.detector.targets import rejections
from earmark.detector.training_set import TrainingSet

_NOISES = 30
_NEAREST, _FARTHEST = 1e-3, 2.0  # squared distances are held within these
_USUAL_SPACING = 0.3  # for a class whose examples all lie in one group


class Opinion(NamedTuple):
    """On each candidate."""

    outputs: np.ndarray  # candidates × classes, about 0 for no and 1 for yes
    novelty: np.ndarray  # the log distance to its class, over that of the class's own examples


class References(NamedTuple):
    features: np.ndarray
    targets: np.ndarray  # references × classes
    ridges: np.ndarray
    starts: np.ndarray  # where each lies in the training audio; −1 for a decoy

    def with_guesses(
        self, features: np.ndarray, targets: np.ndarray, spans: np.ndarray, settings: Settings
    ) -> References:
        """These, and guesses of such `features` and `targets` at `spans`, which count for less."""
        more = features, targets, np.full(len(spans), settings.guess_ridge), spans[:, 0]
        return References(*(np.concatenate(pair) for pair in zip(self, more, strict=True)))


def middle(frames: np.ndarray, settings: Settings) -> np.ndarray:
    """The part of an event's `frames` that is described: all, or a window in the middle."""
    return frames[max(0, len(frames) - settings.longest_window) // 2 :][: settings.longest_window]


def known_references(
    data: TrainingSet, events: np.ndarray, settings: Settings, rng: Rng, bands: int = BANDS
) -> References:
    """The first of the `events` in the `data`, noisy copies and decoys, in the lowest `bands`."""
    chosen, classes = events[: settings.verifier_marks], len(data.classes)
    targets = class_chances(chosen, events, np.ones(len(events)), classes, settings.match)
    texture = augmentation.white_noise(data.features, rng)
    noises = [augmentation.noise(settings.longest_window, texture, rng) for _ in range(_NOISES)]

    def in_noise(sounds: Sequence[np.ndarray], faintest: float) -> list[np.ndarray]:
        levels = faintest + rng.uniform(0, 30, len(sounds))
        beds = (noises[i] for i in rng.integers(_NOISES, size=len(sounds)))
        return list(map(augmentation.in_noise, sounds, beds, levels, strict=True))

    clean = [middle(data.magnitudes(event, bands), settings) for event in chosen]
    copied = np.tile(np.arange(len(chosen)), 3)[: settings.verifier_copies]
    made = decoys([np.square(one) for one in clean], settings.verifier_decoys, texture, rng)
    made = [np.sqrt(one) * (np.arange(BANDS) < bands) for one in made]
    # A rejected sound may have been marked as another class, and is then an example of that.
    rejected = rejections(data)
    rejected = np.delete(rejected, overlaps(rejected, events)[0], axis=0)
    rejected = rng.permutation(rejected)[: settings.verifier_rejections]
    wrong = [middle(data.magnitudes(event, bands), settings) for event in rejected]
    ridges = settings.ridge, settings.copy_ridge, settings.guess_ridge, settings.copy_ridge
    nothing = np.zeros((len(made) + len(wrong), classes), np.float32)
    return References(
        describe(clean + in_noise([clean[i] for i in copied], -5) + in_noise(made, 0) + wrong),
        np.concatenate([targets, targets[copied], nothing]),
        np.repeat(ridges, [len(clean), len(copied), len(made), len(wrong)]),
        np.concatenate([chosen[:, 0], chosen[copied, 0], np.full(len(made), -1), rejected[:, 0]]),
    )


@dataclass(eq=False)
class Verifier:
    scale: np.ndarray  # see `event_features.scaling`
    references: np.ndarray  # scaled features
    coefficients: np.ndarray  # references × classes
    members: np.ndarray  # references × classes: which are examples of which
    spacing: np.ndarray  # each class's usual squared distance from an example to its nearest other

    @classmethod
    def fit(
        cls, references: References, groups: np.ndarray, settings: Settings
    ) -> tuple[Self, np.ndarray]:
        """The verifier, and the inverse with which `judge` leaves out some of the `references`.

        Args:
            references: What to learn.
            groups: Of each reference. Examples of one group are too alike to show the spacing.
            settings: The method's constants.
        """
        scale = scaling(references.features)
        points, members = scaled(references.features, scale), references.targets > 0.5
        apart = kernel.distances(points, points)
        gram = kernel.regularised(kernel.gaussian(apart, settings.kernel_width), references.ridges)
        inverse = np.linalg.inv(gram)
        apart[groups[:, None] == groups] = np.inf
        spacing = np.full(members.shape[1], _USUAL_SPACING)
        for row, own in enumerate(members.T):
            nearest = apart[own & (references.ridges == settings.ridge)][:, own].min(
                1, initial=np.inf
            )
            if np.isfinite(nearest).any():
                spacing[row] = max(np.median(nearest[np.isfinite(nearest)]), settings.least_spacing)
        return cls(scale, points, inverse @ references.targets, members, spacing), inverse

    def judge(
        self,
        features: np.ndarray,
        rows: np.ndarray,
        settings: Settings,
        held_out: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Opinion:
        """The opinion on candidates with these `features`, each taken for the class in `rows`.

        `held_out` is the inverse from `fit`, and the indices of references to do without.
        """
        apart = kernel.distances(scaled(features, self.scale), self.references)
        coefficients, members = self.coefficients, self.members.T[rows]
        if held_out:
            coefficients = kernel.without(coefficients, *held_out)
            members[:, held_out[1]] = False
        outputs = kernel.gaussian(apart, settings.kernel_width) @ coefficients
        nearest = np.min(apart, axis=1, where=members, initial=_FARTHEST).clip(_NEAREST)
        return Opinion(outputs, np.log(nearest / self.spacing[rows]) * members.any(axis=1))
