"""Detecting in a folder that grows: in batches for a cluster, and in each recording only once.

A recording's name decides its batch, so a new one changes one batch. That batch then takes the
events of its other recordings from a store, where they lie under a digest of all they depend on.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from earmark.applying import DETECT_COLUMNS, Outcome, Source, detect_each, find_sources, table
from earmark.audio.finding import find_audio
from earmark.errors import InputError, refuse
from earmark.files import atomic, digest, read_json, write_json
from earmark.labels.annotation import Annotation, Recording
from earmark.labels.data import read_all
from earmark.trained import load

_FEWEST_BATCHES, _MOST_BATCHES = 4, 512
_BATCH_BYTES, _BATCH_FILES = 500 * 10**6, 500
_STORED_TOGETHER = 20  # a job that is killed loses the work on this many recordings at most

Member = tuple[str, tuple[int, ...]]  # a recording's name, with its size in bytes and its dates


def data_digest(
    data: Sequence[Path], label_column: str | None, unlabelled: Sequence[Path] = ()
) -> str:
    """Changes with the labels and the audio. Training will report what cannot be read."""
    try:
        recordings = read_all(data, label_column)
        recordings += [Recording(audio, Annotation()) for _, audio in find_sources(unlabelled)]
    except InputError as error:
        return digest(str(error))
    return digest(
        [
            (one.name, _stamp(Path(one.name)), sorted(map(repr, one.annotation)))
            for one in recordings
        ]
    )


def batch_names(folder: Path) -> list[str]:
    """Such as `3of8`. The count is a power of two, so that it seldom changes."""
    listing = _listing(folder)
    size = sum(stamp[0] for _, stamp in listing)
    wanted = max(_FEWEST_BATCHES, size / _BATCH_BYTES, len(listing) / _BATCH_FILES)
    count = min(_MOST_BATCHES, 2 ** math.ceil(math.log2(wanted)))
    return [f"{number}of{count}" for number in sorted(_batches(folder, count))]


def batch_members(folder: Path, batch: str) -> list[Member]:
    number, count = map(int, batch.split("of"))
    return _batches(folder, count).get(number, [])


def detect_batch(
    model_file: Path,
    members: Iterable[Member],
    threshold: float,
    code: str,
    store: Path,
    output: Path,
) -> None:
    """Write, for each recording, its name, its place in `store`, its events and its problem."""
    with model_file.open("rb") as file:
        settings = (hashlib.file_digest(file, "sha256").hexdigest(), threshold, code)
    places = {name: store / f"{digest((name, stamp, settings))}.json" for name, stamp in members}
    new = [Source(name, Path(name)) for name, place in places.items() if not place.exists()]
    print(f"{len(new)} of {len(places)} recordings are new or changed")
    model, problems = load(model_file).fitted, {}
    for start in range(0, len(new), _STORED_TOGETHER):
        for source, rows, problem in detect_each(model, new[start:][:_STORED_TOGETHER], threshold):
            print(problem or f"{source.name}: {len(rows)} events")
            if problem:
                problems[source.name] = problem
            else:
                write_json(places[source.name], rows)
    entries = [
        (name, place.name, [] if name in problems else read_json(place), problems.get(name))
        for name, place in places.items()
    ]
    write_json(output, entries)


def write_events(batches: Iterable[str], store: Path, output: Path) -> None:
    """Join the batches into one table, and clear the store of what none of them uses."""
    entries = _entries(batches)
    outcomes = [Outcome(Source(name, Path(name)), rows) for name, _, rows, _ in entries]
    with atomic(output) as draft:
        draft.write_bytes(table(outcomes, DETECT_COLUMNS, output).encode(errors="surrogateescape"))
    for unused in set(store.glob("*")) - {store / place for _, place, *_ in entries}:
        unused.unlink()


def refuse_problems(batches: Iterable[str]) -> None:
    refuse(problem for *_, problem in _entries(batches) if problem)


def _entries(batches: Iterable[str]) -> list[Any]:
    entries = (entry for batch in batches for entry in read_json(batch))
    return sorted(entries, key=lambda entry: Path(entry[0]))


@cache
def _listing(folder: Path) -> list[Member]:
    return [(str(path), _stamp(path)) for path in find_audio(folder)]


@cache
def _batches(folder: Path, count: int) -> dict[int, list[Member]]:
    batches: dict[int, list[Member]] = {}
    for name, stamp in _listing(folder):
        number = 1 + int(digest(Path(name).relative_to(folder).parts), 16) % count
        batches.setdefault(number, []).append((name, stamp))
    return batches


def _stamp(path: Path) -> tuple[int, ...]:
    """The last of the three also changes when a copy keeps its source's date."""
    if not path.exists():
        return (0,)  # a link that leads nowhere
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
