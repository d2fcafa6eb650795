"""Spreading work over the cores that this process was given."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, islice
from typing import cast

from threadpoolctl import ThreadpoolController

from earmark.errors import InputError, refuse

_WORKER = "earmark-worker"


def thread_count() -> int:
    """`OMP_NUM_THREADS`, which Snakemake sets for each job, or else every usable core."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    if given.isdigit() and int(given) > 0:
        return int(given)
    return os.process_cpu_count() or 1


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits no threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix=_WORKER)


_libraries = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    """A context in which matrix products use one thread each."""
    return _libraries().limit(limits=1, user_api="blas")


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map` on threads: in order, with few items in flight, and serial when nested."""
    workers = 1 if threading.current_thread().name.startswith(_WORKER) else thread_count()
    items = iter(items)
    first = list(islice(items, min(workers, 2)))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    pending: deque[Future[Result]] = deque()
    with one_blas_thread():
        try:
            for item in chain(first, items):
                pending.append(_pool(workers, os.getpid()).submit(function, item))
                if len(pending) > workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def map_or_refuse[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`parallel_map`. If `function` refuses any items, all of those are named together."""

    def attempt(item: Item) -> Result | InputError:
        try:
            return function(item)
        except InputError as error:
            return error

    results = list(parallel_map(attempt, items))
    refuse(str(result) for result in results if isinstance(result, InputError))
    return cast(list[Result], results)
