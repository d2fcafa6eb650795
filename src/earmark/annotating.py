"""Detecting in a folder that grows: in batches for a cluster, and in each recording only once.

A recording's name decides its batch, so a new one changes one batch. That batch then takes the
events of its other recordings from a `Store`, as a resumed `earmark detect` does.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from earmark.applying import (
    DETECT_COLUMNS,
    Outcome,
    Source,
    detect_each,
    find_sources,
    problems,
    table,
)
from earmark.audio.finding import find_audio
from earmark.errors import InputError, refuse
from earmark.files import digest, read_json, stamp, write_json, write_text
from earmark.labels.annotation import Annotation, Recording
from earmark.labels.data import read_all
from earmark.resuming import Store
from earmark.trained import load

_FEWEST_BATCHES, _MOST_BATCHES = 4, 512
_BATCH_BYTES, _BATCH_FILES = 500 * 10**6, 500

Member = tuple[str, tuple[int, ...]]  # a recording's name, with its size in bytes and its dates


def data_digest(
    data: Sequence[Path],
    label_column: str | None,
    unlabelled: Sequence[Path] = (),
    label: str | None = None,
) -> str:
    """A digest of the labels and the audio. What cannot be read is left for training to report.

    Args:
        data: The tables and folders to train on.
        label_column: The column of labels, where a table has several.
        unlabelled: Files and folders of audio about which nothing is known.
        label: The class of the events that have no label.
    """
    try:
        recordings = read_all(data, label_column, label)
        recordings += [Recording(audio, Annotation()) for _, audio in find_sources(unlabelled)]
    except InputError as error:
        return digest(str(error))
    return digest(
        [(one.name, stamp(Path(one.name)), sorted(map(repr, one.annotation))) for one in recordings]
    )


def batch_names(folder: Path) -> list[str]:
    """Such as `3of8`. The count is a power of two, so that it seldom changes.

    Args:
        folder: Holds the recordings, at any depth.
    """
    listing = _listing(folder)
    size = sum(version[0] for _, version in listing)
    wanted = max(_FEWEST_BATCHES, size / _BATCH_BYTES, len(listing) / _BATCH_FILES)
    count = min(_MOST_BATCHES, 2 ** math.ceil(math.log2(wanted)))
    return [f"{number}of{count}" for number in sorted(_batches(folder, count))]


def batch_members(folder: Path, batch: str) -> list[Member]:
    """The recordings of one batch. As a rule's parameter, they make it run when one changes.

    Args:
        folder: Holds the recordings, at any depth.
        batch: One of `batch_names`.
    """
    number, count = map(int, batch.split("of"))
    return _batches(folder, count).get(number, [])


def detect_batch(
    model_file: Path,
    members: Iterable[Member],
    threshold: float | None,
    code: str,
    store: Path,
    output: Path,
) -> None:
    """Write each recording's name, its place in `store`, its events and its problem.

    Args:
        model_file: The model to apply.
        members: From `batch_members`.
        threshold: From 0 to 1. A higher one gives fewer events. None is the model's own.
        code: A digest of the code that detects.
        store: The folder that all batches keep their recordings' events in.
        output: The batch's JSON file.
    """
    kept = Store(store, model_file, (threshold, code))
    sources = [Source(name, Path(name)) for name, _ in members]
    outcomes = detect_each(load(model_file).fitted, sources, threshold, kept)
    new = [outcome for outcome in outcomes if not outcome.recalled]
    print(f"{len(new)} of {len(outcomes)} recordings are new or changed")
    for source, rows, problem, *_ in new:
        print(problem or f"{source.name}: {len(rows)} events")
    entries = [(name, kept.place(Path(name)).name, *rest) for (name, _), *rest in outcomes]
    write_json(output, entries)


def write_events(batches: Iterable[str], store: Path, output: Path) -> None:
    """Join the batches into one table, and clear the store of what none of them uses.

    Args:
        batches: The files that `detect_batch` wrote.
        store: The folder of each recording's events.
        output: The table. It stays as it is if no recording could be read.
    """
    outcomes, places = _joined(batches)
    write_text(output, table(outcomes, DETECT_COLUMNS, output))
    for unused in set(store.glob("*")) - {store / place for place in places}:
        unused.unlink()


def refuse_problems(batches: Iterable[str]) -> None:
    """Name all recordings that could not be read whole.

    Args:
        batches: The files that `detect_batch` wrote.
    """
    refuse(problems(read_outcomes(batches)))


def read_outcomes(batches: Iterable[str]) -> list[Outcome]:
    """Each recording's events and problem, in order.

    Args:
        batches: The files that `detect_batch` wrote.
    """
    return _joined(batches)[0]


def _joined(batches: Iterable[str]) -> tuple[list[Outcome], list[str]]:
    entries = [entry for batch in batches for entry in read_json(batch)]
    entries.sort(key=lambda entry: Path(entry[0]))
    outcomes = [Outcome(Source(name, Path(name)), *rest) for name, _, *rest in entries]
    return outcomes, [place for _, place, *_ in entries]


@cache
def _listing(folder: Path) -> list[Member]:
    return [(str(path), stamp(path)) for path in find_audio(folder, keep_unreadable=True)]


@cache
def _batches(folder: Path, count: int) -> dict[int, list[Member]]:
    batches: dict[int, list[Member]] = {}
    for name, version in _listing(folder):
        number = 1 + int(digest(Path(name).relative_to(folder).parts), 16) % count
        batches.setdefault(number, []).append((name, version))
    return batches
