"""Detection on samples as they arrive. Files take the same path, so both give the same events.

Every stage looks a fixed number of frames back and ahead. A block is computed with that much on
each side, so how the samples are cut into blocks changes nothing.
"""

from collections.abc import Iterator

import numpy as np

from earmark.audio.features import Analyser, MelSettings
from earmark.detector import network
from earmark.detector.decoding import Candidate, Decoder
from earmark.detector.detector import Detector
from earmark.detector.front_end import BANDS
from earmark.detector.settings import Settings
from earmark.labels.annotation import Detection
from earmark.threads import parallel_map

BLOCK_FRAMES = 8192  # the most that one thread takes at once
LIVE_FRAMES = 16  # the fewest that are worth computing
_JUDGED_AT_ONCE = 256  # candidates
_BAND_DEPTH = 10  # an event's bands hold a hundredth of its strongest band's power, or more


class Stream:
    """Finds the `classes` in audio at this `rate`. `wait` is how many frames to gather at least.

    Args:
        detector: For the bands that the rate fills.
        classes: Their names.
        ranges: For each class, the span of the bands in which it was marked.
        features: The model's.
        settings: The model's.
        rate: Of the samples, in Hz.
        wait: More is quicker for a file; less reports a live event sooner.
    """

    def __init__(
        self,
        detector: Detector,
        classes: list[str],
        ranges: np.ndarray,
        features: MelSettings,
        settings: Settings,
        rate: int,
        wait: int = LIVE_FRAMES,
    ) -> None:
        self._detector, self._classes, self._ranges = detector, classes, ranges
        self._features, self._settings, self._wait = features, settings, wait
        self._analyser = Analyser(features, rate, all_bands=True)
        self._bands = features.bands_at(rate)
        self._members = detector.members(settings)
        self._decoder = Decoder(detector.durations, settings)
        self._arrived: list[np.ndarray] = []
        # Both start at frame `_first`. The floors end where the logits do.
        self._frames = self._floors = np.zeros((0, BANDS), np.float32)
        self._first = 0
        self._going_on: dict[int, tuple[int, Detection]] = {}  # by class, with the frame reached

    def push(self, samples: np.ndarray) -> list[Detection]:
        """The events that have ended, of any score, after these float32 `samples` × channels."""
        self._arrived.append(self._analyser.push(samples))
        return self._advance(last=False) if sum(map(len, self._arrived)) >= self._wait else []

    def flush(self) -> list[Detection]:
        """The remaining events, once the audio has ended."""
        self._arrived.append(self._analyser.flush())
        return self._advance(last=True)

    def _advance(self, last: bool) -> list[Detection]:
        self._frames, self._arrived = np.concatenate([self._frames, *self._arrived]), []
        ready = len(self._frames) - network.LOOKAHEAD * (not last)
        starts = range(len(self._floors), ready, BLOCK_FRAMES)
        blocks = list(
            parallel_map(lambda at: self._predict(at, min(at + BLOCK_FRAMES, ready)), starts)
        )
        self._floors = np.concatenate([self._floors, *(floors for _, floors in blocks)])
        nothing = np.zeros((0, 2, len(self._classes)), np.float32)
        found = self._decoder.push(
            np.concatenate([nothing, *(logits for logits, _ in blocks)]), last
        )
        batches = (found[at : at + _JUDGED_AT_ONCE] for at in range(0, len(found), _JUDGED_AT_ONCE))
        judged = [event for batch in parallel_map(self._judge, batches) for event in batch]
        events = list(self._joined(found, judged, last))
        needed = min(len(self._floors) - network.HISTORY, self._decoder.decided.min() - self._first)
        spent = max(0, needed) // network.STRIDE * network.STRIDE
        self._frames, self._floors = self._frames[spent:], self._floors[spent:]
        self._first += spent
        return sorted(events)

    def _predict(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        begin = max(0, start - network.HISTORY) // network.STRIDE * network.STRIDE
        logits, floors = network.predict(
            self._members, self._frames[begin : stop + network.LOOKAHEAD]
        )
        return logits[start - begin : stop - begin], floors[start - begin : stop - begin]

    def _judge(self, candidates: list[Candidate]) -> list[Detection]:
        spans = [slice(one.start - self._first, one.stop - self._first) for one in candidates]
        spectrograms = [self._frames[span] * (np.arange(BANDS) < self._bands) for span in spans]
        floors = [self._floors[span.start] for span in spans]
        chances = self._detector.chances(candidates, spectrograms, floors, self._settings)
        hop, edges, events = self._features.hop, self._features.edges(), []
        for (start, stop, row, *_), span, chance in zip(candidates, spans, chances, strict=True):
            low, high = self._ranges[row]
            frames, floor = self._frames[span, low:high], np.exp(self._floors[span.start, low:high])
            peaks = frames.max(axis=0)
            # A steady sound is its own background.
            excess = peaks - 3 * floor if (peaks > 3 * floor).any() else peaks
            bands = low + np.flatnonzero(excess >= excess.max() / _BAND_DEPTH)[[0, -1]]
            score = float(chance) * bool(peaks.any())
            frequencies = float(edges[bands[0]]), float(edges[bands[1] + 2])
            events.append(
                Detection(start * hop, stop * hop, self._classes[row], score, *frequencies)
            )
        return events

    def _joined(
        self, candidates: list[Candidate], events: list[Detection], last: bool
    ) -> Iterator[Detection]:
        """A long event is judged in parts, and reported once."""
        for candidate, event in zip(candidates, events, strict=True):
            reached, head = self._going_on.pop(candidate.row, (None, None))
            if head and reached != candidate.start:
                yield head
            elif head:
                lengths = [one.offset - one.onset for one in (head, event)]
                score = float(np.average([head.score, event.score], weights=lengths))
                low, high = min(head.low_freq, event.low_freq), max(head.high_freq, event.high_freq)
                event = Detection(head.onset, event.offset, event.label, score, low, high)
            if candidate.goes_on:
                self._going_on[candidate.row] = candidate.stop, event
            else:
                yield event
        for row, (reached, _) in list(self._going_on.items()):
            if last or self._decoder.decided[row] > reached:
                yield self._going_on.pop(row)[1]
