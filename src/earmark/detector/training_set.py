"""The takes end to end, with people's marks in frames and class numbers."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from earmark.audio.features import MelSettings
from earmark.detector.front_end import BANDS
from earmark.detector.memory import EMBEDDING_FRAMES, MAGNITUDES, Memory, Take, embedding_rows
from earmark.detector.segmentation import Segmenter, Span, trim
from earmark.detector.spans import as_events
from earmark.labels.annotation import Mark

_POINT_REACH = 300  # frames on each side of a point label that show its background
_POINT_FRAMES = 20  # how early a point may lie, and the length of a sound that does not stand out


class TrainingSet:
    """Every span and event counts frames from the start of the first take."""

    def __init__(self, memory: Memory, classes: list[str], features: MelSettings) -> None:
        self.memory, self.classes, self.features = memory, classes, features
        self.takes: list[Take] = list(memory)
        self.starts = np.cumsum([0, *memory.takes[:, 0]])  # of each take, and the end of the last
        self.kinds = np.array([take.annotation.kind for take in self.takes])
        self.numbers = {label: number for number, label in enumerate(classes)}
        self._first_rows = np.cumsum([0, *embedding_rows(memory.takes[:, 0])])

    def take_of(self, frames: np.ndarray) -> np.ndarray:
        """The number of the take that holds each of the `frames`."""
        return np.searchsorted(self.starts, frames, "right") - 1

    def magnitudes(self, span: Sequence[int] | np.ndarray, bands: int = BANDS) -> np.ndarray:
        """The spectrogram of a `span`, with zeros above the lowest `bands`."""
        frames = MAGNITUDES[self.memory.levels[span[0] : span[1]]]
        frames[:, bands:] = 0
        return frames

    def embedded(self, spans: Sequence[Sequence[int]]) -> list[np.ndarray] | None:
        """The encoder's output in each frame of the `spans`, if there is an encoder."""
        if not self.memory.embedded.shape[1]:
            return None
        takes = self.take_of(np.array([span[0] for span in spans]))
        return [
            self.memory.embedded[first + (np.arange(*span[:2]) - start) // EMBEDDING_FRAMES]
            for span, start, first in zip(
                spans, self.starts[takes], self._first_rows[takes], strict=True
            )
        ]

    def span_of(self, take: int, mark: Mark) -> Span:
        """The frames of a `take` that a `mark` covers, of which there may be none."""
        hop, position, start = self.features.hop, self.takes[take].position, int(self.starts[take])
        return start + position(mark.onset / hop), start + position(mark.offset / hop)

    def statements(self) -> Iterator[tuple[int, Mark]]:
        """Each mark with the number of its take, unless it is about a label that is no class."""
        for number, take in enumerate(self.takes):
            for mark in take.annotation:
                if mark.label is None or mark.label in self.numbers:
                    yield number, mark

    @property
    def marks(self) -> np.ndarray:
        """The events that people placed, by times or as clips, in time order."""
        return self._placed[0]

    @property
    def timed_marks(self) -> np.ndarray:
        """The `marks` that lie in recordings, where they can be searched for."""
        return self.marks[self.kinds[self.take_of(self.marks[:, 0])] != "clip"]

    @property
    def boxes(self) -> np.ndarray:
        """For each of the `marks`, the span of the bands that its frequencies touch, or all."""
        return self._placed[1]

    @cached_property
    def listed(self) -> np.ndarray:
        """Takes × classes: which classes a weak label names, where no mark places them."""
        listed = np.zeros((len(self.takes), len(self.classes)), bool)
        for row, take in zip(listed, self.takes, strict=True):
            row[[self.numbers[label] for label in take.annotation.weak_labels]] = True
        return listed

    @cached_property
    def _placed(self) -> tuple[np.ndarray, np.ndarray]:
        boxes = {
            (*self._event(take, mark), self.numbers[mark.label]): self._box(mark)
            for take, mark in self.statements()
            if mark.label and mark.presence == "present" and mark.extent != "somewhere"
        }
        ordered = sorted(boxes)
        return as_events(ordered), np.array([boxes[one] for one in ordered], int).reshape(-1, 2)

    def _event(self, take: int, mark: Mark) -> Span:
        """A clip loses its margins, and a point label becomes the sound that it marks."""
        first, last = self.starts[take : take + 2].tolist()
        start, stop = self.span_of(take, mark)
        start = min(start, last - 1)
        if mark.extent == "clip":
            start, stop = np.add(first, trim(self.magnitudes((first, last)))).tolist()
        elif mark.onset == mark.offset:
            at = max(first, start - _POINT_REACH)
            around = Segmenter(self.magnitudes((at, min(last, start + 2 * _POINT_REACH))))
            sounds = [(at + a, at + b) for a, b in around.segments() if len(around.bursts)]
            near = ((a, b) for a, b in sounds if a - _POINT_FRAMES <= start < b)
            start, stop = next(near, (start, min(start + _POINT_FRAMES, last)))
        return start, max(stop, start + 1)

    def _box(self, mark: Mark) -> Span:
        edges = self.features.edges()
        low = np.searchsorted(edges[2:], mark.low_freq or 0, "right")
        high = np.searchsorted(edges[:-2], mark.high_freq or np.inf)
        return (int(low), int(high)) if low < high else (0, BANDS)
