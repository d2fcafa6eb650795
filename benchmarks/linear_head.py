"""A peer: logistic regression on an encoder's embeddings of consecutive windows.

This is the usual way to teach BirdNET or Perch new sounds. A recording's windows get its labels.
It gives a clip the class with the highest mean chance, and finds a class in every window whose
chance reaches one half. Windows are too coarse for timed events, so it takes clips and lists.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

from earmark.applying import CLASSIFY_COLUMNS, DETECT_COLUMNS
from earmark.audio.reading import Audio, measure, read_stretch
from earmark.encoders import loading
from earmark.encoders.encoder import Encoder
from earmark.labels.annotation import Recording
from earmark.labels.data import read_all


def windows(encoder: Encoder, audio: Audio) -> tuple[np.ndarray, np.ndarray]:
    """The onset and offset of each window, and its embedding. The last ends with the audio."""
    length, rate = measure(audio)
    width = min(length, int(encoder.seconds * rate))
    starts = np.linspace(0, length - width, math.ceil(length / width)).astype(int)
    vectors = [encoder.embed(read_stretch(audio, at, at + width), rate) for at in starts]
    return np.c_[starts, starts + width] / rate, np.array(vectors)


class LinearHead:
    def __init__(self, recordings: Sequence[Recording], encoder: str) -> None:
        self.encoder = loading.load(loading.pin(encoder))
        vectors = [windows(self.encoder, one.audio)[1] for one in recordings]
        pairs = zip(recordings, vectors, strict=True)
        labels = [one.annotation.labels for one, own in pairs for _ in own]
        self.names = MultiLabelBinarizer().fit(labels)
        regression = LogisticRegression(max_iter=1000)
        if all(one.annotation.kind == "clip" for one in recordings):
            targets = [own[0] for own in labels]
        else:
            regression, targets = OneVsRestClassifier(regression), self.names.transform(labels)
        self.head = make_pipeline(StandardScaler(), regression).fit(np.vstack(vectors), targets)

    def chances(self, vectors: np.ndarray) -> np.ndarray:
        """Windows × classes. With a single class, scikit-learn also gives its absence."""
        return self.head.predict_proba(vectors)[:, -len(self.names.classes_) :]

    def classify(self, paths: Sequence[Path]) -> pd.DataFrame:
        rows = []
        for path in paths:
            chances = self.chances(windows(self.encoder, Path(path))[1]).mean(axis=0)
            rows.append((str(path), self.names.classes_[chances.argmax()], chances.max()))
        return pd.DataFrame(rows, columns=CLASSIFY_COLUMNS)

    def detect(self, paths: Sequence[Path]) -> pd.DataFrame:
        rows = []
        for path in paths:
            times, vectors = windows(self.encoder, Path(path))
            chances = self.chances(vectors)
            for window, row in np.argwhere(chances >= 0.5):
                label = self.names.classes_[row]
                rows.append((str(path), *times[window], label, chances[window, row]))
        return pd.DataFrame(rows, columns=DETECT_COLUMNS)


def train(data: Path | pd.DataFrame, seed: int, encoder: str) -> LinearHead:
    """The head for `data` on this `encoder`. It draws nothing, so the `seed` is not used."""
    return LinearHead(read_all([data]), encoder)
