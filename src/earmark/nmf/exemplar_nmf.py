"""The exemplar detector: windows of a recording as sparse sums of windows of the training audio.

J. F. Gemmeke, L. Vuegen, B. Vanrumste and H. Van hamme, "An exemplar-based NMF approach for audio
event detection", 2013. Likelihoods and posteriors have one row for each class, and the last for
the background.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from earmark.audio.features import MelSettings
from earmark.errors import InputError
from earmark.events.viterbi import logarithm, transitions, viterbi
from earmark.examples import Example
from earmark.framewise.method import FrameMethod
from earmark.labels.annotation import class_names
from earmark.model import Options
from earmark.nmf.exemplar_atoms import (
    LAGS,
    above_background,
    choose_sources,
    cut_atoms,
    end_windows,
    filled_bands,
    finest_step,
    quiet_windows,
    row_weights,
)
from earmark.nmf.exemplar_coding import Exemplars

_SCALE_REACH = 150  # frames on each side that set the local scale
_BACKGROUND_WEIGHT = 0.35  # a class wins a frame with about a third of the background's likelihood
_LONGEST_SMOOTHING = 100
_FEWEST_WINDOWS = 100
_LOWEST_FLOOR = 0.1  # of the mean: a band that the recording leaves empty is not magnified
_building = threading.Lock()


@dataclass(kw_only=True, eq=False)
class ExemplarNmf(FrameMethod):
    """`published` turns off the departures from the paper that docs/methods.md lists."""

    name = "exemplar-nmf"
    extents = ("clip", "event")
    default_features = MelSettings(bands=56, low=100.0, preemphasis=0.97)

    frames: np.ndarray  # the sources end to end, as float16
    lengths: np.ndarray  # of the sources
    rows: np.ndarray  # each source's class
    step: int  # frames between the atoms of a source
    weights: np.ndarray  # lags × bands: the row normalisation

    sparsity: float = 3.0  # λ
    background_sparsity: float = 3.0
    offset: float = 0.02  # s
    stay: float = 0.999  # p_st
    to_background: float = 0.1  # f_fb
    smooth: bool = True
    window_step: int = 5
    convolutive: bool = False
    published: bool = False

    @classmethod
    def fit_spectrograms(
        cls, examples: Sequence[Example], features: MelSettings, options: Options
    ) -> Self:
        classes = class_names(example.annotation for example in examples)
        chosen = choose_sources(
            examples, classes, features.hop, np.random.default_rng(options.seed)
        )
        if not any(row < len(classes) for _, row in chosen):
            raise InputError("there is nothing to learn: the labelled audio is silent")
        sources = [frames.astype(np.float16) for frames, _ in chosen]
        lengths, rows = np.array([(len(frames), row) for frames, row in chosen]).T
        step = finest_step(lengths.tolist())
        shortest = min(np.median(lengths[rows == row]) for row in set(rows) - {len(classes)})
        return cls(
            classes=classes,
            features=features,
            frames=np.concatenate(sources),
            lengths=lengths,
            rows=rows,
            step=step,
            weights=row_weights(cut_atoms(sources, step)[0]),
            # A very short event has too little evidence to outweigh an unlikely transition.
            stay=min(cls.stay, float(1 - 10 ** (-max(shortest, 3) / 8))),
        )

    def with_step(self, step: int) -> Self:
        """The same sources with `step` frames between atoms, not the finest that fits."""
        return replace(self, step=step, weights=row_weights(cut_atoms(self.sources(), step)[0]))

    def scores(self, spectrogram: np.ndarray) -> np.ndarray:
        return self.posteriors(self.likelihoods(spectrogram))[:-1]

    def clip_scores(self, spectrogram: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(self.classes), len(spectrogram)))
        if spectrogram.any():
            event = above_background(spectrogram)
            likelihoods = self.likelihoods(spectrogram[event], is_clip=True)
            scores[:, event] = self.posteriors(likelihoods)[:-1]
        return scores

    def decode(self, scores: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        moves = transitions(len(scores), self.stay, self.to_background)
        path = viterbi(self.evidence(scores, threshold), moves)
        return np.equal.outer(np.arange(len(scores)), path)

    def templates(self) -> list[np.ndarray]:
        """The start of each class's example of median length."""
        sources, found = self.sources(), []
        for row in range(len(self.classes)):
            own = sorted((sources[i] for i in np.flatnonzero(self.rows == row)), key=len)
            example = own[len(own) // 2][:100] if own else 0 * self.weights
            found.append(example.astype(np.float32))
        return found

    def sources(self) -> list[np.ndarray]:
        return np.split(self.frames, self.lengths.cumsum()[:-1])

    def exemplars(self, bands: int) -> Exemplars:
        """The trained dictionary, in the lowest `bands` bands."""
        with _building:
            return _exemplars(self, bands)

    def background_windows(self, frames: np.ndarray) -> np.ndarray:
        """The starts of the windows of a recording's own `frames` that join the dictionary."""
        return end_windows(frames) if self.published else quiet_windows(frames)

    def likelihoods(self, spectrogram: np.ndarray, is_clip: bool = False) -> np.ndarray:
        """Equation 2, overlap-added over `spectrogram`. If `is_clip`, it may lack background."""
        length, bands = len(spectrogram), filled_bands(spectrogram, self.features)
        frames = np.pad(spectrogram[:, :bands], ((0, max(0, LAGS - length)), (0, 0)))
        frames /= frames.max() or 1
        own = np.zeros(0, int) if is_clip else self.background_windows(frames)
        exemplars = self.exemplars(bands).with_background(frames, own)
        if self.convolutive:
            activations, cover = exemplars.deconvolve(frames)
        else:
            # In short audio the result would depend on which windows are skipped.
            step = min(self.window_step, max(2, length // _FEWEST_WINDOWS))
            activations, cover = exemplars.slide(frames, step)
        if self.published:
            totals = exemplars.overlap_add(activations, None) / cover
        else:
            # A sound counts by how far it rises over the background in its own bands, and the
            # classes get no more of a frame than the background leaves.
            weighted = frames * exemplars.weights.mean(axis=0)
            floor = weighted[own + LAGS // 2].mean(axis=0) if len(own) else np.ones(bands, "f4")
            scales = 1 / np.maximum(floor / floor.mean(), _LOWEST_FLOOR)
            totals = exemplars.overlap_add(activations, scales) / cover
            left = np.linalg.norm(weighted * scales, axis=1) - totals[-1]
            claimed = totals[:-1].sum(axis=0)
            totals[:-1] *= np.clip(left, 0, claimed) / np.where(claimed > 0, claimed, 1)
        return (totals * frames.any(axis=1))[:, :length]

    def posteriors(self, likelihoods: np.ndarray) -> np.ndarray:
        """Scale `likelihoods` by the largest, add the background offset, and normalise frames."""
        peaks = likelihoods.max(axis=0)
        scale = peaks.max() if self.published else maximum_filter1d(peaks, 2 * _SCALE_REACH + 1)
        scaled = likelihoods / np.where(scale > 0, scale, 1)
        scaled[-1] += self.offset + (peaks == 0)
        scaled[-1] *= 1 if self.published else _BACKGROUND_WEIGHT
        return scaled / scaled.sum(axis=0)

    def evidence(self, scores: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        """Frames × states log posteriors of `scores`, smoothed. `threshold` weighs background."""
        odds = max(threshold, 1e-9) / max(1 - threshold, 1e-9)
        posteriors = np.vstack([scores, np.maximum(1 - scores.sum(axis=0), 1e-9) * odds])
        for row in range(len(scores)) if self.smooth else ():
            shortest = self.lengths[self.rows == row].min(initial=3 * _LONGEST_SMOOTHING)
            posteriors[row] = uniform_filter1d(scores[row], max(1, shortest // 3))
        posteriors[:-1, ~scores.any(axis=0)] = 0  # smoothing does not reach into silence
        return logarithm(posteriors.T)


@lru_cache(maxsize=3)
def _exemplars(model: ExemplarNmf, bands: int) -> Exemplars:
    """Cached by the model's identity, so change its settings with `dataclasses.replace`."""
    sparsities = np.array([model.sparsity] * len(model.classes) + [model.background_sparsity])
    weights, shifted = model.weights[:, :bands], not model.published
    return Exemplars.cut(model.sources(), model.rows, model.step, weights, sparsities, shifted)
