"""What models of the default method share, in any format: a memory, and `classify`."""

import threading
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from earmark.audio.reading import Audio
from earmark.detector.classifier import Classifier, fit_classifier
from earmark.detector.frame_encoder import embed
from earmark.detector.front_end import BANDS, all_bands
from earmark.detector.resolution import USUAL_FEATURES
from earmark.detector.settings import Settings
from earmark.detector.training_set import TrainingSet
from earmark.framewise.blocks import pieces_of, pooled, with_margins
from earmark.model import Method
from earmark.progress import Advance, unwatched

refitting = threading.Lock()  # recordings at a low rate share one refit, whichever thread asks


@dataclass(kw_only=True, eq=False)
class Classifying(Method):
    name = "earmark"
    can_update = takes_encoder = takes_slow_background = True
    default_features = USUAL_FEATURES

    classifier: Classifier
    settings: Settings = field(default_factory=Settings)
    _classifiers: dict[int, Classifier] = field(default_factory=dict, init=False, repr=False)

    @abstractmethod
    def remembered(self) -> tuple[TrainingSet, np.ndarray]:
        """The training data, and the events in it that the classifier learned."""

    @property
    def frame_encoder(self) -> str | None:
        """The encoder whose output for every frame is among the classifier's features."""
        return self.encoder if self.remembered()[0].memory.embedded.shape[1] else None

    def best_class(self, audio: Audio, advance: Advance = unwatched) -> tuple[str, float]:
        pieces = pieces_of(audio, self.features, advance)
        if not self.frame_encoder:
            return pooled(with_margins(pieces), self.clip_scores, self.classes)
        frames = np.concatenate(list(pieces))
        embedded = embed(self.frame_encoder, audio, all_bands(frames), self.features.hop)
        scores = partial(self.clip_scores, embedded=embedded)
        return pooled([(frames, slice(None))], scores, self.classes)

    def classify_spectrogram(self, spectrogram: np.ndarray) -> tuple[str, float]:
        return pooled(with_margins([spectrogram]), self.clip_scores, self.classes)

    def clip_scores(
        self, spectrogram: np.ndarray, embedded: np.ndarray | None = None
    ) -> np.ndarray:
        """Classes × frames for a clip's `spectrogram`, and the encoder's output, `embedded`."""
        bands = spectrogram.shape[1]
        # Audio at a low rate gets a classifier that has learned from the bands that it has.
        with refitting:
            if bands < BANDS and bands not in self._classifiers:
                (data, events), own = self.remembered(), self.classifier
                rng = np.random.default_rng(0)
                self._classifiers[bands] = fit_classifier(
                    data, events, own.longest, self.settings, rng, bands, own.textured
                )[0]
        classifier = self._classifiers.get(bands, self.classifier)
        return classifier.scores(spectrogram, embedded, self.settings)

    def templates(self) -> list[np.ndarray]:
        """Each class's event of the most usual length."""
        data, events = self.remembered()
        events = events[np.argsort(events[:, 1] - events[:, 0], kind="stable")]
        own = (events[events[:, 2] == row] for row in range(len(self.classes)))
        return [data.magnitudes(some[len(some) // 2] if len(some) else (0, 0)) for some in own]
