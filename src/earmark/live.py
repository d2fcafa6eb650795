"""What `Model.stream` gives: it takes a user's chunks of samples, and gives DataFrames."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from earmark.applying import DETECT_COLUMNS, rows_frame
from earmark.audio.chunks import Chunks
from earmark.audio.reading import RATES
from earmark.errors import InputError
from earmark.labels.annotation import SAMPLES, Detection
from earmark.model import Method, Threshold
from earmark.streaming import STEP_SECONDS, EventStream

if TYPE_CHECKING:
    import pandas as pd


class Stream:
    """Finds events in audio as it arrives. Times are seconds since the first sample.

    Args:
        method: A fitted method.
        rate: Of the samples, in Hz.
        threshold: As for `Model.detect`.
    """

    def __init__(self, method: Method, rate: float, threshold: Threshold = None) -> None:
        is_number = isinstance(rate, int | float | np.integer | np.floating)
        if not (is_number and RATES[0] <= rate <= RATES[-1] and rate == int(rate)):
            raise InputError(
                f"the rate must be a whole number from {RATES[0]} to {RATES[-1]:,} Hz, not {rate!r}"
            )
        self._events = EventStream(method, int(rate), threshold)
        self._chunks = Chunks(math.ceil(STEP_SECONDS * rate))
        # Copying a DataFrame is far quicker than making one.
        self._no_events = rows_frame([], DETECT_COLUMNS)
        self._ended = False

    def push(self, samples: Any) -> "pd.DataFrame":
        """The events that are now known to have ended, in the columns of `Model.detect`.

        Args:
            samples: The next floats or integers, however few: mono, or samples × channels.
                Channels × samples is understood too, unless every chunk has 8 samples or fewer.
        """
        if self._ended:
            raise InputError("this stream has been flushed; start another with model.stream(rate)")
        blocks = self._chunks.push(samples)
        return self._table([event for block in blocks for event in self._events.push(block)])

    def flush(self) -> "pd.DataFrame":
        """End the stream, and give the events that `push` has not given."""
        found = [event for block in self._chunks.flush() for event in self._events.push(block)]
        if not self._ended:
            found += self._events.flush()
        self._ended = True
        return self._table(found)

    def _table(self, events: list[Detection]) -> "pd.DataFrame":
        if not events:
            return self._no_events.copy()
        return rows_frame([(SAMPLES, *event) for event in sorted(events)], DETECT_COLUMNS)
