"""A peer for `field.py`: normalised cross-correlation of the marks, on log-mel bands.

Each mark is a template. At each frame, a class scores the highest correlation coefficient of any
of its templates with the spectrogram there. A peak is an event if it reaches 0.92 of the
correlation that the class's marks have with each other, and no better event covers it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import find_peaks

from earmark.applying import DETECT_COLUMNS
from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import Audio, expansion, measure
from earmark.labels.data import read_all

_SHARE_OF_LIKENESS = 0.92
_LONE_LIKENESS = 0.8  # assumed for a class with a single mark
_FLOOR_QUANTILE = 0.5
_FRAMES_IN_EVENT = 8  # at least, in one of median length
_MARGIN = 4  # frames on each side of a mark, so that a template includes its edges
_COVERED = 0.5  # of the shorter event


def levels(audio: Audio, features: MelSettings) -> np.ndarray:
    """Log-mel bands above the floor of each, with an empty margin at both ends."""
    bands = np.concatenate(list(spectrogram_blocks(audio, features, all_bands=True)))
    logs = np.log(bands + 1e-7)
    above = np.maximum(0, logs - np.quantile(logs, _FLOOR_QUANTILE, axis=0))
    return np.pad(above, ((_MARGIN, _MARGIN), (0, 0))).astype(np.float32)


def correlation(frames: np.ndarray, template: np.ndarray) -> np.ndarray:
    """Pearson's coefficient of `template` with the stretch of `frames` that starts at each one."""
    length, centred = len(template), template - template.mean()
    frames = np.pad(frames, ((0, length - 1), (0, 0)))
    count, products = len(frames) - length + 1, centred @ frames.T
    covariance = sum(products[lag, lag : lag + count] for lag in range(length))
    total, squares = (
        sliding_window_view(values.sum(axis=1, dtype=float), length).sum(axis=1)
        for values in (frames, frames**2)
    )
    spread = np.sqrt(np.maximum(squares - total**2 / template.size, 0))
    return covariance / np.maximum(spread * np.linalg.norm(centred), 1e-3)


@dataclass
class Templates:
    features: MelSettings
    templates: dict[str, list[np.ndarray]]
    thresholds: dict[str, float]

    def detect(self, paths: Iterable[str | Path]) -> pd.DataFrame:
        rows = [(str(path), *event) for path in paths for event in self._events(Path(path))]
        return pd.DataFrame(rows, columns=DETECT_COLUMNS)

    def _events(self, path: Path) -> list[tuple[float, float, str, float]]:
        frames, peaks = levels(path, self.features), []
        for label, templates in self.templates.items():
            best, lengths = np.full(len(frames), -1.0), np.zeros(len(frames), int)
            for template in templates:
                own = correlation(frames, template)
                lengths[own > best] = len(template) - 2 * _MARGIN
                best = np.maximum(best, own)
            for start in find_peaks(best, height=self.thresholds[label])[0]:
                peaks.append((best[start], start, start + lengths[start], label))
        step, events = self.features.hop * expansion(path), []
        kept = np.zeros((0, 2), int)
        for score, start, stop, label in sorted(peaks, reverse=True):
            shared = np.minimum(stop, kept[:, 1]) - np.maximum(start, kept[:, 0])
            if not np.any(shared > _COVERED * np.minimum(stop - start, kept[:, 1] - kept[:, 0])):
                kept = np.vstack([kept, (start, stop)])
                events.append((start * step, stop * step, label, float(score)))
        return sorted(events)


def train(data: Any, **_: object) -> Templates:
    """The templates of the timed marks in `data`. It draws nothing, and has no encoder."""
    marked = [one for one in read_all(data) if one.annotation.events]
    lengths = [(b - a) / expansion(audio) for audio, known in marked for a, b, _ in known.events]
    rate = min(measure(one.audio)[1] for one in marked)
    hop = float(np.clip(np.median(lengths) / _FRAMES_IN_EVENT, 32 / rate, MelSettings.hop))
    features = MelSettings(window=2.5 * hop, hop=hop, low=100).for_rate(rate)
    templates, surroundings = defaultdict(list), defaultdict(list)
    for audio, known in marked:
        frames, step = levels(audio, features), hop * expansion(audio)
        for onset, offset, label in known.events:
            start = round(onset / step)
            stop = max(start + 1, round(offset / step)) + 2 * _MARGIN
            templates[label].append(frames[start:stop])
            surroundings[label].append(frames[max(0, start - _MARGIN) : stop + _MARGIN])
    thresholds = {
        label: _SHARE_OF_LIKENESS * _likeness(own, surroundings[label])
        for label, own in templates.items()
    }
    return Templates(features, dict(templates), thresholds)


def _likeness(templates: list[np.ndarray], surroundings: list[np.ndarray]) -> float:
    """The median over the marks of the best correlation that another mark reaches with it."""
    if len(templates) < 2:
        return _LONE_LIKENESS
    strip, starts = np.concatenate(surroundings), np.cumsum([0, *map(len, surroundings[:-1])])
    alike = np.array([np.maximum.reduceat(correlation(strip, one), starts) for one in templates])
    np.fill_diagonal(alike, -1)
    return float(np.median(alike.max(axis=0)))
