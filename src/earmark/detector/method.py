"""The default method, from recordings to a model, and from audio to events.

Training: `resolution` chooses the frames, and `intake` reads the audio into a `memory`. If there
are `weak_labels`, they become guessed events. The `classifier` learns the events for `classify`,
and `self_training` makes the detector. Detection is in `streaming`. A pretrained encoder adds
`heads` that adjust the scores of both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self, cast

import numpy as np

from earmark.audio.features import MelSettings
from earmark.audio.reading import Audio, measure
from earmark.detector import streaming
from earmark.detector.classifier import Validation, fit_classifier
from earmark.detector.classifying import Classifying, refitting
from earmark.detector.clip_head_training import fit_clip_head
from earmark.detector.detector import Detector
from earmark.detector.embeddings import Source
from earmark.detector.event_features import describe
from earmark.detector.event_head_training import fit_event_head
from earmark.detector.front_end import BANDS, all_bands
from earmark.detector.heads import ClipHead, Embedder, EventHead
from earmark.detector.intake import read_takes, whole_take
from earmark.detector.judged_stream import JudgedStream
from earmark.detector.memory import Memory, Take
from earmark.detector.resolution import check_update, choose_features
from earmark.detector.segmentation import trim
from earmark.detector.self_training import train_detector
from earmark.detector.settings import Settings
from earmark.detector.streaming import Stream
from earmark.detector.training_set import TrainingSet
from earmark.detector.verifier import Verifier, known_references, middle
from earmark.detector.weak_labels import guess_events
from earmark.encoders import loading
from earmark.errors import InputError
from earmark.examples import Example, check_rates
from earmark.framewise.blocks import pieces_of, with_margins
from earmark.labels.annotation import Recording, class_names
from earmark.model import Options, Performance, Remembered
from earmark.progress import Advance, progress, unwatched
from earmark.threads import one_blas_thread


@dataclass(kw_only=True, eq=False)
class Earmark(Classifying):
    memory: Memory
    examples: np.ndarray  # the events that the classifier learned, guessed ones too
    ranges: np.ndarray  # for each class, the span of the bands in which it was marked
    detector: Detector | None  # none in a model that only classifies
    encoder_revision: str | None = None  # none without an encoder, and with a `frame_encoder`
    clip_head: ClipHead | None = None
    event_head: EventHead | None = None
    _detectors: dict[int, Detector] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options) -> Self:
        settings, old = Settings(), cast("Classifying | None", options.previous)
        pinned = _pinned(options)
        encoder = pinned and loading.load(pinned)  # first, so that a wrong name fails at once
        if old:
            check_update(recordings, old.features)
        features = old.features if old else choose_features(recordings, settings)
        if labelled := [one for one in recordings if one.annotation.labels]:
            check_rates(labelled, features)
        earlier = old.remembered()[0].takes if old else []
        frame_encoder = old.frame_encoder if old else None
        takes, audio = read_takes(
            recordings, earlier, features, options.complete, frame_encoder, settings
        )
        model, validation = cls._from_takes(takes, features, options, settings)
        model.encoder = frame_encoder
        if pinned and encoder:
            model.encoder, model.encoder_revision = pinned
            model._add_heads(Source(audio, Embedder(encoder, features)), validation, options)
        return model

    @classmethod
    def fit_spectrograms(
        cls, examples: Sequence[Example], features: MelSettings, options: Options
    ) -> Self:
        takes = [whole_take(example, number) for number, example in enumerate(examples)]
        return cls._from_takes(takes, features, options, Settings())[0]

    @classmethod
    def _from_takes(
        cls, takes: Sequence[Take], features: MelSettings, options: Options, settings: Settings
    ) -> tuple[Self, Validation]:
        if not (classes := class_names(take.annotation for take in takes)):
            raise InputError("no recording with a label is left to learn from")
        data, seed = TrainingSet(Memory.of(takes), classes, features), options.seed
        detector, performance = None, dict[str, Performance]()
        # Sums come out alike on any number of threads only if BLAS does not split them.
        with one_blas_thread():
            with progress("Learning the classes"):
                guesses, with_ends = guess_events(data, settings, seed)
                examples = np.vstack([data.marks, guesses.events[guesses.events[:, 2] >= 0]])
                rng = np.random.default_rng(seed)
                classifier, checked = fit_classifier(data, examples, guesses.longest, settings, rng)
            if options.detector:
                misnamed = checked.misnamed
                detector, performance = train_detector(data, with_ends, misnamed, settings, seed)
        named = {classes[row]: share for row, share in checked.named.items()}
        recalls = {name: own.recall.value for name, own in performance.items() if own.recall}
        ranges = np.tile([0, BANDS], (len(classes), 1))
        for row in set(data.marks[:, 2].tolist()):
            boxes = data.boxes[data.marks[:, 2] == row]
            ranges[row] = max(0, boxes.min() - 2), min(BANDS, boxes.max() + 2)
        model = cls(
            classes=classes,
            features=features,
            estimate=dict(sorted((named | recalls).items())),
            performance=performance,
            settings=settings,
            classifier=classifier,
            memory=data.memory,
            examples=examples,
            ranges=ranges,
            detector=detector,
        )
        return model, checked

    def _add_heads(self, source: Source, validation: Validation, options: Options) -> None:
        data, old = self._data, cast("Earmark | None", options.previous)
        clips, events = (old.clip_head, old.event_head) if old else (None, None)
        how = self.settings, np.random.default_rng(options.seed)
        with one_blas_thread():
            self.clip_head = fit_clip_head(data, self.examples, validation, source, clips, *how)
            if self.detector:
                self.event_head = fit_event_head(data, self.detector, source, events, *how)

    def best_class(self, audio: Audio, advance: Advance = unwatched) -> tuple[str, float]:
        head = self.clip_head
        embedder = self._embedder(is_needed=bool(head and head.coefficients.any()))
        if not (head and embedder and embedder.suits(measure(audio)[1])):
            return super().best_class(audio, advance)
        totals, first = np.zeros(len(self.classes)), 0
        for block, own in with_margins(pieces_of(audio, self.features, advance)):
            frames = block[own]
            if (loudness := frames.sum(axis=1, dtype=np.float64)).any():
                start, stop = trim(all_bands(frames))
                vector = embedder.clip(audio, first + start, frames[start:stop])
                chances = self.clip_scores(frames) @ loudness / loudness.sum()
                totals += loudness.sum() * head.rescored(chances, vector)
            first += len(frames)
        return self.classes[totals.argmax()], float(totals.max() / (totals.sum() or 1))

    def stream(self, rate: int, wait: int = streaming.LIVE_FRAMES) -> Stream | JudgedStream:
        """A stream for audio at this `rate`, which gathers `wait` frames before it works."""
        detector = self._detector(self.features.bands_at(rate))
        classes, settings, head = self.classes, self.settings, self.event_head
        start = partial(Stream, detector, classes, self.ranges, self.features, settings, rate)
        embedder = self._embedder(is_needed=bool(head and head.slopes.any()))
        if head and embedder:
            embedder = embedder._replace(band=tuple(head.band.tolist()))
            if embedder.suits(rate):
                return JudgedStream(start, head, embedder, classes, settings, rate, wait)
        return start(wait)

    def remembered(self) -> tuple[TrainingSet, np.ndarray]:
        return self._data, self.examples

    def recordings(self) -> list[Remembered]:
        hop = self.features.hop
        return [Remembered(one.annotation, one.length * hop, one.rate) for one in self._data.takes]

    @cached_property
    def _data(self) -> TrainingSet:
        return TrainingSet(self.memory, self.classes, self.features)

    def _embedder(self, is_needed: bool) -> Embedder | None:
        """The encoder, if it is needed. That it is the right one is checked in any case."""
        if not (self.encoder and self.encoder_revision):
            return None
        pinned = loading.Pinned(self.encoder, self.encoder_revision)
        loading.locate(pinned)
        return Embedder(loading.load(pinned), self.features) if is_needed else None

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


def _pinned(options: Options) -> loading.Pinned | None:
    """The encoder for the heads. An update keeps the model's, though it may have moved."""
    old, name = options.previous, options.encoder
    if not old:
        return loading.pin(name) if name else None
    revision = old.encoder_revision if isinstance(old, Earmark) else None
    if name == old.encoder:
        return loading.Pinned(name, revision) if name and revision else None
    if name and revision and (moved := loading.pin(name)).revision == revision:
        return moved
    raise InputError("an update keeps the model's encoder, or its lack of one")
