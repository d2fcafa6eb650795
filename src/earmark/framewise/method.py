"""A method that scores frames: `classify` pools the scores, and `detect` decodes them."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Self

import numpy as np

from earmark.audio.features import Analyser
from earmark.audio.reading import Audio
from earmark.errors import InputError
from earmark.examples import (
    Example,
    check_frames,
    check_rates,
    lowest_rate,
    read_each,
    read_example,
)
from earmark.framewise.blocks import Block, pieces_of, pooled, with_margins
from earmark.framewise.estimate import cross_validate
from earmark.framewise.streaming import FrameStream, Runs
from earmark.framewise.targets import by_kind
from earmark.labels.annotation import Detection, Recording
from earmark.model import DEFAULT_THRESHOLD, Method, Options
from earmark.progress import Advance, progress, unwatched
from earmark.threads import thread_count


class FrameMethod(Method):
    """A subclass gives `fit_spectrograms`, `scores`, `decode` and `templates`."""

    @abstractmethod
    def scores(self, spectrogram: np.ndarray) -> np.ndarray:
        """Classes × frames, from 0 to 1. At a low rate, `spectrogram` lacks the highest bands."""

    @abstractmethod
    def decode(self, scores: np.ndarray, threshold: float = DEFAULT_THRESHOLD) -> np.ndarray:
        """Which classes are on in which frames of `scores`. A higher `threshold` turns fewer on."""

    def clip_scores(self, spectrogram: np.ndarray) -> np.ndarray:
        """`scores` for a `spectrogram` that is known to hold a sound, which may fill all of it."""
        return self.scores(spectrogram)

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options) -> Self:
        usable = [one for one in recordings if one.annotation.labels or one.annotation.holds_none]
        reason = f"{cls.name} learns only from recordings with a marked class or known to hold none"
        if not usable:
            raise InputError(f"there is nothing to learn: {reason}")
        if unused := len(recordings) - len(usable):
            logging.getLogger("earmark").warning("Left out %d recording(s): %s.", unused, reason)
        features = cls.default_features.for_rate(lowest_rate(usable))
        check_frames(usable, features)
        check_rates(usable, features)

        def read(recording: Recording) -> list[Example]:
            return list(by_kind(read_example(recording, features), features.hop))

        examples = [example for some in read_each(usable, read) for example in some]
        with progress("Training"):
            fitted = cls.fit_spectrograms(examples, features, options)
        if options.estimate:
            refit = partial(cls.fit_spectrograms, features=features, options=options)
            fitted.estimate = cross_validate(refit, examples, features.hop, options.seed)
        return fitted

    def stream(self, rate: int, wait: int, threshold: float = DEFAULT_THRESHOLD) -> FrameStream:
        """As for any method, but the `threshold` takes part in the decoding."""
        batch = thread_count() if wait > 1 else 1
        return FrameStream(Analyser(self.features, rate), self._runs(threshold, batch))

    def best_class(self, audio: Audio, advance: Advance = unwatched) -> tuple[str, float]:
        blocks = with_margins(pieces_of(audio, self.features, advance))
        return pooled(blocks, self.clip_scores, self.classes)

    def classify_spectrogram(self, spectrogram: np.ndarray) -> tuple[str, float]:
        return pooled(with_margins([spectrogram]), self.clip_scores, self.classes)

    def detect_in(
        self, pieces: Iterable[np.ndarray], threshold: float = DEFAULT_THRESHOLD
    ) -> list[Detection]:
        """The events at `threshold` in a spectrogram that is given in consecutive `pieces`."""
        runs = self._runs(threshold, thread_count())
        return sorted([*(event for piece in pieces for event in runs.push(piece)), *runs.flush()])

    def _runs(self, threshold: float, batch: int) -> Runs:
        def decode(block: Block) -> tuple[np.ndarray, np.ndarray]:
            spectrogram, own = block
            scores = self.scores(spectrogram)
            return self.decode(scores, threshold)[:, own], scores[:, own]

        return Runs(decode, self.classes, self.features, batch)
