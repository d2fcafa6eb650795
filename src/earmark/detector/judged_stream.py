"""A stream whose doubtful events are judged by an encoder, so that its cost follows the events."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from earmark.detector import network
from earmark.detector.heads import LAST_FRAMES, Embedder, EventHead
from earmark.detector.segmentation import Span
from earmark.detector.settings import Settings
from earmark.detector.streaming import Stream
from earmark.labels.annotation import Detection

_STEP_FRAMES = 1024  # the most that the detector gathers, or is given, before it reports
_SLACK_FRAMES = 256  # for the analysis window and the decoder's smoothing


class JudgedStream:
    """Gives the events of a `Stream`, with new scores, however the samples are cut.

    An event waits for the context after it, which is half of the encoder's window at most.

    Args:
        start: Makes the detector's stream, given how many frames that should gather.
        head: Rescores the events.
        embedder: Describes them.
        classes: Their names, in the head's order.
        settings: The model's.
        rate: Of the samples, in Hz.
        wait: How many frames to gather, if memory allows it.
    """

    def __init__(
        self,
        start: Callable[[int], Stream],
        head: EventHead,
        embedder: Embedder,
        classes: list[str],
        settings: Settings,
        rate: int,
        wait: int,
    ) -> None:
        self._stream, self._head, self._embedder = start(min(wait, _STEP_FRAMES)), head, embedder
        self._rows, self._rate = {label: row for row, label in enumerate(classes)}, rate
        hop = embedder.features.hop
        self._step = max(1, round(_STEP_FRAMES * hop * rate))
        # An event that was cut for its length is reported when the next candidate has ended.
        late = 2 * settings.longest_candidate + network.LOOKAHEAD + 2 * _STEP_FRAMES + _SLACK_FRAMES
        self._kept = round(((late + LAST_FRAMES) * hop + embedder.encoder.seconds) * rate)
        self._blocks: list[np.ndarray] = []
        self._edges = [0]  # the first sample of each block, and the end of the last
        self._waiting: list[Detection] = []

    def push(self, samples: np.ndarray) -> list[Detection]:
        """The events that have ended, of any score, after these float32 `samples` × channels."""
        events = []
        for at in range(0, len(samples), self._step):
            block = samples[at : at + self._step].copy()  # the caller may use its array again
            self._blocks.append(block)
            self._edges.append(self._edges[-1] + len(block))
            events += self._judged(self._stream.push(block), last=False)
            spent = max(0, bisect_right(self._edges, self._edges[-1] - self._kept) - 1)
            del self._blocks[:spent], self._edges[:spent]
        return sorted(events)

    def flush(self) -> list[Detection]:
        """The remaining events, once the audio has ended."""
        return sorted(self._judged(self._stream.flush(), last=True))

    def _judged(self, found: list[Detection], last: bool) -> list[Detection]:
        events, self._waiting, done = [*self._waiting, *found], [], []
        for event in events:
            row, hop = self._rows[event.label], self._embedder.features.hop
            if self._head.is_worth_judging(row, event.score):
                frames = round(event.onset / hop), round(event.offset / hop)
                span = self._embedder.around(frames, self._rate)
                if span[1] > self._edges[-1] and not last:
                    self._waiting.append(event)
                    continue
                vector = self._embedder.embed(self._samples(span), self._rate)
                event = event._replace(score=self._head.rescored(row, event.score, vector))
            done.append(event)
        return done

    def _samples(self, span: Span) -> np.ndarray:
        first, last = (bisect_right(self._edges, edge) for edge in span)
        held = np.concatenate(self._blocks[first - 1 : last])
        return held[span[0] - self._edges[first - 1] : span[1] - self._edges[first - 1]]
