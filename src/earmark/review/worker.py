"""Training and searching, which the learner has a second process do so that the page stays quick.

The search is a generator that this process keeps, and `advance` runs it for about a second. So the
learner can drop it for a better model at any time.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from earmark import training
from earmark.applying import Source, detect_each
from earmark.audio.reading import Salvaged, duration, expansion, measure, sample_blocks
from earmark.errors import InputError
from earmark.labels.annotation import Detection, Recording
from earmark.model import Method, Options
from earmark.registry import DEFAULT_METHOD
from earmark.review.excerpts import training_audio
from earmark.review.finds import NOTHING, Searched, packed
from earmark.streaming import EventStream
from earmark.trained import Model

_NICENESS = 5
_STEP_SECONDS = 0.7
_LONG = (600, 30e6)  # seconds or samples from which a recording is searched in parts
_BATCH_SAMPLES, _MOST_IN_BATCH = 16e6, 64


_search: Iterator[list[Searched]] = iter(())


def in_background[Result](threads: int, work: Callable[..., Result], *arguments: object) -> Result:
    """Do `work` with its `arguments` on that many `threads`, at a lower priority than the page."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
    if hasattr(os, "setpriority"):  # on Linux it holds for this thread and those that it starts
        os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
    return work(*arguments)


def train(
    labelled: Sequence[Recording], everything: Sequence[Path], base: Model | None
) -> tuple[Model | None, list[str]]:
    """A model, unless the labels will not do, and what is wrong with them.

    Args:
        labelled: Files with their marks.
        everything: All files under review.
        base: A model to add to.
    """
    recordings, problems = training_audio(labelled, everything)
    try:
        return training.fit(recordings, DEFAULT_METHOD, Options(), base), problems
    except InputError as error:
        return None, [*problems, *str(error).splitlines()]


def begin(model: Method, files: Sequence[tuple[int, Path]], threshold: float) -> None:
    """Start a search with `model` through numbered `files`, for events from `threshold` up."""
    global _search
    _search = _searching(model, files, threshold)


def advance() -> list[Searched]:
    """The search's next news."""
    return next(_search, [])


def _searching(
    model: Method, files: Sequence[tuple[int, Path]], threshold: float
) -> Iterator[list[Searched]]:
    batch: list[tuple[int, Path]] = []
    size = 0
    for number, path in files:
        try:
            samples, seconds = measure(path)[0], duration(path)
        except InputError:
            samples = seconds = 0  # `detect_each` words the problem
        if seconds > _LONG[0] or samples > _LONG[1]:
            yield from filter(None, [_whole(model, batch, threshold)])
            yield from ([news] for news in _in_parts(model, number, path, threshold))
            batch, size = [], 0
            continue
        batch.append((number, path))
        if (size := size + samples) > _BATCH_SAMPLES or len(batch) == _MOST_IN_BATCH:
            yield _whole(model, batch, threshold)
            batch, size = [], 0
    yield _whole(model, batch, threshold)


def _whole(model: Method, files: Sequence[tuple[int, Path]], threshold: float) -> list[Searched]:
    outcomes = detect_each(model, [Source(str(path), path) for _, path in files], threshold)
    return [
        Searched(
            number,
            packed(map(Detection._make, outcome.rows), number, model.classes),
            problem=outcome.problem,
            read=outcome.read,
        )
        for (number, _), outcome in zip(files, outcomes, strict=True)
    ]


def _in_parts(model: Method, number: int, path: Path, threshold: float) -> Iterator[Searched]:
    """The same events as `detect` gives, as both take the same stream."""
    audio, (length, rate) = Salvaged(path), measure(path)
    events: list[Detection] = []
    done, due = 0, time.monotonic() + _STEP_SECONDS

    def news() -> Searched:
        finds = packed(events, number, model.classes)
        events.clear()
        return Searched(number, finds)

    try:
        stream = EventStream(model, rate, threshold, expansion(path), live=False)
        for block in sample_blocks(audio):
            events += stream.push(block)
            done += len(block)
            if time.monotonic() > due:
                yield news()._replace(reached=done / rate * expansion(path), share=done / length)
                due = time.monotonic() + _STEP_SECONDS
        events += stream.flush()
        yield news()._replace(problem=audio.fault and f"{path}: {audio.fault}")
    except InputError as error:
        problem = f"{path}: {str(error).removeprefix(f'{path}: ')}"
        yield Searched(number, NOTHING, problem=problem, read=False)
