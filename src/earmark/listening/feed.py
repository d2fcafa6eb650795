"""A source read on a thread of its own, so that it never waits for the detector."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter

import numpy as np

from earmark.audio.reading import LOUDEST, MOST_CHANNELS, shape_fault
from earmark.audio.uncompressed import open_array
from earmark.errors import InputError
from earmark.listening.clock import Clock
from earmark.listening.pieces import Break, Notice, Piece, Pieces, Source

_MOST_WAITING = 1 << 22  # samples of all channels: 16 MB, or 87 s of mono at 48 kHz
_CLOSING_SECONDS = 0.5


@dataclass(eq=False)
class Stretch:
    """Unbroken audio of one rate and one number of channels."""

    rate: int
    channels: int
    expansion: float
    lead: float  # the seconds of audio and of gaps before it
    clock: Clock
    since: float  # the monotonic time of its first arrival
    samples: int = 0  # that have arrived


# Samples of a stretch, or None at its end, which may come more than once.
Arrival = tuple[Stretch, np.ndarray | None]


def local_time(unix: float) -> datetime:
    """The `unix` time in this machine's zone, with the offset that held then."""
    return datetime.fromtimestamp(unix, UTC).astimezone()


class Feed:
    """Reads the `source`, and gives each message about it to `tell`."""

    def __init__(self, source: Source, tell: Callable[[str], None]) -> None:
        self._source, self._tell = source, tell
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._waiting: deque[Arrival] = deque()
        self._size, self._changed = 0, threading.Condition()
        self._closed = self._ended = False
        self._error: Exception | None = None

    def start(self) -> None:
        """Begin to read, if that has not begun."""
        if not self._thread.ident:
            self._thread.start()

    def close(self) -> None:
        """Stop reading. A thread that waits for a silent source is left to end with the process."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self._thread.ident:
            self._thread.join(_CLOSING_SECONDS)

    def arrivals(self, step: float, stopped: Callable[[], bool]) -> Iterator[Arrival]:
        """What has come, every `step` seconds, until it ends or `stopped`. Any error comes last."""
        self.start()
        stretch, is_last = None, False
        while not is_last:
            with self._changed:
                self._changed.wait_for(lambda: self._ended or self._size >= _MOST_WAITING, step)
                is_last = self._ended or stopped()
                waiting, self._waiting, self._size = self._waiting, deque(), 0
                self._changed.notify_all()
            for stretch, block in _joined(waiting):
                yield stretch, block
        if stretch:
            yield stretch, None
        if self._error and not stopped():
            raise self._error

    def _read(self) -> None:
        name = self._source.name
        try:
            with closing(self._source.read()) as pieces:
                for arrival in self._timed(pieces):
                    if not self._put(arrival):
                        return
        except (InputError, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            self._error = InputError(reason if reason.startswith(name) else f"{name}: {reason}")
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _put(self, arrival: Arrival) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._size < _MOST_WAITING)
            self._waiting.append(arrival)
            self._size += 0 if arrival[1] is None else arrival[1].size
            if self._size >= _MOST_WAITING:
                self._changed.notify_all()
            return not self._closed

    def _timed(self, pieces: Pieces) -> Iterator[Arrival]:
        """Each piece in its stretch. A break, or another rate or number of channels, ends one."""
        stretch, is_broken, last_arrival = None, False, 0.0
        for piece in pieces:
            if isinstance(piece, Notice):
                self._say(piece.text)
                continue
            if isinstance(piece, Break):
                self._say(piece.reason)
                is_broken = True
                if stretch:
                    yield stretch, None
                continue
            now, shape = time.monotonic(), (piece.rate, piece.samples.shape[1])
            _check(piece)
            if not stretch or is_broken or shape != (stretch.rate, stretch.channels):
                if stretch:
                    yield stretch, None
                gap = (
                    max(0, now - last_arrival - len(piece.samples) / piece.rate)
                    if is_broken
                    else None
                )
                stretch, is_broken = self._next_stretch(stretch, piece, gap), False
            stretch.samples, last_arrival = stretch.samples + len(piece.samples), now
            stretch.clock.note(stretch.samples / piece.rate, time.time(), now - stretch.since)
            yield stretch, piece.samples
        if not stretch:
            raise InputError("holds no audio")

    def _next_stretch(self, last: Stretch | None, piece: Piece, gap: float | None) -> Stretch:
        rate, channels, began, lead = piece.rate, piece.samples.shape[1], time.time(), 0.0
        form = f"{rate} Hz with {channels} channel{'s' * (channels > 1)}"
        if not last:
            self._say(f"listening at {form}")
        else:
            length = last.samples / last.rate
            lead, ended = last.lead + length + (gap or 0), last.clock.start(length) + length
            began = max(began, ended)  # a recording runs ahead of the clock
            if gap is not None:
                self._say(f"is back after a gap of {gap:.1f} s, which began at {_shown(ended)}")
            if (rate, channels) != (last.rate, last.channels):
                self._say(f"changed to {form}")
        clock = Clock(began, self._source.burst)
        return Stretch(rate, channels, piece.expansion, lead, clock, time.monotonic())

    def _say(self, news: str) -> None:
        self._tell(f"{_shown(time.time())} {self._source.name}: {news}")


def _check(piece: Piece) -> None:
    if fault := shape_fault(len(piece.samples), piece.rate):
        raise InputError(fault)
    if piece.samples.shape[1] > MOST_CHANNELS:
        raise InputError(f"has more than {MOST_CHANNELS:,} channels")
    if not np.abs(piece.samples).max() < LOUDEST:
        raise InputError("holds samples that are NaN, infinite or absurdly large")


def _shown(unix: float) -> str:
    return local_time(unix).isoformat(timespec="seconds")


def _joined(arrivals: deque[Arrival]) -> Iterator[Arrival]:
    """The same audio in as few blocks as a file has, since each push has a fixed cost."""
    for stretch, own in groupby(arrivals, itemgetter(0)):
        blocks = [block for _, block in own]
        if samples := [block for block in blocks if block is not None]:
            for block in open_array(np.concatenate(samples), stretch.rate).blocks():
                yield stretch, block
        if blocks[-1] is None:
            yield stretch, None
