"""LRM-NMD (Vuegen et al.) on users' recordings: one atom of T frames for each class.

The paper knows where each training event is, and normalises it. Here a sliding norm stands in
for that, and a class with no isolated example starts from a flat atom.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from earmark.audio.features import PADDING, MelSettings, unit_norm
from earmark.audio.reading import sounding
from earmark.events.binary_viterbi import binary_viterbi
from earmark.examples import Example
from earmark.framewise.method import FrameMethod
from earmark.framewise.targets import event_frames
from earmark.labels.annotation import class_names
from earmark.model import Options
from earmark.nmf.engines.deconvolution import ITERATIONS, TOLERANCE, Factors, factorize

LAGS = 40
_MOST_FRAMES = 150_000  # more training audio than this is sampled
_NORM_FRAMES = 100
_SWITCH_PENALTY = 5.0
# The quantile of each band that is taken for its background, in training and in detection.
_TRAINING_FLOOR, _DETECTION_FLOOR = 0.2, 0.35
_FLOOR_MARGIN = 2  # so many times the background are subtracted
_SHARPNESS = 3  # the power to which the classes' shares and a frame's odds are raised
_QUIET_QUANTILES = (0.1, 0.4)  # of the power; their ratio shows how much the background varies
_MOST_VARIATION = 3  # of that ratio


class Deconvolution(NamedTuple):
    """The paper's two algorithms. The classification study runs them with the paper's settings."""

    background: np.ndarray  # fixed atoms × lags × bands
    sparsity: float = 5.0  # λ
    label_weight: float = 5.0  # η
    tie: int = 100  # frames that share one activation of the background
    iterations: int = ITERATIONS
    tolerance: float = TOLERANCE

    def learn(
        self, segments: Sequence[np.ndarray], start: np.ndarray, labels: np.ndarray | None = None
    ) -> Factors:
        """Algorithm 1 on `segments`, from the atoms `start`. `labels` is segments × classes."""
        return factorize(segments, start, labels=labels, **self._asdict())

    def activate(self, segments: Sequence[np.ndarray], atoms: np.ndarray) -> Factors:
        """Algorithm 2: the activations of fixed `atoms` in `segments`."""
        return factorize(segments, atoms, learn=False, **self._asdict())


@dataclass(kw_only=True, eq=False)
class LrmNmd(FrameMethod):
    name = "lrm-nmd"

    atoms: np.ndarray  # classes × lags × bands
    background: np.ndarray  # lags × bands

    @classmethod
    def fit_spectrograms(
        cls, examples: Sequence[Example], features: MelSettings, options: Options
    ) -> Self:
        rng = np.random.default_rng(options.seed)
        classes = class_names(example.annotation for example in examples)
        isolated = [pair for example in examples for pair in _isolated(example, features.hop)]
        isolated = [isolated[i] for i in rng.permutation(len(isolated))]
        starts = {label: frames for frames, label in isolated}
        atoms = np.stack(
            [
                exemplar(starts[label], LAGS, rng)
                if label in starts
                else rng.uniform(0.5, 1, (LAGS, features.bands))
                for label in classes
            ]
        )
        segments: list[_Segment] = [
            (unit_norm(frames), (label,), 1.0) for frames, label in isolated
        ]
        any_weak = any(example.annotation.kind == "weak" for example in examples)
        for frames, annotation in examples:
            if any_weak and annotation.kind in ("weak", "background") and len(frames):
                frames = _foreground(frames, np.quantile(frames, _TRAINING_FLOOR, axis=0))
                # Each event has about unit norm, so the energy counts them. Classes share them.
                events = np.square(frames).sum() / max(1, len(annotation.labels))
                segments.append((frames, annotation.labels, max(1.0, float(events))))
        share = min(1, _MOST_FRAMES / max(1, sum(len(frames) + LAGS for frames, *_ in segments)))
        segments = _sampled(segments, share)
        background = quiet_atom([example.spectrogram for example in examples], LAGS)
        if segments:
            labels = np.array([np.isin(classes, names) * count for _, names, count in segments])
            data = [frames for frames, *_ in segments]
            atoms = Deconvolution(background[None]).learn(data, atoms, labels).atoms
        return cls(classes=classes, features=features, atoms=atoms, background=background)

    def scores(self, spectrogram: np.ndarray) -> np.ndarray:
        """Each class's share of the explained mass, times how far the frame stands out."""
        background = np.quantile(spectrogram, _DETECTION_FLOOR, axis=0)
        background = background + 1e-4 * spectrogram.max() + 1e-15  # never zero
        shares = self._shares(_foreground(spectrogram, background))
        shares = uniform_filter1d(shares, LAGS).clip(1e-6) ** _SHARPNESS
        power = uniform_filter1d(np.square(spectrogram / background).mean(axis=1), LAGS // 4)
        # The more the background varies, the further a frame must stand above it.
        low, high = np.quantile(power, _QUIET_QUANTILES).clip(1)
        even_odds = _FLOOR_MARGIN * high * min(high / low, _MOST_VARIATION)
        odds = (power.clip(0) / even_odds).astype(float) ** _SHARPNESS
        return shares / shares.sum(axis=0) * odds / (1 + odds)

    def clip_scores(self, spectrogram: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(self.classes), len(spectrogram)), np.float32)
        if spectrogram.any():
            event = sounding(spectrogram.any(axis=1))
            shares[:, event] = self._shares(unit_norm(spectrogram[event]))
        return shares

    def decode(self, scores: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        return binary_viterbi(scores, threshold, _SWITCH_PENALTY)

    def templates(self) -> list[np.ndarray]:
        return list(self.atoms)

    def _shares(self, frames: np.ndarray) -> np.ndarray:
        """Algorithm 2, then the share of each frame's mass that each class explains."""
        bands = frames.shape[1]
        background = self.background[None, :, :bands]
        found = Deconvolution(background).activate([frames], self.atoms[..., :bands])
        pairs = zip(found.activations[0].T, found.atoms.sum(axis=2), strict=True)
        mass = np.stack([np.convolve(row, envelope)[: len(frames)] for row, envelope in pairs])
        whole = np.maximum(mass.sum(axis=0), frames.sum(axis=1))
        smooth = uniform_filter1d(np.vstack([mass, whole]), LAGS // 4)
        return np.clip(smooth[:-1] / (smooth[-1] + PADDING), 0, 1) * frames.any(axis=1)


def exemplar(spectrogram: np.ndarray, lags: int, rng: np.random.Generator) -> np.ndarray:
    """The paper's start for an atom: `lags` frames from the onset in `spectrogram`.

    `rng` fills what is missing or zero with faint noise.
    """
    energy = np.square(spectrogram, dtype=np.float64).sum(axis=1)
    frames = unit_norm(spectrogram)[np.argmax(energy > 0.05 * energy.max()) :][:lags]
    atom = rng.uniform(0, PADDING, (lags, spectrogram.shape[1])).astype(np.float32)
    atom[: len(frames)] = np.where(frames > 0, frames, atom[: len(frames)])
    return atom


def quiet_atom(spectrograms: Sequence[np.ndarray], lags: int) -> np.ndarray:
    """A steady atom of `lags` frames: the mean of the quietest nonzero tenth of `spectrograms`."""
    frames = np.concatenate(spectrograms)
    level = frames.sum(axis=1)
    if not level.any():
        return np.ones((lags, frames.shape[1]), np.float32)
    quiet = (level > 0) & (level <= np.quantile(level[level > 0], 0.1))
    return np.tile(frames[quiet].mean(axis=0), (lags, 1))


def _foreground(spectrogram: np.ndarray, background: np.ndarray) -> np.ndarray:
    """What stands above the `background`, with each event at about unit norm and the rest less."""
    spectrogram = np.maximum(spectrogram - _FLOOR_MARGIN * background, 0)
    energy = np.square(spectrogram, dtype=np.float64).sum(axis=1)
    nearby = uniform_filter1d(energy, _NORM_FRAMES, mode="constant")
    least = max(4 * np.quantile(energy, 0.1), 1e-8 * energy.max()) or 1
    norm = np.sqrt(_NORM_FRAMES * np.maximum(maximum_filter1d(nearby, LAGS), least))
    return (spectrogram / norm[:, None]).astype(np.float32)


def _isolated(example: Example, hop: float) -> Iterator[tuple[np.ndarray, str]]:
    """The events whose place is known."""
    frames, annotation = example
    if annotation.kind == "clip" and frames.any():
        yield frames[sounding(frames.any(axis=1))], annotation.labels[0]
    for event in annotation.events:
        if (own := frames[event_frames(frames, event, hop)]).any():
            yield own, event.label


_Segment = tuple[np.ndarray, tuple[str, ...], float]


def _sampled(segments: list[_Segment], share: float) -> list[_Segment]:
    """Keep about `share` of the audio with each set of labels.

    Short segments are kept or dropped whole, and long ones are cut to their loudest parts.
    """
    owed: dict[tuple[str, ...], float] = {}
    kept = []
    for frames, names, count in segments:
        if share < 1 and len(frames) > 20 * _NORM_FRAMES:
            parts = np.array_split(frames, len(frames) // _NORM_FRAMES)
            loudest = np.argsort([-part.sum() for part in parts])[: int(share * len(parts)) + 1]
            kept.append((np.concatenate([parts[i] for i in sorted(loudest)]), names, count * share))
            continue
        owed[names] = owed.get(names, 0) + share
        if owed[names] > 0:
            owed[names] -= 1
            kept.append((frames, names, count))
    return kept
