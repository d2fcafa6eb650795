"""The trained detector: two networks propose events, and calibration weighs the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from earmark.detector import network
from earmark.detector.calibration import Calibration
from earmark.detector.decoding import Candidate, Durations
from earmark.detector.event_features import describe
from earmark.detector.evidence import evidence
from earmark.detector.front_end import prominence
from earmark.detector.settings import Settings
from earmark.detector.verifier import Verifier, middle


@dataclass(eq=False)
class Detector:
    networks: np.ndarray  # members × weights
    durations: Durations
    verifier: Verifier
    calibration: Calibration
    faintest: float  # dB; an event that is less prominent is unlike those that were marked
    # What the verifier learned from, so that it can learn again without the highest bands.
    known: np.ndarray  # events
    guesses: np.ndarray  # spans
    guessed_classes: np.ndarray  # guesses × classes

    def members(self, settings: Settings) -> list[list[np.ndarray]]:
        """Each network's layers, under the `settings` that it was trained with."""
        classes = len(self.durations.usual)
        return [network.unflatten(weights, settings.width, classes) for weights in self.networks]

    def chances(
        self,
        candidates: Sequence[Candidate],
        spectrograms: Sequence[np.ndarray],
        floors: Sequence[np.ndarray],
        settings: Settings,
    ) -> np.ndarray:
        """That each of the `candidates`, with its `spectrograms` and `floors`, is a true event."""
        rows = np.array([candidate.row for candidate in candidates])
        features = describe([middle(frames, settings) for frames in spectrograms])
        opinion = self.verifier.judge(features, rows, settings)
        prominences = np.array(list(map(prominence, spectrograms, floors, strict=True)))
        weighed = evidence(candidates, opinion, prominences, self.durations, settings)
        cost = (settings.faint_cost * (self.faintest - prominences)).clip(
            0, settings.most_faint_cost
        )
        return expit(self.calibration.logits(weighed, rows) - cost)
