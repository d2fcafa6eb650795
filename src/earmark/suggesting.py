"""Active learning: which finds to ask a person about."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from earmark.applying import Outcome, Source, detect_each
from earmark.labels.annotation import Annotation, Detection, Recording
from earmark.model import Method

Found = tuple[Source, Iterable[Detection]]


def suggest_each(
    model: Method, sources: list[Source], known: Sequence[Recording], count: int
) -> list[Outcome]:
    """Search the `sources`, and keep in each the events that `choose` picks."""
    outcomes = detect_each(model, sources, 0)
    found = [(one.source, map(Detection._make, one.rows)) for one in outcomes]
    chosen = choose(model, found, known, count)
    return [
        one._replace(rows=[event for source, event in chosen if source is one.source])
        for one in outcomes
    ]


def choose(
    model: Method, found: Iterable[Found], known: Sequence[Recording], count: int
) -> list[tuple[Source, Detection]]:
    """The events whose verdicts would teach the model most, the best first.

    Args:
        model: The one that found them.
        found: Each recording with its events of any score, as `detect_each` gives them.
        known: All labels so far, in the files' own time. The model need not have learned them yet.
        count: The most to give.
    """
    labels = {Path(one.name).resolve(): one.annotation for one in known}
    asked = [
        (source, event)
        for source, events in found
        for event in events
        if not any(
            mark.onset < event.offset and event.onset < mark.offset
            for mark in labels.get(Path(source.name).resolve(), Annotation())
        )
    ]
    return sorted(asked, key=lambda one: abs(one[1].score - 0.6))[:count]
