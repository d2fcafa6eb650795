"""Models of format 1, frozen: they detect as they did, and an update makes one of today's format.

`tests/models_v1` fails if anything here changes a result.
"""

import math
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.special import expit

from earmark.audio.features import MelSettings, spectrogram
from earmark.audio.reading import Audio
from earmark.detector.classifying import Classifying
from earmark.detector.front_end import BANDS, DEPTH, all_bands, pooling
from earmark.detector.memory import CHUNK, STEPS_PER_NEPER, Memory, Take, embedding_rows
from earmark.detector.segmentation import interpolated
from earmark.detector.training_set import TrainingSet
from earmark.framewise.method import FrameMethod
from earmark.labels.annotation import Annotation, Mark

_CLIP, _WEAK = 0, 1  # kinds of recording; the third is timed
_WIDTH, _LEVELS, _STEP = 96, 5, 4


@dataclass(kw_only=True, eq=False)
class EarmarkFormat1(Classifying, FrameMethod):
    weights: np.ndarray  # the network's
    durations: np.ndarray  # each class's usual one, in frames
    lasting: np.ndarray  # which classes can go on and on
    memory_index: np.ndarray  # rows of frames, number of labels, kind and fingerprint
    memory_levels: np.ndarray
    memory_labels: np.ndarray  # events; a weak label ends at frame 0, and no class is negative
    memory_embedded: np.ndarray

    @classmethod
    def fit_spectrograms(cls, *arguments: object, **named: object) -> NoReturn:
        raise NotImplementedError("format 1 is only read")

    def scores(self, spectrogram: np.ndarray) -> np.ndarray:
        frames, classes = len(spectrogram), len(self.classes)
        inputs = _inputs(all_bands(spectrogram))
        passes = [_network(self.weights, inputs, _STEP * classes, shift) for shift in (0, 5, 10)]
        logits = np.mean(passes, axis=0).reshape(-1, classes)[:frames].T
        # A class that seems to sound for much of 2,000 frames is taken for background.
        absent = np.full((classes, max(0, 2000 - frames) // _STEP), -np.inf, np.float32)
        ordered = np.sort(np.hstack([logits[:, ::_STEP], absent]), axis=1)
        usual = ordered[:, ordered.shape[1] * 3 // 5]
        penalty = 0.7 * np.clip(usual + 5, 0, 4) * ~(self.lasting & (usual > 0))
        return expit(logits + (0.8 - penalty)[:, None]) * spectrogram.any()

    def decode(self, scores: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        # Importing Numba at the top would double the time of `classify`.
        from earmark.events.binary_viterbi import binary_viterbi

        return binary_viterbi(scores, threshold, np.clip(0.33 * self.durations, 0.5, 50))

    def remembered(self) -> tuple[TrainingSet, np.ndarray]:
        return self._migrated

    @cached_property
    def _migrated(self) -> tuple[TrainingSet, np.ndarray]:
        frames, counts, kinds, prints = self.memory_index.T
        columns = (self.memory_levels, frames), (self.memory_embedded, embedding_rows(frames))
        levels, embedded, labels = (
            np.split(column, np.cumsum(sizes)[:-1])
            for column, sizes in (*columns, (self.memory_labels, counts))
        )
        takes, repeats = [], Counter(prints.tolist())
        for number, length in enumerate(frames.tolist()):
            # Excerpts of one recording share its fingerprint, and their places in it are lost.
            key = -1 - (prints[number] if repeats[prints[number]] == 1 else 2**32 + number)
            annotation = self._annotation(labels[number].tolist(), kinds[number])
            chunks = np.arange(math.ceil(length / CHUNK))
            takes.append(Take(levels[number], embedded[number], chunks, length, 0, key, annotation))
        events = self.memory_labels + np.outer((frames.cumsum() - frames).repeat(counts), [1, 1, 0])
        known = (self.memory_labels[:, 1] > 0) & (self.memory_labels[:, 2] >= 0)
        return TrainingSet(Memory.of(takes), self.classes, self.features), events[known]

    def _annotation(self, labels: Sequence[Sequence[int]], kind: int) -> Annotation:
        hop, named = self.features.hop, [(a, b, self.classes[r]) for a, b, r in labels if r >= 0]
        if kind == _CLIP and named:
            return Annotation.of_labels([name for *_, name in named], "clip")
        if kind == _WEAK:
            return Annotation.of_labels([name for _, stop, name in named if not stop], "somewhere")
        # An excerpt of a weakly labelled recording holds guesses, some of them without a class.
        if not named or len(named) < len(labels):
            return Annotation.of_labels([name for *_, name in named], "somewhere")
        return Annotation(Mark(name, start * hop, stop * hop) for start, stop, name in named)


def fingerprint(audio: Audio, features: MelSettings) -> int:
    """By which a migrated take is known: that of `audio` under the model's `features`."""
    frames = spectrogram(audio, features)
    some = frames[:: 1 + len(frames) // 10_000]
    levels = np.log(some / (some.max(initial=0) or 1) + np.float32(1e-9))
    stored = np.clip(255.5 + STEPS_PER_NEPER * levels, 0, 255).astype(np.uint8)
    return -1 - zlib.crc32(stored.tobytes(), len(frames))


def _inputs(spectrogram: np.ndarray) -> np.ndarray:
    """As `front_end`, but with a background that is an opening, centred in time."""
    spectrogram = np.pad(spectrogram, ((0, -len(spectrogram) % (2 * _STEP)), (0, 0)), "edge")
    pairs = spectrogram.reshape(-1, 2 * _STEP * BANDS)
    least = DEPTH * maximum_filter1d(pairs.max(axis=1), 64)[:, None] + np.float32(1e-15)
    levels = np.log(pairs + least).reshape(-1, _STEP, BANDS).transpose(1, 0, 2).copy()
    mean, peak = levels.mean(axis=0), levels.max(axis=0)
    floor = uniform_filter1d((mean[::2] + mean[1::2]) / 2, 2, axis=0)
    floor = maximum_filter1d(minimum_filter1d(floor, 37, axis=0), 37, axis=0)
    floor = uniform_filter1d(floor, 5, axis=0)
    roughness = maximum_filter1d(np.maximum(peak[::2], peak[1::2]) - floor, 5, axis=0)
    parts = np.array_split(roughness, max(1, round(len(roughness) / 120)))
    usual = np.stack([np.sort(part, axis=0)[len(part) // 5] for part in parts]).clip(0.3, 3)
    roughness = interpolated(usual, (np.arange(len(mean)) + 0.5) / len(mean))
    floor = floor.repeat(2, axis=0)
    contrast = np.maximum(mean - floor, np.float32(-0.35))
    excess = np.maximum(np.exp((mean + peak) / 2) - np.exp(floor + 0.6 * roughness), 0)
    loudest = maximum_filter1d(excess.max(axis=1), 7) + 2 * np.sqrt(np.exp(2 * floor).mean(axis=1))
    inputs = [
        1.5 * np.sqrt(contrast + np.float32(0.6)) - 1.5,
        2 * np.sqrt(excess / loudest[:, None]),
        0.25 * (floor - floor.mean(axis=1, keepdims=True)),
        roughness @ pooling(4) - 0.8,
        2 * np.minimum(peak - mean, 2) @ pooling(4) - 0.5,
        2 * np.abs(np.diff(contrast, axis=1, prepend=contrast[:, :1])) @ pooling(4) - 0.4,
        *((levels - mean).clip(-2, 2) @ pooling(8)),
    ]
    return np.concatenate(inputs, axis=1)


def _network(weights: np.ndarray, inputs: np.ndarray, outputs: int, shift: int) -> np.ndarray:
    """A residual U-Net whose flat weights hold each matrix, then its bias, level by level."""
    shapes = [(inputs.shape[1], _WIDTH), *[(3 * _WIDTH, _WIDTH)] * (2 * _LEVELS - 1)]
    parts = np.split(weights, np.cumsum([(rows + 1) * columns for rows, columns in shapes]))

    def linear(layer: int, x: np.ndarray, columns: int = _WIDTH) -> np.ndarray:
        matrix = parts[layer].reshape(-1, columns)
        return x @ matrix[:-1] + matrix[-1]

    def block(layer: int, x: np.ndarray) -> np.ndarray:
        padded = np.pad(x, ((1, 1), (0, 0)))
        return x + np.maximum(linear(layer, np.hstack([padded[:-2], x, padded[2:]])), 0)

    x = np.pad(inputs, ((shift, -(len(inputs) + shift) % 2 ** (_LEVELS - 1)), (0, 0)))
    x, skips = np.maximum(linear(0, x), 0), []
    for level in range(_LEVELS):
        skips.append(x := block(1 + level, np.maximum(x[::2], x[1::2]) if level else x))
    for level in reversed(range(_LEVELS - 1)):
        x = block(1 + _LEVELS + level, (skips[level] + x.repeat(2, axis=0)) / 2)
    return linear(2 * _LEVELS, x, outputs)[shift : shift + len(inputs)]
