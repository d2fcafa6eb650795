"""The embeddings of spans in the training set: from the audio, or from an earlier model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from earmark.audio.reading import Audio
from earmark.detector.heads import Embedder, Head
from earmark.detector.spans import overlaps
from earmark.detector.training_set import TrainingSet
from earmark.progress import progress
from earmark.threads import parallel_map

_SAME = 0.3  # the intersection over union from which an earlier vector stands for a span


class Source(NamedTuple):
    audio: Mapping[int, Audio]  # by fingerprint; an update has only the new recordings
    embedder: Embedder


class Embedded(NamedTuple):
    events: np.ndarray  # in the training set
    places: np.ndarray  # the same, as a `Head` keeps them
    vectors: np.ndarray


class Embeddings:
    """Embeds events of the training `data` for one head.

    Args:
        data: The training set.
        source: The recordings that were given, and what describes a stretch of them.
        earlier: The same head of the model that is being updated.
        as_clips: Whether an event is heard as `classify` would get it, or with its context.
    """

    def __init__(
        self,
        data: TrainingSet,
        source: Source,
        earlier: Head | None,
        as_clips: bool,
    ) -> None:
        self._data, self._embedder, self._as_clips = data, source.embedder, as_clips
        self._audio = [source.audio.get(take.fingerprint) for take in data.takes]
        self._earlier, numbers = earlier, {t.fingerprint: n for n, t in enumerate(data.takes)}
        spans = []
        for fingerprint, *span in earlier.places.tolist() if earlier else []:
            take = numbers.get(fingerprint)
            kept = [0, 0] if take is None else map(data.takes[take].position, span)
            spans.append([data.starts[take or 0] + frame for frame in kept])
        self._earlier_spans = np.array(spans, int).reshape(-1, 2)

    def available(self, events: np.ndarray) -> np.ndarray:
        """Which of the `events` have audio or an earlier vector."""
        has_audio = np.array([one is not None for one in self._audio])
        return has_audio[self._data.take_of(events[:, 0])] | (self._recalled(events) >= 0)

    def of(self, events: np.ndarray) -> Embedded:
        """The `events`, which must be `available`, with their vectors."""
        data, recalled = self._data, self._recalled(events)
        with progress("Encoding", len(events)) as advance:

            def embed(index: int) -> tuple[list[int], np.ndarray]:
                advance(1)
                start, stop = events[index, :2].tolist()
                number = int(data.take_of(start))
                take, audio = data.takes[number], self._audio[number]
                if audio is None:
                    assert self._earlier
                    row = recalled[index]
                    return self._earlier.places[row].tolist(), self._earlier.vectors[row]
                first = take.original(start - int(data.starts[number]))
                if self._as_clips:
                    vector = self._embedder.clip(audio, first, data.magnitudes((start, stop)))
                else:
                    vector = self._embedder.event(audio, (first, first + stop - start))
                return [take.fingerprint, first, first + stop - start], vector

            places, vectors = zip(*parallel_map(embed, range(len(events))), strict=True)
        return Embedded(events, np.array(places, np.int64), np.array(vectors, np.float16))

    def _recalled(self, events: np.ndarray) -> np.ndarray:
        """The row of the earlier vector that best covers each event, or −1."""
        own, other, shares = overlaps(events, self._earlier_spans)
        order = np.argsort(shares, kind="stable")
        order = order[shares[order] >= _SAME]
        rows = np.full(len(events), -1)
        rows[own[order]] = other[order]  # the last assignment wins
        return rows
