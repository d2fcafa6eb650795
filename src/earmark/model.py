"""What a method must do. A `Method` holds settings and fitted arrays, and knows of no files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from earmark.audio.features import MelSettings
from earmark.audio.reading import Audio
from earmark.errors import InputError
from earmark.examples import Example
from earmark.labels.annotation import Annotation, Detection, Extent, Recording
from earmark.progress import Advance, unwatched

DEFAULT_THRESHOLD = 0.5
# For all classes, or for some by name. A class that is left out gets the model's own.
Threshold = float | Mapping[str, float] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    seed: int = 0
    encoder: str | None = None  # a Hugging Face name or folder; in an update, that of `previous`
    complete: bool = False  # the user says that every event in the labelled recordings is marked
    previous: Method | None = None  # what an update adds to; it must stay as it is
    detector: bool = True  # if false, the result need only classify, which may be quicker
    estimate: bool = True  # if false, `Method.estimate` may stay empty


class Share(NamedTuple):
    """From 0 to 1, with the range in which it probably lies."""

    value: float
    low: float
    high: float


class Performance(NamedTuple):
    """Of `detect` for one class, on held-out audio. The `note` says why a share is not known."""

    precision: Share | None
    recall: Share | None
    note: str


class Remembered(NamedTuple):
    """A recording that a model was trained on."""

    annotation: Annotation
    seconds: float
    rate: int  # 0 if it is not known


class MethodStream(Protocol):
    """A method at work on consecutive float32 blocks of samples × channels."""

    def push(self, samples: np.ndarray) -> list[Detection]:
        """The events that are known to have ended after these `samples`."""

    def flush(self) -> list[Detection]:
        """The remaining events, once the audio has ended."""


@dataclass(kw_only=True, eq=False)
class Method(ABC):
    """A fitted method. Training checks its options against the abilities that it declares."""

    name: ClassVar[str]
    extents: ClassVar[tuple[Extent, ...]] = ("clip", "somewhere", "event")  # that it learns from
    can_update: ClassVar[bool] = False
    takes_encoder: ClassVar[bool] = False
    takes_slow_background: ClassVar[bool] = False  # audio without labels, at a far lower rate
    default_features: ClassVar[MelSettings] = MelSettings()

    classes: list[str]
    features: MelSettings
    encoder: str | None = None
    # Per class, the cross-validated share found, from 0 to 1.
    estimate: dict[str, float] = field(default_factory=dict)
    performance: dict[str, Performance] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)  # those that the user has chosen

    @classmethod
    @abstractmethod
    def fit(cls, recordings: Sequence[Recording], options: Options) -> Self:
        """Choose features, read the audio, and learn the classes that are marked present.

        Args:
            recordings: Each recording once, with all its marks. Some may be unlabelled.
            options: How to train.
        """

    @abstractmethod
    def stream(self, rate: int, wait: int) -> MethodStream:
        """Find events in flat memory. `detect` and `listen` both go through this.

        Args:
            rate: Of the samples, in Hz.
            wait: How many frames to gather before working on them. More is quicker for a file.
        """

    @abstractmethod
    def best_class(self, audio: Audio, advance: Advance = unwatched) -> tuple[str, float]:
        """The class of a recording that holds a sound, and its score.

        Args:
            audio: A path or (samples, rate), of any length and rate.
            advance: To be called with the seconds of audio done since its last call.
        """

    @abstractmethod
    def templates(self) -> list[np.ndarray]:
        """For each class, a frames × bands spectrogram of what it looks like."""

    def thresholds_for(self, asked: Threshold = None) -> dict[str, float]:
        """Every class's threshold: the one that was `asked` for, or its own, or the default."""
        if asked is not None and not isinstance(asked, Mapping):
            asked = dict.fromkeys(self.classes, asked)
        chosen = {**self.thresholds, **(asked or {})}
        for name, threshold in chosen.items():
            if name not in self.classes:
                raise InputError(f"there is a threshold for {name!r}, but no such class")
            if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
                raise InputError(f"the threshold must be from 0 to 1, not {threshold!r}")
        return dict.fromkeys(self.classes, DEFAULT_THRESHOLD) | chosen

    def recordings(self) -> list[Remembered]:
        """All that a method that can update has learned from, each once. Others keep none."""
        return []

    # The classification study adds spectrograms to each other, so it has no audio to give.

    @classmethod
    @abstractmethod
    def fit_spectrograms(
        cls, examples: Sequence[Example], features: MelSettings, options: Options
    ) -> Self:
        """`fit` for `examples` that were analysed with `features` already."""

    @abstractmethod
    def classify_spectrogram(self, spectrogram: np.ndarray) -> tuple[str, float]:
        """`best_class` for frames × bands."""
