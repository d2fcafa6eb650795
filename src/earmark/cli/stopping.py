"""What Ctrl-C and SIGTERM do."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from earmark.files import discard_drafts


def on_signals(handler: Callable[[int, object], None]) -> None:
    """Give both signals to the `handler`, unless the parent process has said to ignore one."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def stop(number: int, frame: object) -> None:
    """End at once: an exception could be swallowed by a compiler, or wait for busy threads."""
    discard_drafts()
    signal.signal(number, signal.SIG_DFL)
    with suppress(OSError):
        os.write(2, b"\nStopped.\n")
    signal.raise_signal(number)


@contextmanager
def stopping_afterwards() -> Iterator[Callable[[], bool]]:
    """Let the block finish after a signal. It gets a function that says whether one has come.

    Another signal, a second or more later, ends the process at once.
    """
    received: list[tuple[int, float]] = []

    def note(number: int, frame: object) -> None:
        # `timeout` and service managers signal a process and then its group, which is one request.
        if received and time.monotonic() - received[0][1] >= 1:
            stop(number, frame)
        received.append((number, time.monotonic()))

    on_signals(note)
    try:
        yield lambda: bool(received)
    finally:
        on_signals(stop)
    if received:
        stop(received[0][0], None)
