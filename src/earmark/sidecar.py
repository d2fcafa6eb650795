"""A second Python process, for work in small steps, which the GIL keeps threads from sharing.

`multiprocessing` would either fork a process that has threads, or import the user's script again.
This one is started afresh, gets each call through a pipe, and ends when that pipe closes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import IO, Any

from earmark.threads import thread_count

Submit = Callable[..., Callable[[], Any]]


@contextmanager
def sidecar(module: str) -> Iterator[Submit]:
    """Yield `submit(function, *arguments)`, which returns a function that waits for the result.

    With one core there is no second process, and the work is done while its result is awaited.

    Args:
        module: To import there beforehand, while this process prepares the work.
    """
    if thread_count() < 2:
        yield lambda function, *arguments: lambda: function(*arguments)
        return
    one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    environment = os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command, pipe = [sys.executable, "-P", "-m", __name__, module], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process,
        ThreadPoolExecutor(1) as waiting,
    ):

        def call(*work: Any) -> Any:
            assert process.stdin and process.stdout
            try:
                _send(work, process.stdin)
                return pickle.load(process.stdout)
            except EOFError, BrokenPipeError:
                reason = "its second process has ended, perhaps for lack of memory"
                raise ChildProcessError(None, reason, "training") from None

        try:
            yield lambda function, *arguments: waiting.submit(call, function, arguments).result
        finally:
            process.kill()


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve(module: str) -> None:
    """Work on another thread, so that this one notices at once if the first process is killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    import_module(module)

    def answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        _send(function(*arguments), sys.stdout.buffer)

    def fail(failure: Any) -> None:
        threading.__excepthook__(failure)
        os._exit(1)

    threading.excepthook = fail
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            threading.Thread(target=answer, args=pickle.load(sys.stdin.buffer)).start()
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
