"""The clock time of a place in the audio.

Counting samples would drift, by 9 s a day for a sound card that is 100 ppm off, and would miss
audio that was lost unnoticed. Times of arrival do not drift, but are late by an unknown delay. So
each arrival bounds when the audio began, and the earliest bound from any later piece is the best.
"""

import threading
from bisect import bisect_left
from collections import deque
from operator import itemgetter

_MOST_BOUNDS = 10_000  # these span minutes, which is longer than any event waits
LONGEST_BURST = 60.0  # seconds; Icecast and HLS start a listener in the past
_SETTLING = 2.0  # seconds at the pace of real time, which show that a burst is over
_FASTEST = 1.01  # times real time; no sound card is that far off


class Clock:
    """For one unbroken stretch of audio. One thread may add to it while another reads it.

    Args:
        began: The Unix time at which the audio began to arrive.
        burst: The seconds of past audio that may come at once. If more comes, it is a recording,
            and is timed as if it were played from `began`. That is taken back if the audio slows
            to real time within the `LONGEST_BURST`.
    """

    def __init__(self, began: float, burst: float) -> None:
        self.began, self._burst, self._lock = began, burst, threading.Lock()
        # Seconds of audio, and when it began as seen from there. Both rise along the queue.
        self._bounds: deque[tuple[float, float]] = deque(maxlen=_MOST_BOUNDS)
        self._is_recording = False
        self._lead = self._led_at = 0.0  # the most that the audio has run ahead, and when

    def note(self, seconds: float, now: float, elapsed: float) -> None:
        """Note an arrival.

        Args:
            seconds: Of audio so far.
            now: The Unix time.
            elapsed: The seconds since the first arrival, on a clock that nobody sets.
        """
        with self._lock:
            if (lead := seconds - _FASTEST * elapsed) > self._lead:
                self._lead, self._led_at = lead, elapsed
            is_gaining = elapsed - self._led_at < _SETTLING
            self._is_recording = self._lead > (self._burst if is_gaining else LONGEST_BURST)
            while self._bounds and self._bounds[-1][1] >= now - seconds:
                self._bounds.pop()
            self._bounds.append((seconds, now - seconds))

    def start(self, seconds: float) -> float:
        """The Unix time from which to count places near so many `seconds` into the audio."""
        with self._lock:
            if self._is_recording:
                return self.began
            later = bisect_left(self._bounds, seconds, key=itemgetter(0))
            return self._bounds[min(later, len(self._bounds) - 1)][1]
