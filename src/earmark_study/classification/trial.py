"""What a method is given for one fold and setting."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from earmark.audio.features import PADDING, MelSettings
from earmark.files import read_json
from earmark_study.classification.accuracy import Setting
from earmark_study.classification.spectrograms import Spectrograms
from earmark_study.corpus import Corpus
from earmark_study.folds import rng_for

GAP_SECONDS = 0.4  # the paper's T frames


class Trial(NamedTuple):
    """Spectrograms are frames × bands, and classes are indices into `classes`."""

    setting: Setting
    classes: list[str]
    segments: list[np.ndarray]  # the training data: single clips in single-label mode
    labels: np.ndarray  # segments × classes, boolean
    isolated: list[list[np.ndarray]]  # each class's training clips, for the paper's start only
    noise: list[np.ndarray]
    tests: list[np.ndarray]
    answers: np.ndarray  # for scoring, and for the paper's way of tuning GMM and SVM
    features: MelSettings
    seed: int  # the same for all settings of a fold, so that they differ in nothing else


def join(
    events: Sequence[np.ndarray], overlap: float, gap: int, rng: np.random.Generator
) -> np.ndarray:
    """`events` from short to long, each overlapped by the next for `overlap` percent of itself.

    Features add. With no overlap, `gap` frames of near silence, drawn by `rng`, lie between them.
    """
    events = sorted(events, key=len)
    lengths = np.array([len(event) for event in events])
    steps = lengths - np.rint(lengths * overlap / 100).astype(int) if overlap else lengths + gap
    onsets = np.cumsum(steps) - steps
    segment = np.zeros((onsets[-1] + lengths[-1], events[0].shape[1]), np.float32)
    for onset, event in zip(onsets, events, strict=True):
        segment[onset : onset + len(event)] += event
        if not overlap:
            pause = segment[onset + len(event) :][:gap]
            pause += rng.uniform(0, PADDING, pause.shape)
    return segment


@dataclass
class Fold:
    """A fold's plan (see `segments.plan_fold`) with the features of its clips."""

    number: int
    seed: int
    labels: list[str]
    plan: dict[str, Any]
    spectrograms: Spectrograms
    stamp: tuple[int, ...] = ()  # when the files behind it were written

    @classmethod
    def load(cls, number: int, seed: int, corpus: str, plan: str, spectrograms: str) -> Self:
        """Fold `number` under `seed`, from the files `corpus`, `plan` and `spectrograms`."""
        labels, planned = Corpus.load(corpus).labels, read_json(plan)
        stamp = tuple(Path(file).stat().st_mtime_ns for file in (corpus, plan, spectrograms))
        return cls(number, seed, labels, planned, Spectrograms.load(spectrograms), stamp)

    def possible(self, setting: Setting) -> Setting:
        """`setting` with its counts lowered to what the data has."""
        if setting.n_labels is not None:
            return setting._replace(n_labels=min(setting.n_labels, len(self.plan["labelled"])))
        most = max(Counter(self.labels[clip] for clip in self.plan["train"]).values())
        wanted = setting.n_train
        return setting._replace(n_train=min(wanted, most) if isinstance(wanted, int) else most)

    def trial(self, setting: Setting) -> Trial:
        """The training and test data for `setting`."""
        setting = self.possible(setting)
        clips, noise, features = self.spectrograms
        classes, truth = np.unique(self.labels, return_inverse=True)
        train, test = np.array(self.plan["train"]), self.plan["test"]
        members = [train[truth[train] == c][: setting.n_train] for c in range(len(classes))]
        if setting.n_labels is None:
            groups = [[clip] for clip in np.concatenate(members)]
            named = set(train)
        else:
            groups = self.plan["segments"]
            named = set(self.plan["labelled"][setting.n_labels - 1])
        rng, gap = rng_for(self.seed, "gaps", self.number), round(GAP_SECONDS / features.hop)
        labels = np.zeros((len(groups), len(classes)), bool)
        for row, group in zip(labels, groups, strict=True):
            row[truth[[clip for clip in group if clip in named]]] = True
        return Trial(
            setting,
            classes.tolist(),
            [join([clips[c] for c in group], setting.overlap or 0, gap, rng) for group in groups],
            labels,
            [[clips[clip] for clip in own] for own in members],
            noise,
            [clips[clip] for clip in test],
            truth[test],
            features,
            int(rng_for(self.seed, "training", self.number).integers(2**31)),
        )
