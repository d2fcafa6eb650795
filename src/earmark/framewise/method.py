"""A method that scores frames: `classify` pools the scores, and `detect` decodes them."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np

from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import Audio
from earmark.errors import InputError
from earmark.events.runs import find_runs
from earmark.examples import Example, check_features, lowest_rate, read_each, read_example
from earmark.framewise.estimate import cross_validate
from earmark.framewise.targets import by_kind
from earmark.labels.annotation import Detection, Recording
from earmark.model import Method, Options
from earmark.progress import Advance, progress, unwatched
from earmark.threads import parallel_map

BLOCK_FRAMES = 6000
MARGIN_FRAMES = 500


class FrameMethod(Method):
    """A subclass gives `fit_spectrograms`, `scores`, `decode` and `portraits`."""

    @abstractmethod
    def scores(self, spectrogram: np.ndarray) -> np.ndarray:
        """Classes × frames, from 0 to 1. At a low rate, `spectrogram` lacks the highest bands."""

    @abstractmethod
    def decode(self, scores: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        """Which classes are on in which frames of `scores`. A higher `threshold` turns fewer on."""

    def clip_scores(self, spectrogram: np.ndarray) -> np.ndarray:
        """`scores` for a `spectrogram` that is known to hold a sound, which may fill all of it."""
        return self.scores(spectrogram)

    @classmethod
    def choose_features(cls, recordings: Sequence[Recording]) -> MelSettings:
        """The default features, in the bands that all `recordings` fill."""
        return cls.default_features.for_rate(lowest_rate(recordings))

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options) -> Self:
        usable = [one for one in recordings if one.annotation.labels or one.annotation.holds_none]
        reason = (
            f"{cls.name} learns only from recordings with a marked class, or known to hold none"
        )
        if not usable:
            raise InputError(f"there is nothing to learn: {reason}")
        if unused := len(recordings) - len(usable):
            logging.getLogger("earmark").warning("Left out %d recording(s): %s.", unused, reason)
        previous = options.previous
        features = previous.features if previous else cls.choose_features(usable)
        check_features(usable, features)

        def read(recording: Recording) -> list[Example]:
            example = read_example(recording, features)
            example = example if options.encoder else example._replace(audio=None)
            return list(by_kind(example, features.hop))

        examples = [example for some in read_each(usable, read) for example in some]
        with progress("Training"):
            fitted = cls.fit_spectrograms(examples, features, options)
        if options.estimate and not (fitted.estimate or previous or options.encoder):
            refit = partial(cls.fit_spectrograms, features=features, options=options)
            fitted.estimate = cross_validate(refit, examples, features.hop, options.seed)
        return fitted

    def find_events(
        self, audio: Audio, threshold: float = 0.5, advance: Advance = unwatched
    ) -> list[Detection]:
        return self.detect_in(self._pieces(audio, advance), threshold)

    def best_class(self, audio: Audio, advance: Advance = unwatched) -> tuple[str, float]:
        return self._pooled(self._pieces(audio, advance))

    def classify_spectrogram(self, spectrogram: np.ndarray) -> tuple[str, float]:
        return self._pooled([spectrogram])

    def detect_in(self, pieces: Iterable[np.ndarray], threshold: float = 0.5) -> list[Detection]:
        """`find_events` at `threshold` for a spectrogram that is given in consecutive `pieces`."""

        def decode(block: tuple[np.ndarray, slice]) -> tuple[np.ndarray, np.ndarray]:
            spectrogram, own = block
            scores = self.scores(spectrogram)
            return self.decode(scores, threshold)[:, own], scores[:, own]

        hop, low, high = self.features.hop, self.features.low, self.features.high
        return [
            Detection(start * hop, stop * hop, self.classes[row], score, low, high)
            for start, stop, row, score in find_runs(parallel_map(decode, _with_margins(pieces)))
        ]

    def _pooled(self, pieces: Iterable[np.ndarray]) -> tuple[str, float]:
        """The best mean score, in which loud frames count for more."""

        def pool(block: tuple[np.ndarray, slice]) -> tuple[np.ndarray, float]:
            spectrogram, own = block
            loudness = spectrogram[own].sum(axis=1, dtype=np.float64)
            return self.clip_scores(spectrogram)[:, own] @ loudness, loudness.sum()

        totals, weight = np.zeros(len(self.classes)), 0.0
        for block_totals, block_weight in parallel_map(pool, _with_margins(pieces)):
            totals, weight = totals + block_totals, weight + block_weight
        return self.classes[totals.argmax()], float(totals.max() / (weight or 1))

    def _pieces(self, audio: Audio, advance: Advance) -> Iterator[np.ndarray]:
        for piece in spectrogram_blocks(audio, self.features):
            yield piece
            advance(len(piece) * self.features.hop)


def _with_margins(pieces: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, slice]]:
    """Blocks that overlap for context, each with the slice of frames that it answers for."""
    held, lead = None, 0
    for piece in pieces:
        held = piece if held is None else np.concatenate([held, piece])
        # The last block is never a stub, which would be too short to show its background.
        while len(held) >= lead + BLOCK_FRAMES * 3 // 2:
            stop = lead + BLOCK_FRAMES
            yield held[: stop + MARGIN_FRAMES], slice(lead, stop)
            held, lead = held[stop - MARGIN_FRAMES :], MARGIN_FRAMES
    if held is not None and len(held):
        yield held, slice(lead, None)
