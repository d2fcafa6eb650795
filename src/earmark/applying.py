"""A model applied to many recordings. One that cannot be read does not stop the others."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from earmark.audio.finding import find_audio
from earmark.audio.reading import Audio, duration, from_array, trimmed
from earmark.errors import InputError
from earmark.labels.annotation import Detection
from earmark.labels.tables import name_in, table_text
from earmark.model import Method
from earmark.progress import Advance, progress
from earmark.threads import parallel_map

if TYPE_CHECKING:
    import pandas as pd

CLASSIFY_COLUMNS = ("filename", "event_label", "score")
DETECT_COLUMNS = ("filename", "onset", "offset", "event_label", "score")
_SHORT_SECONDS = 120  # shorter recordings share the cores; a longer one has them all

Row = tuple[Any, ...]


class Source(NamedTuple):
    name: str
    audio: Audio


class Outcome(NamedTuple):
    """A recording's `Detection`s, or its class and score, or else why it has none."""

    source: Source
    rows: Sequence[Row]
    problem: str | None = None


def find_sources(audio: Any) -> list[Source]:
    """The recordings in a path or a (samples, rate) pair, or in a list of those."""
    if isinstance(audio, np.ndarray) and audio.dtype.kind in "fiu":
        raise InputError("samples need their rate: pass (samples, rate)")
    single = isinstance(audio, str | os.PathLike) or not isinstance(audio, Iterable)
    items = [audio] if single or _is_pair(audio) else list(audio)
    sources: dict[object, Source] = {}
    for number, item in enumerate(items, 1):
        if _is_pair(item):
            name = "<samples>" if len(items) == 1 else f"<samples {number}>"
            sources[number] = Source(name, from_array(*item))
        elif isinstance(item, str | os.PathLike):
            # A folder with no audio stands for itself, and is reported when it is read.
            for path in (Path(item).is_dir() and find_audio(Path(item))) or [Path(item)]:
                sources.setdefault((path.parent.resolve(), path.name), Source(str(path), path))
        else:
            raise InputError(f"audio is paths or (samples, rate), not {type(item).__name__}")
    return list(sources.values())


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], Real)


def classify_each(model: Method, sources: list[Source]) -> list[Outcome]:
    def classify(audio: Audio, advance: Advance) -> list[Row]:
        label, score = model.best_class(trimmed(audio), advance)
        return [(label, round(score, 3))]

    return _each("Classifying", sources, classify)


def detect_each(model: Method, sources: list[Source], threshold: float = 0.5) -> list[Outcome]:
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold must be from 0 to 1, not {threshold}")

    def detect(audio: Audio, advance: Advance) -> list[Row]:
        end = math.floor(duration(audio) * 1e6) / 1e6  # the last frame may reach past it
        found = model.find_events(audio, threshold, advance)
        return [
            Detection(
                round(onset, 6), min(round(offset, 6), end), label, round(score, 3), low, high
            )
            for onset, offset, label, score, low, high in found
        ]

    return _each("Detecting", sources, detect)


def _each(
    title: str, sources: list[Source], work: Callable[[Audio, Advance], list[Row]]
) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    seconds: dict[int, float] = {}
    for index, source in enumerate(sources):
        try:
            seconds[index] = duration(source.audio)
        except InputError as error:
            outcomes[index] = Outcome(source, [], str(error))

    with progress(title, sum(seconds.values())) as advance:

        def attempt(index: int) -> Outcome:
            source = sources[index]
            try:
                return Outcome(source, work(source.audio, advance))
            except InputError as error:
                named = str(error).startswith(source.name)
                return Outcome(source, [], str(error) if named else f"{source.name}: {error}")

        short = [index for index in seconds if seconds[index] < _SHORT_SECONDS]
        outcomes.update(zip(short, parallel_map(attempt, short), strict=True))
        outcomes.update({index: attempt(index) for index in seconds if index not in outcomes})
    return [outcomes[index] for index in range(len(sources))]


def table(outcomes: list[Outcome], columns: tuple[str, ...], path: Path | None) -> str:
    """The text of a table that will lie at `path`."""
    names = [name_in(path, outcome.source.name) for outcome in outcomes]
    pairs = zip(names, outcomes, strict=True)
    return table_text(
        columns, [(name, *row)[: len(columns)] for name, outcome in pairs for row in outcome.rows]
    )


def as_frame(outcomes: list[Outcome], columns: tuple[str, ...]) -> "pd.DataFrame":
    """If a recording failed, raises an `InputError` whose `results` holds the others' rows."""
    import pandas as pd

    rows = [(source.name, *row)[: len(columns)] for source, rows, _ in outcomes for row in rows]
    types = {name: str if name in ("filename", "event_label") else float for name in columns}
    frame = pd.DataFrame(rows, columns=list(columns)).astype(types)
    if problems := [outcome.problem for outcome in outcomes if outcome.problem]:
        error = InputError("\n".join(problems))
        error.results = frame
        raise error
    return frame
