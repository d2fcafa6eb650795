"""What a model learns on top of a pretrained encoder: one head for events, and one for clips.

Both are kernel ridge regressions on the embeddings of stretches of the training audio. They adjust
what the detector and the classifier say, by as much as held-out labels have earned them. How a
stretch is cut for the encoder, and the kernel, are part of the model format.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from earmark.audio.features import MelSettings
from earmark.audio.reading import Audio, measure, read_stretch
from earmark.detector import kernel
from earmark.detector.segmentation import Span
from earmark.encoders.encoder import Band, Encoder
from earmark.examples import MUCH_FASTER

_DOUBTFUL = 3.0  # a candidate whose logit lies further from zero is not worth judging
_MOST_SHIFT = 2.0  # of a logit
LAST_FRAMES = 1000  # of a longer event only the end counts, so that a stream can forget the rest
_CONTEXT = 0.6  # of an event's length, on each side of it
_LEAST_CONTEXT = 0.05  # seconds
_MOST_WINDOWS = 4  # of a clip
_KERNEL_WIDTH = 0.7
_LEAST_CHANCE = 1e-6


class Embedder(NamedTuple):
    """An `encoder` that hears a `band`, and nothing above what the model's `features` reach.

    Audio at a higher rate than the training audio's is thus heard as that was.
    """

    encoder: Encoder
    features: MelSettings
    band: Band = (0, math.inf)

    def suits(self, rate: int) -> bool:
        """Whether audio at this `rate` has most of the frequencies that the heads learned from."""
        return MUCH_FASTER * rate / 2 >= min(
            self.band[1], self.features.high, self.encoder.rate / 2
        )

    def around(self, span: Span, rate: int) -> Span:
        """The samples that stand for the event in a `span` of frames: one window at most."""
        start, stop = max(span[0], span[1] - LAST_FRAMES), span[1]
        centre, length = (start + stop) / 2 * self.features.hop, (stop - start) * self.features.hop
        radius = min(length / 2 + max(_CONTEXT * length, _LEAST_CONTEXT), self.encoder.seconds / 2)
        return max(0, round((centre - radius) * rate)), round((centre + radius) * rate)

    def embed(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """The vector of `samples` × channels at this `rate`."""
        low, high = self.band
        return self.encoder.embed(samples, rate, (low, min(high, self.features.high)))

    def event(self, audio: Audio, span: Span) -> np.ndarray:
        """The vector of the event in a `span` of the `audio`'s frames, with some context."""
        rate = measure(audio)[1]
        return self.embed(read_stretch(audio, *self.around(span, rate)), rate)

    def clip(self, audio: Audio, start: int, frames: np.ndarray) -> np.ndarray:
        """The mean vector of the loudest windows in these `frames` of the `audio`, from `start`."""
        hop, rate = self.features.hop, measure(audio)[1]
        width = min(len(frames), max(1, int(self.encoder.seconds / hop)))
        firsts = np.linspace(0, len(frames) - width, math.ceil(len(frames) / width)).astype(int)
        loudest = sorted(firsts.tolist(), key=lambda at: -frames[at : at + width].sum())
        edges = (np.add.outer(loudest[:_MOST_WINDOWS], [start, start + width]) * hop * rate).round()
        vectors = [self.embed(read_stretch(audio, int(a), int(b)), rate) for a, b in edges]
        total = np.sum(vectors, axis=0)
        return total / (np.linalg.norm(total) or 1)


@dataclass(eq=False)
class Head:
    # A model keeps no audio, so an update finds the vectors of the earlier recordings here.
    places: np.ndarray  # rows of a recording's fingerprint, and a span of its frames
    vectors: np.ndarray  # the embedding of each, as float16
    coefficients: np.ndarray  # vectors × classes

    def predict(self, vector: np.ndarray) -> np.ndarray:
        """The regression's output for each class."""
        return kernel.gaussian(self._distances(vector), _KERNEL_WIDTH) @ self.coefficients

    def _distances(self, vector: np.ndarray) -> np.ndarray:
        """Squared. `kernel.distances` would square all the points anew for every vector."""
        centre, factor, points = self._scaled
        point = (vector - centre) * factor
        return self._norms - 2 * (points @ point) + point @ point

    @cached_property
    def _scaled(self) -> tuple[np.ndarray, float, np.ndarray]:
        return _scaled(self.vectors)

    @cached_property
    def _norms(self) -> np.ndarray:
        return np.square(self._scaled[2]).sum(axis=1)


@dataclass(eq=False)
class EventHead(Head):
    """It moves a candidate's logit by a slope, times how far the output lies beyond two bounds.

    A low output may also mean that the head has heard nothing like the candidate, as in a new kind
    of noise. So it lowers a score only as far as the candidate is near a vector that it learned.
    """

    slopes: np.ndarray  # 0 for a class about which the encoder knows nothing
    bounds: np.ndarray  # classes × 2: an output between these changes nothing
    band: np.ndarray  # the lowest and the highest frequency that the encoder is given
    familiar: np.ndarray  # squared distances between which its right to lower a score fades out

    def is_worth_judging(self, row: int, score: float) -> bool:
        """Whether a `score` is in doubt, and the encoder knows the class in this `row`."""
        return bool(self.slopes[row] > 0 and abs(logit(score)) < _DOUBTFUL)

    def rescored(self, row: int, score: float, vector: np.ndarray) -> float:
        """The `score` of a candidate of the class in this `row`, given its `vector`."""
        output = self.predict(vector)[row]
        shift = self.slopes[row] * (output - np.clip(output, *self.bounds[row]))
        familiarity = np.interp(self._distances(vector).min(), self.familiar, [1, 0])
        shift = np.clip(shift, -_MOST_SHIFT, _MOST_SHIFT) * (familiarity if shift < 0 else 1)
        return float(expit(logit(score) + shift))


@dataclass(eq=False)
class ClipHead(Head):
    """Its outputs are logits, which are added to a multiple of the classifier's."""

    trust: float  # that multiple

    def rescored(self, chances: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """The classifier's `chances` for a clip, given the clip's `vector`."""
        return softmax(self.trust * log_chances(chances) + self.predict(vector))


def log_chances(chances: np.ndarray) -> np.ndarray:
    """The logarithm of the `chances`, of which none rules a class out."""
    return np.log(chances + _LEAST_CHANCE)


def gram(vectors: np.ndarray) -> np.ndarray:
    """The kernel between a head's `vectors`."""
    return kernel.gaussian(distances(vectors), _KERNEL_WIDTH)


def distances(vectors: np.ndarray) -> np.ndarray:
    """Squared, between a head's `vectors`."""
    points = _scaled(vectors)[2]
    return kernel.distances(points, points)


def _scaled(vectors: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The centre and the factor that put two `vectors` about 1 apart, and the result."""
    centre = vectors.mean(axis=0, dtype=np.float32)
    centred = vectors - centre
    # The floor is above float16's rounding, which is all that tells equal vectors apart.
    factor = float(2 * np.square(centred).sum(axis=1).mean() + 1e-5) ** -0.5
    return centre, factor, centred * factor
