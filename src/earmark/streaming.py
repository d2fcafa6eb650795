"""From blocks of samples to results. `detect`, `listen` and `Model.stream` all go through here."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

import numpy as np

from earmark.audio.reading import Audio, expansion, measure, sample_blocks
from earmark.framewise.method import FrameMethod
from earmark.labels.annotation import Detection
from earmark.model import Method, MethodStream, Threshold
from earmark.progress import Advance, unwatched
from earmark.threads import one_blas_thread, thread_count

# Live audio is worked on this often. Each time, the context before it is computed again.
STEP_SECONDS = 0.25
_THREAD_FRAMES = 8192  # of a file, which are gathered for each thread
_MOST_THREADS = 8


class EventStream:
    """A method's stream, whose events are rounded, and dropped if below their class's threshold.

    Args:
        method: A fitted method.
        rate: The true rate of the samples, in Hz.
        threshold: From 0 to 1, for all classes or by class. By default, the model's own.
        expansion: The factor of time expansion, by which the results are slowed.
        live: Whether to work at every push. If not, it gathers enough for all cores.
    """

    def __init__(
        self,
        method: Method,
        rate: int,
        threshold: Threshold = None,
        expansion: float = 1,
        live: bool = True,
    ) -> None:
        thresholds = method.thresholds_for(threshold)
        wait = 1 if live else min(thread_count(), _MOST_THREADS) * _THREAD_FRAMES
        self._stream: MethodStream
        if isinstance(method, FrameMethod):
            lowest = min(thresholds.values())
            self._stream = method.stream(rate, wait, lowest)
            # What was decoded at its own threshold is an event, even if its mean score is lower.
            thresholds |= {name: 0 for name, own in thresholds.items() if own == lowest}
        else:
            self._stream = method.stream(rate, wait)
        self._thresholds, self._rate, self._expansion = thresholds, rate, expansion
        # Between live pushes, BLAS's idle threads would spin at many times the cost of the work.
        self._threads = one_blas_thread if live else nullcontext
        self._samples = 0

    def push(self, block: np.ndarray) -> list[Detection]:
        """The events that have ended after this float32 `block` of samples × channels."""
        self._samples += len(block)
        with self._threads():
            return self._results(self._stream.push(block))

    def flush(self) -> list[Detection]:
        """The remaining events, once the audio has ended."""
        with self._threads():
            return self._results(self._stream.flush()) if self._samples else []

    def _results(self, found: list[Detection]) -> list[Detection]:
        seconds = self._samples / (self._rate / self._expansion)
        results = as_results(found, self._expansion, seconds)
        # The score is compared as it is printed.
        return [event for event in results if event.score >= self._thresholds[event.label]]


def find_events(
    method: Method, threshold: Threshold, audio: Audio, advance: Advance = unwatched
) -> list[Detection]:
    """One recording's events in order of onset, from the stream that live audio takes too.

    Args:
        method: A fitted method.
        threshold: As for an `EventStream`.
        audio: A file or (samples, rate).
        advance: To be called with the seconds of audio done since its last call.
    """
    rate, found = measure(audio)[1], []
    stream = EventStream(method, rate, threshold, expansion(audio), live=False)
    for block in sample_blocks(audio):
        found += stream.push(block)
        advance(len(block) / rate)
    return sorted(found + stream.flush())


def as_results(found: Iterable[Detection], expansion: float, seconds: float) -> Iterator[Detection]:
    """A method's events as users get them: rounded, slowed, and inside the audio.

    Args:
        found: Events at their true times and frequencies.
        expansion: The audio's factor of time expansion.
        seconds: How long it plays.
    """
    end = math.floor(seconds * 1e6) / 1e6  # the last frame may reach past it
    for event in found:
        onset = round(float(event.onset) * expansion, 6)
        offset = round(float(event.offset) * expansion, 6)
        yield event._replace(
            onset=onset,
            offset=min(offset, end) if onset < end else offset,
            score=round(float(event.score), 3),
            low_freq=float(event.low_freq) / expansion,
            high_freq=float(event.high_freq) / expansion,
        )
