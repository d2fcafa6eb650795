"""The default method, from recordings to a model, and from audio to events.

Training: `resolution` chooses the frames, and `intake` reads the audio into a `memory`. If there
are `weak_labels`, they become guessed events. The `classifier` learns the events for `classify`,
and `self_training` makes the detector. Detection is in `streaming`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from earmark.audio.features import MelSettings
from earmark.audio.reading import Audio, measure, sample_blocks
from earmark.detector import streaming
from earmark.detector.classifier import fit_classifier
from earmark.detector.classifying import Classifying, refitting
from earmark.detector.detector import Detector
from earmark.detector.event_features import describe
from earmark.detector.front_end import BANDS
from earmark.detector.intake import read_takes, whole_take
from earmark.detector.memory import Memory, Take
from earmark.detector.resolution import check_update, choose_features
from earmark.detector.self_training import train_detector
from earmark.detector.settings import Settings
from earmark.detector.streaming import Stream
from earmark.detector.training_set import TrainingSet
from earmark.detector.verifier import Verifier, known_references, middle
from earmark.detector.weak_labels import guess_events
from earmark.errors import InputError
from earmark.examples import Example, check_rates
from earmark.labels.annotation import Detection, Recording, class_names
from earmark.model import Options, Performance, Remembered
from earmark.progress import Advance, progress, unwatched
from earmark.threads import one_blas_thread, thread_count


@dataclass(kw_only=True, eq=False)
class Earmark(Classifying):
    memory: Memory
    examples: np.ndarray  # the events that the classifier learned, guessed ones too
    ranges: np.ndarray  # for each class, the span of the bands in which it was marked
    detector: Detector | None  # none in a model that only classifies
    _detectors: dict[int, Detector] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options) -> Self:
        settings, old = Settings(), cast("Classifying | None", options.previous)
        if old:
            check_update(recordings, old.features)
        features = old.features if old else choose_features(recordings, settings)
        if labelled := [one for one in recordings if one.annotation.labels]:
            check_rates(labelled, features)
        earlier = old.remembered()[0].takes if old else []
        takes = read_takes(recordings, earlier, features, options, settings)
        return cls._from_takes(takes, features, options, settings)

    @classmethod
    def fit_spectrograms(
        cls, examples: Sequence[Example], features: MelSettings, options: Options
    ) -> Self:
        takes = [whole_take(example, number) for number, example in enumerate(examples)]
        return cls._from_takes(takes, features, options, Settings())

    @classmethod
    def _from_takes(
        cls, takes: Sequence[Take], features: MelSettings, options: Options, settings: Settings
    ) -> Self:
        if not (classes := class_names(take.annotation for take in takes)):
            raise InputError("no recording with a label is left to learn from")
        data, seed = TrainingSet(Memory.of(takes), classes, features), options.seed
        detector, performance = None, dict[str, Performance]()
        # Sums come out alike on any number of threads only if BLAS does not split them.
        with one_blas_thread():
            with progress("Learning the classes"):
                guesses = guess_events(data, settings, seed)
                examples = np.vstack([data.marks, guesses.events[guesses.events[:, 2] >= 0]])
                rng = np.random.default_rng(seed)
                classifier, checked = fit_classifier(data, examples, guesses.longest, settings, rng)
            if options.detector:
                misnamed = checked.misnamed
                detector, performance = train_detector(data, guesses, misnamed, settings, seed)
        recalls = {name: own.recall.value for name, own in performance.items() if own.recall}
        ranges = np.tile([0, BANDS], (len(classes), 1))
        for row in set(data.marks[:, 2].tolist()):
            boxes = data.boxes[data.marks[:, 2] == row]
            ranges[row] = max(0, boxes.min() - 2), min(BANDS, boxes.max() + 2)
        return cls(
            classes=classes,
            features=features,
            encoder=options.encoder,
            estimate=dict(
                sorted(
                    ({classes[r]: share for r, share in checked.named.items()} | recalls).items()
                )
            ),
            performance=performance,
            settings=settings,
            classifier=classifier,
            memory=data.memory,
            examples=examples,
            ranges=ranges,
            detector=detector,
        )

    def find_events(
        self, audio: Audio, threshold: float = 0.5, advance: Advance = unwatched
    ) -> list[Detection]:
        rate = measure(audio)[1]
        stream = self.stream(rate, wait=min(thread_count(), 8) * streaming.BLOCK_FRAMES)

        def events() -> Iterator[Detection]:
            for block in sample_blocks(audio):
                yield from stream.push(block)
                advance(len(block) / rate)
            yield from stream.flush()

        # The score is compared as it is printed.
        return sorted(event for event in events() if round(event.score, 3) >= threshold)

    def stream(self, rate: int, wait: int = streaming.LIVE_FRAMES) -> Stream:
        """A stream for audio at this `rate`, which gathers `wait` frames before it works."""
        detector = self._detector(self.features.bands_at(rate))
        return Stream(detector, self.classes, self.ranges, self.features, self.settings, rate, wait)

    def remembered(self) -> tuple[TrainingSet, np.ndarray]:
        return self._data, self.examples

    def recordings(self) -> list[Remembered]:
        hop = self.features.hop
        return [Remembered(one.annotation, one.length * hop, one.rate) for one in self._data.takes]

    @cached_property
    def _data(self) -> TrainingSet:
        return TrainingSet(self.memory, self.classes, self.features)

    def _detector(self, bands: int) -> Detector:
        """Audio at a low rate gets a verifier that has learned from the bands that it has."""
        if not (detector := self.detector):
            raise InputError("this model was fitted to classify only")
        with refitting:
            if 0 < bands < BANDS and bands not in self._detectors:
                data, settings, spans = self._data, self.settings, detector.guesses
                features = describe(
                    [middle(data.magnitudes(one, bands), settings) for one in spans]
                )
                references = known_references(
                    data, detector.known, settings, np.random.default_rng(0), bands
                ).with_guesses(features, detector.guessed_classes, spans, settings)
                verifier = Verifier.fit(references, references.starts, settings)[0]
                verifier.spacing = detector.verifier.spacing
                self._detectors[bands] = replace(detector, verifier=verifier)
        return self._detectors.get(bands, detector)
