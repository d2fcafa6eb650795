"""Sends a script's output to its log. An error that the user can fix gets no traceback."""

import atexit
import gc
import sys
import time
from pathlib import Path
from types import TracebackType

from earmark.errors import InputError


def log_to(path: str) -> None:
    """Call this first in a script.

    Args:
        path: The rule's log file.
    """
    sys.stdout = sys.stderr = Path(path).open("w", buffering=1, errors="replace")  # noqa: SIM115
    sys.excepthook = _explain
    atexit.register(_account)
    # Otherwise Python collects all of Numba's and SciPy's objects at exit, which takes 0.2 s a job.
    atexit.register(gc.freeze)


def _account() -> None:
    """Log the CPU time and peak memory, from which to choose a rule's resources."""
    spent = f"In all: {time.process_time():.1f} s of CPU"
    if sys.platform != "win32":  # Windows has no `resource`
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        spent += f", {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB of memory"
    print(spent)


def _explain(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, InputError):
        for stream in (sys.stderr, sys.__stderr__):
            print(f"Error: {error}", file=stream)
    else:
        sys.__excepthook__(kind, error, trace)
