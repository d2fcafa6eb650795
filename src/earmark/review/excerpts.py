"""What to train on, so that learning takes seconds however much audio there is.

Labelled recordings go in whole while they are few and short, and otherwise as excerpts around
their marks. A bounded sample of the remaining audio goes in as unlabelled.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.audio.reading import expansion, file_duration, measure, read_stretch, salvaged
from earmark.errors import InputError
from earmark.labels.annotation import Annotation, Mark, Recording
from earmark.review.library import file_rate, key

# Each budget ends at the seconds or at the samples, whichever is reached first.
_WHOLE = (1200, 60e6)
_EXCERPTS = (900, 40e6)
_UNLABELLED = (600, 25e6)
_MARGIN = (0.001, 1 / 30)  # on each side of a mark, as shares of `_EXCERPTS`
_PIECE = 0.05  # the longest piece of unlabelled or of checked audio, as a share of its budget
_LONGEST_EVENT = 0.25  # likewise
_MOST_EXCERPTS = 2  # times their budget, where the least margins do not fit into it
_MOST_TRIED = 400  # recordings, in the search for unlabelled pieces

Span = tuple[float, float]


class _Marked(NamedTuple):
    """A stretch around marks."""

    path: Path
    span: Span
    known: Annotation  # of the whole recording
    first: Mark
    cost: float  # as a share of `_EXCERPTS`


def training_audio(
    labelled: Sequence[Recording], everything: Sequence[Path]
) -> tuple[list[Recording], list[str]]:
    """The recordings for `training.fit`, and a line for each label that had to be left out.

    Args:
        labelled: Files with their marks.
        everything: All files under review.
    """
    problems: list[str] = []
    usable = list(filter(None, (_usable(recording, problems) for recording in labelled)))
    usable.sort(key=lambda one: (measure(one[0])[0], one[0]))
    whole, cut, spent = [], [], 0.0
    for path, known in usable:
        spent += file_duration(path) / _seconds(path, _WHOLE)
        if spent <= 1 or known.kind in ("weak", "clip"):
            whole.append(Recording(salvaged(path), known))
        else:
            cut.append((path, known))
    margin = float(np.clip(0.5 / max(1, sum(len(known) for _, known in cut)), *_MARGIN))
    wanted = [one for path, known in cut for one in _around(path, known, margin)]
    if len(kept := _within_budget(wanted)) < len(wanted):
        problems.append(
            f"There are too many marks to learn while you wait, so the model has {len(kept):,} of "
            f"the {len(wanted):,} marked stretches. `earmark train` takes up to 10 hours."
        )
    taken: dict[str, list[Span]] = {key(one.name): [(0, math.inf)] for one in whole}
    for one in wanted:
        taken.setdefault(key(one.path), []).append(one.span)
    excerpts = []
    for one in kept:
        try:
            excerpts.append(_excerpt(one.path, one.span, one.known))
        except InputError as error:
            problems.append(str(error))
    return [*whole, *excerpts, *_unlabelled(everything, taken)], list(dict.fromkeys(problems))


def _seconds(path: Path, budget: tuple[float, float]) -> float:
    """How much of this file fills a `budget`."""
    channels = read_stretch(path, 0, 1).shape[1]
    return min(budget[0], budget[1] / file_rate(path) / channels)


def _usable(recording: Recording, problems: list[str]) -> tuple[Path, Annotation] | None:
    path = Path(recording.name)
    try:
        end = file_duration(path)
        read_stretch(path, 0, 1)
    except InputError as error:
        problems.append(str(error))
        return None
    marks = [
        mark if math.isinf(mark.offset) else mark._replace(offset=min(mark.offset, end))
        for mark in recording.annotation
        if mark.onset <= end
    ]
    if len(marks) < len(recording.annotation):
        problems.append(f"{path}: has marks after its end, at {end:.2f} s, which are left out")
    return path, Annotation(sorted(marks, key=repr))  # the rows' order must not change the model


def _around(path: Path, known: Annotation, margin: float) -> list[_Marked]:
    """Marks that lie close together share a stretch, until that is long."""
    budget, stretches = _seconds(path, _EXCERPTS), list[_Marked]()
    end = file_duration(path)
    for mark in sorted(known, key=lambda mark: mark.onset):
        longest = budget * (_LONGEST_EVENT if mark.presence == "present" else _PIECE)
        start = max(0, mark.onset - margin * budget)
        stop = min(min(mark.offset, mark.onset + longest) + margin * budget, end)
        if stretches and start <= stretches[-1].span[1] and stretches[-1].cost < 2 * _PIECE:
            earlier = stretches.pop()
            start, stop, mark = earlier.span[0], max(stop, earlier.span[1]), earlier.first
        stretches.append(_Marked(path, (start, stop), known, mark, (stop - start) / budget))
    return stretches


def _within_budget(stretches: list[_Marked]) -> list[_Marked]:
    """All, if they fit. Otherwise each class and kind of verdict takes turns, at random."""
    counts, turns = Counter[object](), np.zeros(len(stretches))
    for place in np.random.default_rng(0).permutation(len(stretches)):
        kind = stretches[place].first.label, stretches[place].first.presence
        turns[place] = counts[kind] = counts[kind] + 1
    order = np.argsort(turns, kind="stable")
    fits = np.cumsum([stretches[place].cost for place in order]) <= _MOST_EXCERPTS
    return [stretches[place] for place in sorted(order[fits])]


def _excerpt(path: Path, span: Span, known: Annotation) -> Recording:
    """An array has no expansion, so its marks are in the sound's true time."""
    rate, slower = file_rate(path), expansion(path)
    first = round(span[0] * rate)
    samples = read_stretch(path, first, round(span[1] * rate))
    start, stop = first / rate, (first + len(samples)) / rate

    def moved(mark: Mark) -> Mark:
        # A scrap of a neighbouring event would teach wrong ends.
        inside = min(mark.offset, stop) - max(mark.onset, start)
        is_scrap = inside < min(mark.offset - mark.onset - 2 / rate, (stop - start) / 2)
        return mark._replace(
            presence="unknown" if is_scrap and mark.presence == "present" else mark.presence,
            onset=max(0, mark.onset - start) / slower,
            offset=(min(mark.offset, stop) - start) / slower,
            low_freq=mark.low_freq and mark.low_freq * slower,
            high_freq=mark.high_freq and mark.high_freq * slower,
            extent="event",
        )

    near = (mark for mark in known if mark.onset < stop and start <= mark.offset)
    return Recording((samples, measure(path)[1]), Annotation(map(moved, near)))


def _unlabelled(everything: Sequence[Path], taken: dict[str, list[Span]]) -> Iterator[Recording]:
    """Pieces from as many recordings as the budget allows, in turn, and none that is `taken`."""
    rng = np.random.default_rng(0)
    paths = [everything[number] for number in rng.permutation(len(everything))[:_MOST_TRIED]]
    queues, spent = [_pieces(path, taken.get(key(path), [])) for path in paths], 0.0
    while queues and spent < 1:
        queue = queues.pop(0)
        if found := next(queue, None):
            yield found[0]
            spent += found[1]
            queues.append(queue)


def _pieces(path: Path, taken: list[Span]) -> Iterator[tuple[Recording, float]]:
    """In random order, each with its share of the budget. The search reports what is unreadable."""
    with suppress(InputError):
        budget, end = _seconds(path, _UNLABELLED), file_duration(path)
        edges = np.linspace(0, end, math.ceil(end / (_PIECE * budget)) + 1).tolist()
        for at in np.random.default_rng(0).permutation(len(edges) - 1):
            start, stop = edges[at : at + 2]
            if not any(first < stop and start < last for first, last in taken):
                yield _excerpt(path, (start, stop), Annotation()), (stop - start) / budget
