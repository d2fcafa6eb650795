"""A cross-validated estimate for methods that make none of their own.

For each class, the share of its examples that a model trained without them finds: a clip gets its
class, a listed class is detected in its recording, a timed event is overlapped by a detection.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from earmark.examples import Example
from earmark.labels.annotation import NO_CLASS, Annotation, Detection, Event, class_names
from earmark.progress import progress
from earmark.threads import parallel_map

FOLDS = 3
_MOST_FRAMES = 30_000  # more audio than this is sampled, which makes the estimate cautious
_PIECE_FRAMES = 500


class Fitted(Protocol):
    def classify_spectrogram(self, spectrogram: np.ndarray) -> tuple[str, float]: ...
    def detect_in(self, pieces: list[np.ndarray]) -> list[Detection]: ...


def cross_validate(
    fit: Callable[[list[Example]], Fitted], examples: Sequence[Example], hop: float, seed: int
) -> dict[str, float]:
    """The share found of each class. One that lies in one piece of audio only gets no estimate.

    Args:
        fit: Trains on some of the examples.
        examples: As `targets.by_kind` gives them.
        hop: The seconds between frames.
        seed: Draws the folds.
    """
    pieces = [piece for example in examples for piece in _pieces(example, hop)]
    folds = _stratified_folds(
        [pieces[i] for i in np.random.default_rng(seed).permutation(len(pieces))]
    )

    def test(held_out: list[Example]) -> list[tuple[str, bool]]:
        rest = [piece for fold in folds if fold is not held_out for piece in fold]
        known = set(class_names(piece.annotation for piece in rest))
        tests = [piece for piece in held_out if known.intersection(piece.annotation.labels)]
        if not tests:
            return []
        trained = fit(rest)
        trials = parallel_map(lambda piece: _trials(trained, piece), tests)
        return [trial for found in trials for trial in found if trial[0] in known]

    results: dict[str, list[bool]] = {}
    with progress("Cross-validating", FOLDS) as advance:
        for fold in folds:
            for label, found in test(fold):
                results.setdefault(label, []).append(found)
            advance(1)
    return {label: float(np.mean(results[label])) for label in sorted(results)}


def _trials(model: Fitted, piece: Example) -> list[tuple[str, bool]]:
    kind, labels, events = piece.annotation.kind, piece.annotation.labels, piece.annotation.events
    if kind == "clip":
        return [(labels[0], model.classify_spectrogram(piece.spectrogram)[0] == labels[0])]
    found = model.detect_in([piece.spectrogram])
    if kind == "weak":
        events = tuple(Event(0, np.inf, label) for label in labels)

    def is_found(onset: float, offset: float, label: str) -> bool:
        offset = max(offset, onset + 0.1)  # a point label counts as a tenth of a second
        return any(label == name and a < offset and b > onset for a, b, name, *_ in found)

    return [(event.label, is_found(*event)) for event in events]


def _pieces(example: Example, hop: float) -> Iterator[Example]:
    """A recording with timed events is cut between them, so that one recording is enough."""
    if example.annotation.kind in ("clip", "weak"):
        yield example
        return
    frames, start, reached = example.spectrogram, 0, 0.0
    held: list[Event] = []
    for event in [*example.annotation.events, None]:
        stop = len(frames) if event is None else round((reached + event.onset) / 2 / hop)
        if event is None or (held and event.onset > reached and stop - start >= _PIECE_FRAMES):
            # Long stretches with no event would use up the sample.
            if held:
                start = max(start, int(held[0].onset / hop) - _PIECE_FRAMES)
            stop = min(stop, max(start, int(reached / hop)) + _PIECE_FRAMES)
            shifted = (Event(a - start * hop, b - start * hop, name) for a, b, name in held)
            annotation = Annotation.of_events(shifted) or Annotation([NO_CLASS])
            yield Example(frames[start:stop], annotation)
            start, held = stop, []
        if event:
            held.append(event)
            reached = max(reached, event.offset)


def _stratified_folds(pieces: list[Example]) -> list[list[Example]]:
    """Spread each class over the folds. Every class gets its turn before any gets a second."""
    seen: Counter[str] = Counter()
    turns = []
    for piece in pieces:
        labels = piece.annotation.labels or ("",)
        turns.append((min(seen[label] for label in labels), labels, piece))
        seen.update(labels)
    folds: list[list[Example]] = [[] for _ in range(FOLDS)]
    counts: list[Counter[str]] = [Counter() for _ in folds]
    frames = 0
    for turn, labels, piece in sorted(turns, key=lambda entry: entry[0]):
        if frames > _MOST_FRAMES and turn >= FOLDS:
            break
        loads = [(sorted(count[label] for label in labels), count.total()) for count in counts]
        emptiest = loads.index(min(loads))
        folds[emptiest].append(piece)
        counts[emptiest].update(labels)
        frames += len(piece.spectrogram)
    return folds
