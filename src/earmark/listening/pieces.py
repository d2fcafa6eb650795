"""What a source gives: pieces of audio, and reports of where audio is missing."""

import time
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from earmark.audio.stream import IncompleteError
from earmark.errors import InputError
from earmark.listening.clock import LONGEST_BURST

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0  # seconds between attempts to reconnect


class Piece(NamedTuple):
    samples: np.ndarray  # float32, samples × channels
    rate: int  # the true one, in Hz
    expansion: float = 1  # the factor of a time-expanded file


class Break(NamedTuple):
    """The next piece does not follow on from the last."""

    reason: str


class Notice(NamedTuple):
    """News of the source, which changes nothing for the next piece."""

    text: str


Pieces = Generator[Piece | Break | Notice]


class Source(NamedTuple):
    name: str  # safe to print
    read: Callable[[], Pieces]
    burst: float = LONGEST_BURST  # see `Clock`
    cannot_wait: bool = False  # its writer is running already, and overruns unless it is read


def reconnecting(connect: Callable[[], Pieces]) -> Pieces:
    """The pieces from `connect`, which is called again after an `InputError`, ever less often.

    An error before any audio is raised, as it is most likely a wrong name. So is the
    `IncompleteError` of a damaged file, which would be no better the next time.
    """
    pause, has_worked = FIRST_PAUSE, False
    while True:
        first = None
        try:
            for piece in connect():
                first, has_worked = first or time.monotonic(), True
                yield piece
            return
        except InputError as error:
            if not has_worked or isinstance(error, IncompleteError):
                raise
            if first and time.monotonic() - first > pause:
                pause = FIRST_PAUSE
            yield Break(f"{error}; trying again in {pause:g} s")
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
