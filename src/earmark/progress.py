"""Progress bars, shown when work takes long and standard error is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY = 1.0
_LAYOUT = "{desc} {percentage:3.0f}% |{bar}| {elapsed} spent, {remaining} left"

Advance = Callable[[float], object]


def unwatched(amount: float) -> None:
    """The `Advance` of work that has no progress bar."""


@contextmanager
def progress(title: str, total: float = 0) -> Iterator[Advance]:
    """Yield a function that takes the amount of work done since its last call.

    With no `total`, only the time spent is shown.
    """
    if not (sys.stderr and sys.stderr.isatty()):
        yield unwatched
        return
    from tqdm import tqdm

    lock, finished = threading.Lock(), threading.Event()
    layout = _LAYOUT if total else "{desc}, {elapsed} spent"
    bar = tqdm(desc=title, total=total, delay=_DELAY, leave=False, miniters=0, bar_format=layout)

    def advance(amount: float) -> None:
        with lock:
            bar.update(min(amount, total - bar.n))

    def keep_the_clock_going() -> None:
        while not finished.wait(_DELAY / 2):
            advance(0)

    threading.Thread(target=keep_the_clock_going, daemon=True).start()
    try:
        yield advance
    finally:
        finished.set()
        with lock:
            bar.close()
