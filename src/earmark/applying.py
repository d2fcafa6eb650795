"""A model applied to many recordings. One that cannot be read does not stop the others."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from earmark.audio.finding import find_audio
from earmark.audio.reading import (
    Audio,
    Salvaged,
    duration,
    expansion,
    file_duration,
    from_array,
    salvaged,
    trimmed,
)
from earmark.errors import InputError, refuse
from earmark.files import stamp
from earmark.labels.annotation import SAMPLES, Detection
from earmark.labels.tables import names_in, table_text
from earmark.model import Method, Threshold
from earmark.progress import Advance, progress
from earmark.resuming import Store, keep, recall
from earmark.streaming import as_results, find_events
from earmark.threads import parallel_map

if TYPE_CHECKING:
    import pandas as pd

CLASSIFY_COLUMNS = ("filename", "event_label", "score")
DETECT_COLUMNS = ("filename", "onset", "offset", "event_label", "score")
_SHORT_SECONDS = 120  # shorter recordings run side by side; a longer one gets all the cores

Row = tuple[Any, ...]


class Source(NamedTuple):
    name: str
    audio: Audio


class Outcome(NamedTuple):
    """A recording's `Detection`s, or its class and score. A truncated one also has a problem."""

    source: Source
    rows: Sequence[Row]
    problem: str | None = None
    read: bool = True  # in whole or in part
    recalled: bool = False  # from an earlier run


def find_sources(audio: Any) -> list[Source]:
    """Each recording once, in order.

    Args:
        audio: A file, a folder or (samples, rate), or a list of those.
    """
    if isinstance(audio, np.ndarray) and audio.dtype.kind in "fiu":
        raise InputError("samples need their rate: pass (samples, rate)")
    is_frame = hasattr(audio, "columns")  # listing one would give the names of its columns
    is_single = isinstance(audio, str | bytes | os.PathLike) or is_frame or _is_pair(audio)
    items = list(audio) if isinstance(audio, Iterable) and not is_single else [audio]
    sources: dict[object, Source] = {}
    real = cache(os.path.realpath)
    for number, item in enumerate(items, 1):
        if _is_pair(item):
            name = SAMPLES if len(items) == 1 else f"<samples {number}>"
            sources[number] = Source(name, from_array(*item))
        elif isinstance(item, str | os.PathLike):
            # A folder with no audio, or that cannot be read, is reported when its turn comes.
            found = os.path.isdir(item) and find_audio(Path(item), keep_unreadable=True)  # noqa: PTH112
            for path in found or [Path(item)]:
                folder, name = os.path.split(path)
                sources.setdefault((real(folder), name), Source(str(path), path))
        else:
            raise InputError(f"audio is paths or (samples, rate), not {type(item).__name__}")
    return list(sources.values())


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], Real)


def classify_each(
    model: Method, sources: list[Source], store: Store | None = None
) -> list[Outcome]:
    """Each recording's best class and its score.

    Args:
        model: A fitted method.
        sources: The recordings.
        store: Has the results of an earlier run, and takes those of this one.
    """

    def classify(audio: Audio, advance: Advance) -> list[Row]:
        label, score = model.best_class(trimmed(audio), advance)
        return [(label, round(float(score), 3))]

    return _each("Classifying", sources, classify, store)


def detect_each(
    model: Method, sources: list[Source], threshold: Threshold = None, store: Store | None = None
) -> list[Outcome]:
    """Each recording's events, at the times and frequencies that an editor shows.

    Args:
        model: A fitted method.
        sources: The recordings.
        threshold: From 0 to 1. A higher one gives fewer events. By default, the model's own.
        store: Has the results of an earlier run, and takes those of this one.
    """
    thresholds = model.thresholds_for(threshold)
    return _each("Detecting", sources, partial(find_events, model, thresholds), store)


def in_file_time(found: Iterable[Detection], audio: Audio) -> Iterator[Detection]:
    """A method's events as results: rounded, and slowed as much as a time-expanded file is.

    Args:
        found: Events at their true times and frequencies.
        audio: The recording in which they were found.
    """
    return as_results(found, expansion(audio), file_duration(audio))


def _each(
    title: str,
    sources: list[Source],
    work: Callable[[Audio, Advance], Sequence[Row]],
    store: Store | None,
) -> list[Outcome]:
    # Progress counts bytes, as a compressed file must be decoded to learn its length.
    sizes = list(map(_bytes, sources))
    with progress(title, sum(sizes)) as advance:

        def attempt(index: int, longest: float = math.inf) -> Outcome | None:
            source, size = sources[index], sizes[index]
            name, audio = source.name, salvaged(source.audio)
            place = store.place(audio.path) if store and isinstance(audio, Salvaged) else None
            if place and (kept := recall(place)):
                advance(size)
                return Outcome(source, kept[0], kept[1] and f"{name}: {kept[1]}", recalled=True)
            try:
                if (seconds := duration(audio)) > longest:
                    return None
                rows = work(audio, lambda done: advance(size * done / seconds))
            except InputError as error:
                problem = str(error) if str(error).startswith(name) else f"{name}: {error}"
                return Outcome(source, [], problem, read=False)
            fault = audio.fault if isinstance(audio, Salvaged) else None
            if place:
                keep(place, rows, fault)
            return Outcome(source, rows, fault and f"{name}: {fault}")

        short = list(parallel_map(partial(attempt, longest=_SHORT_SECONDS), range(len(sources))))
        return cast(list[Outcome], [done or attempt(index) for index, done in enumerate(short)])


def _bytes(source: Source) -> int:
    name, audio = source
    return audio[0].nbytes if isinstance(audio, tuple) else stamp(Path(name))[0]


def problems(outcomes: Iterable[Outcome]) -> list[str]:
    """A line for each recording that could not be read whole.

    Args:
        outcomes: From `detect_each` or `classify_each`.
    """
    return [outcome.problem for outcome in outcomes if outcome.problem]


def table(outcomes: list[Outcome], columns: tuple[str, ...], path: Path | None) -> str:
    """The text of a table. If nothing was read, it is refused, so that an older table stays.

    Args:
        outcomes: From `detect_each` or `classify_each`.
        columns: `DETECT_COLUMNS` or `CLASSIFY_COLUMNS`.
        path: Where the table will lie, or None for standard output.
    """
    if not any(outcome.read for outcome in outcomes):
        refuse(problems(outcomes))
    names = names_in(path, [outcome.source.name for outcome in outcomes])
    cells = [(names[one.source.name], *row)[: len(columns)] for one in outcomes for row in one.rows]
    return table_text(columns, cells)


def as_frame(outcomes: list[Outcome], columns: tuple[str, ...]) -> pd.DataFrame:
    """The rows as a DataFrame. Any problem raises an `InputError` whose `results` holds it.

    Args:
        outcomes: From `detect_each` or `classify_each`.
        columns: `DETECT_COLUMNS` or `CLASSIFY_COLUMNS`.
    """
    rows = [(outcome.source.name, *row) for outcome in outcomes for row in outcome.rows]
    frame = rows_frame(rows, columns)
    if lines := problems(outcomes):
        error = InputError("\n".join(lines))
        error.results = frame
        raise error
    return frame


def rows_frame(rows: Iterable[Row], columns: tuple[str, ...]) -> pd.DataFrame:
    """The first cells of the `rows` under these `columns`, with the right types even if empty."""
    import pandas as pd

    types = {name: str if name in ("filename", "event_label") else float for name in columns}
    return pd.DataFrame([row[: len(columns)] for row in rows], columns=list(columns)).astype(types)
