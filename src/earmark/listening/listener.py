"""From a feed's audio to events with clock times."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby, takewhile
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.labels.annotation import Detection
from earmark.listening.clips import Clips
from earmark.listening.feed import Feed, Stretch, local_time
from earmark.model import Method, Threshold
from earmark.streaming import STEP_SECONDS, EventStream


class TimedEvent(NamedTuple):
    time: datetime  # of the onset
    event: Detection  # in seconds since the first sample, with any gaps counted in
    clip: Path | None


class Listener(NamedTuple):
    method: Method
    threshold: Threshold
    clips: Path | None  # the folder for them; without one, no audio is kept
    tell: Callable[[str], None]  # takes warnings

    def events(self, feed: Feed, stopped: Callable[[], bool]) -> Iterator[TimedEvent]:
        """Each event in the `feed` once it has ended. When `stopped`, those under way end too."""
        for stretch, own in groupby(feed.arrivals(STEP_SECONDS, stopped), itemgetter(0)):
            blocks = takewhile(lambda block: block is not None, map(itemgetter(1), own))
            yield from self._events_in(stretch, blocks)

    def _events_in(self, stretch: Stretch, blocks: Iterable[np.ndarray]) -> Iterator[TimedEvent]:
        features, rate = self.method.features, stretch.rate
        stream = EventStream(self.method, rate, self.threshold, stretch.expansion)
        if rate < features.high:
            self.tell(
                f"Audio at {rate} Hz holds nothing above {rate / 2:g} Hz, and the model hears up "
                f"to {features.high:.0f} Hz. Record at a higher rate if its sounds reach that high."
            )
        clips = Clips(self.clips, rate, features.hop) if self.clips else None
        for block in blocks:
            if clips:
                clips.add(block)
            yield from (self._timed(event, stretch, clips) for event in stream.push(block))
        yield from (self._timed(event, stretch, clips) for event in stream.flush())

    def _timed(self, event: Detection, stretch: Stretch, clips: Clips | None) -> TimedEvent:
        onset, offset = event.onset / stretch.expansion, event.offset / stretch.expansion
        time, clip = local_time(stretch.clock.start(offset) + onset), None
        try:
            clip = clips.write(onset, offset, event.label, time) if clips else None
        except OSError as error:  # a full disk must not cost the events too
            self.tell(f"{self.clips}: a clip could not be written: {error.strerror}")
        onset, offset = (round(stretch.lead + seconds, 6) for seconds in event[:2])
        return TimedEvent(time, event._replace(onset=onset, offset=offset), clip)
