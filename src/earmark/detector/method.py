"""The default method: cut, share, name and rehearse.

1. Weakly labelled recordings are cut into candidate events, and each recording's labels are
   shared out among them. From here on, all labels are timed events.
2. A kernel regression on those events names a sound that is known to be there: `classify`.
3. A small network rehearses on scenes made from them, and finds them in noise: `detect`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, cast

import numpy as np

from earmark.audio.features import MelSettings
from earmark.audio.reading import Audio
from earmark.detector import cutting, readout, timescale, tracks
from earmark.detector.description import describe
from earmark.detector.encoder import embed
from earmark.detector.naming import Namer, learn_names, pitch_freedom
from earmark.detector.resolving import resolve
from earmark.detector.tracks import Track
from earmark.examples import Example
from earmark.framewise.method import FrameMethod
from earmark.labels.annotation import Recording, class_names
from earmark.model import Options
from earmark.progress import Advance, unwatched

_PENALTY_PER_FRAME = 0.33  # of a class's usual duration, for switching it on or off


@dataclass(kw_only=True, eq=False)
class Earmark(FrameMethod):
    name = "earmark"
    can_update = takes_encoder = True
    default_features = MelSettings(bands=48, low=50.0)

    longest: int  # frames that are named at once
    name_scale: np.ndarray
    name_references: np.ndarray
    name_coefficients: np.ndarray
    weights: np.ndarray  # the network's; none in a model that only classifies
    durations: np.ndarray  # each class's usual one, in frames
    lasting: np.ndarray  # which classes can go on and on
    # The training spectrograms and their labels, for `update`.
    memory_index: np.ndarray
    memory_levels: np.ndarray
    memory_labels: np.ndarray
    memory_embedded: np.ndarray
    _namers: dict[int, Namer] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def choose_features(cls, recordings: Sequence[Recording]) -> MelSettings:
        return timescale.fitted(super().choose_features(recordings), recordings)

    @classmethod
    def fit_spectrograms(
        cls, examples: Sequence[Example], features: MelSettings, options: Options
    ) -> Self:
        seed, encoder, old = options.seed, options.encoder, cast("Earmark | None", options.previous)
        old_tracks, old_classes = (old._memory, old.classes) if old else ([], [])
        names = sorted({*old_classes, *class_names(example.annotation for example in examples)})
        new = [
            tracks.as_track(
                frames, known, names, features.hop, embed(encoder, audio, frames, features.hop)
            )
            for frames, known, audio in examples
            if len(frames)
        ]
        timed, classes = tracks.merged(old_tracks, list(map(names.index, old_classes)), new, names)
        cut, found = cutting.USUAL_CUT, dict[int, float]()
        if any(track.listed for track in timed):
            timed, cut, found = resolve(timed, len(classes), seed)
        rng = np.random.default_rng(seed)
        timed = tracks.condensed(timed, rng)
        namer, named = learn_names(timed, len(classes), cut.longest, features, rng)
        durations, lasting = readout.habits(timed, len(classes))
        index, levels, labels, embedded = tracks.pack(timed)
        fitted = cls(
            classes=classes,
            features=features,
            estimate={classes[row]: float(share) for row, share in sorted((found | named).items())},
            encoder=encoder,
            longest=cut.longest,
            name_scale=namer.scale,
            name_references=namer.references,
            name_coefficients=namer.coefficients,
            weights=np.zeros(0, np.float32),
            durations=durations,
            lasting=lasting,
            memory_index=index,
            memory_levels=levels,
            memory_labels=labels,
            memory_embedded=embedded,
        )
        return fitted._rehearsed(seed) if options.detector else fitted

    def scores(self, spectrogram: np.ndarray) -> np.ndarray:
        return readout.probabilities(self.weights, self._all_bands(spectrogram), self.lasting)

    def decode(self, scores: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        from earmark.events.switching import switch  # Numba's import would double `classify`'s time

        return switch(scores, threshold, np.clip(_PENALTY_PER_FRAME * self.durations, 0.5, 50))

    def clip_scores(self, spectrogram: np.ndarray, audio: Audio | None = None) -> np.ndarray:
        """Each frame gets the mean probabilities of the windows that hold it, or else of all."""
        namer, frames = self._namer(spectrogram.shape[1]), self._all_bands(spectrogram)
        embedded = embed(self.encoder, audio, frames, self.features.hop)
        spans = cutting.windows(cutting.trim(frames), self.longest)
        named = namer.probabilities(
            np.stack([describe(frames[a:b], embedded, a) for a, b in spans])
        )
        scores = np.outer(1e-6 * named.mean(axis=0), np.ones(len(frames)))
        for (start, stop), probabilities in zip(spans, named, strict=True):
            scores[:, start:stop] += probabilities[:, None]
        return scores / scores.sum(axis=0)

    def best_class(self, audio: Audio, advance: Advance = unwatched) -> tuple[str, float]:
        if self.encoder is None:
            return super().best_class(audio, advance)
        frames = np.concatenate(list(self._pieces(audio, advance)))
        totals = self.clip_scores(frames, audio) @ frames.sum(axis=1) / (frames.sum() or 1)
        return self.classes[totals.argmax()], float(totals.max())

    def portraits(self) -> list[np.ndarray]:
        """Each class's event of the most usual length."""
        events = [[np.zeros((0, self.features.bands))] for _ in self.classes]
        for track in self._memory:
            for start, stop, row in track.known_events().tolist():
                events[row].append(track.frames[start:stop])
        return [sorted(own, key=len)[len(own) // 2] for own in events]

    def _rehearsed(self, seed: int) -> Self:
        namer, rng = self._namer(self.features.bands), np.random.default_rng(seed)
        shift = pitch_freedom(namer, self._memory, self.longest, rng)
        self.weights = readout.rehearse(self._memory, len(self.classes), self.features, shift, seed)
        return self

    @cached_property
    def _memory(self) -> list[Track]:
        stored = self.memory_index, self.memory_levels, self.memory_labels, self.memory_embedded
        return list(tracks.unpack(*stored))

    def _namer(self, bands: int) -> Namer:
        """Audio at a low rate gets a namer of its own, learned from the bands that it has."""
        if bands == self.features.bands:
            return Namer(self.name_scale, self.name_references, self.name_coefficients)
        if bands not in self._namers:
            low = [t._replace(frames=self._all_bands(t.frames[:, :bands])) for t in self._memory]
            settings = len(self.classes), self.longest, self.features, np.random.default_rng(0)
            self._namers[bands] = learn_names(low, *settings)[0]
        return self._namers[bands]

    def _all_bands(self, spectrogram: np.ndarray) -> np.ndarray:
        return np.pad(spectrogram, ((0, 0), (0, self.features.bands - spectrogram.shape[1])))
