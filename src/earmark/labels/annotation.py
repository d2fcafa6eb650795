"""What is known about a recording, whichever file said it.

Times are in seconds and frequencies in Hz. An annotation says only what its marks say: a stretch
that no mark covers is neither present nor absent.
"""

import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Set
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from earmark.audio.reading import Audio

Presence = Literal["present", "absent", "unknown"]
Extent = Literal["event", "clip", "somewhere"]

SAMPLES = "<samples>"  # the `filename` of an array


class Event(NamedTuple):
    """A sound at known times. A point label has `onset == offset`."""

    onset: float
    offset: float
    label: str


class Detection(NamedTuple):
    """An event that a method found. `score` is from 0 to 1."""

    onset: float
    offset: float
    label: str
    score: float
    low_freq: float
    high_freq: float


class Mark(NamedTuple):
    """One statement about a class and a stretch. An absence yields to the present marks in it."""

    label: str | None  # None stands for every class
    onset: float = 0.0
    offset: float = math.inf
    presence: Presence = "present"
    # event: these are its times. clip: the recording is one event of it, maybe with silence
    # around it. somewhere: it occurs any number of times, which is a weak label.
    extent: Extent = "event"
    source: Literal["person", "method"] = "person"
    low_freq: float | None = None
    high_freq: float | None = None
    sampled: bool = False  # a verdict on a random draw


NO_CLASS = Mark(None, presence="absent")  # the recording holds none of the classes


class Annotation(Set[Mark]):
    """The `marks` of one recording, in the order given. `|` adds up. Unlabelled audio has none."""

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self._marks = dict.fromkeys(marks)

    @classmethod
    def of_labels(cls, labels: Iterable[str], extent: Extent) -> Annotation:
        """`labels` without times, of one `extent`. None at all says that there is no class."""
        return cls([Mark(label, extent=extent) for label in labels] or [NO_CLASS])

    @classmethod
    def of_events(cls, events: Iterable[Event]) -> Annotation:
        """A mark for each of `events`."""
        return cls(Mark(label, onset, offset) for onset, offset, label in events)

    def __contains__(self, mark: object) -> bool:
        return mark in self._marks

    def __iter__(self) -> Iterator[Mark]:
        return iter(self._marks)

    def __len__(self) -> int:
        return len(self._marks)

    def __or__(self, other: Iterable[Mark]) -> Annotation:  # type: ignore[override]
        return Annotation([*self, *other])

    def __repr__(self) -> str:
        return f"Annotation({list(self)})"

    def present(self, extent: Extent | None = None) -> list[Mark]:
        """The marks that say a class sounds: all, or those of one `extent`."""
        return [m for m in self if m.presence == "present" and extent in (None, m.extent)]

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The classes that are present."""
        return tuple(dict.fromkeys(mark.label for mark in self.present() if mark.label))

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """The sounds that are present at known times, in time order."""
        timed = self.present("event")
        return tuple(sorted({Event(m.onset, m.offset, m.label) for m in timed if m.label}))

    @cached_property
    def weak_labels(self) -> tuple[str, ...]:
        """The classes that are present, but of which no mark says when."""
        placed = {mark.label for mark in self.present() if mark.extent != "somewhere"}
        return tuple(label for label in self.labels if label not in placed)

    @property
    def holds_none(self) -> bool:
        """Whether the whole recording is known to hold none of the classes."""
        return not self.labels and any(mark[:4] == NO_CLASS[:4] for mark in self)

    @cached_property
    def kind(self) -> Literal["weak", "clip", "timed", "background", "unlabelled"]:
        """The first of these that describes the marks."""
        if self.labels:
            return "weak" if self.weak_labels else "clip" if self.present("clip") else "timed"
        return "background" if self.holds_none else "timed" if self else "unlabelled"


class Recording(NamedTuple):
    audio: Audio
    annotation: Annotation

    @property
    def name(self) -> str:
        """The file's path, for messages and tables."""
        return SAMPLES if isinstance(self.audio, tuple) else str(self.audio)


def class_names(annotations: Iterable[Annotation]) -> list[str]:
    """The classes that are present in any of `annotations`."""
    return sorted({label for annotation in annotations for label in annotation.labels})


@lru_cache(maxsize=4096)
def tidy(label: str) -> str:
    """The `label` without invisible differences: outer spaces, or "ü" stored as two characters."""
    return unicodedata.normalize("NFC", re.sub(r"[\t\n\r\xa0]", " ", label)).strip()


def mention_lookalikes(labels: Iterable[str]) -> None:
    """Warn of `labels` such as `a` and `A`, which may be two syllables of a song, or a slip."""
    groups: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        letters = re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", label).casefold())
        groups.setdefault(letters, []).append(label)
    for group in groups.values():
        if len(group) > 1:
            logging.getLogger("earmark").warning(
                "The labels %s differ only in letter case or punctuation, and count as different "
                "classes. Spell them alike if they are one.",
                " and ".join(map(repr, group)),
            )
