"""From recordings and labels to suggestions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path

import numpy as np

from earmark.applying import Outcome, Source, detect_each
from earmark.audio.features import MelSettings
from earmark.audio.reading import expansion
from earmark.detector.event_features import describe, scaled, scaling
from earmark.detector.front_end import BANDS
from earmark.errors import InputError
from earmark.labels.annotation import Annotation, Detection, Recording
from earmark.model import Method
from earmark.suggesting.lookalikes import Lookalikes, stretch_spectrogram
from earmark.suggesting.selection import Posterior, tempered
from earmark.suggesting.shortlist import SAME_SOUND, Candidate, Shortlist
from earmark.threads import one_blas_thread, parallel_map

MOST_SUGGESTIONS = 500  # choosing takes time with the cube of their number
_SHORTLIST = 400  # candidates, at least
_LONGEST = 400  # frames of a candidate that are described
_LENGTH_SPREAD = 0.35  # of the log duration of a class's events, at least
_ODD_LENGTH = 0.2  # what is left of the worth of a candidate that is far too long or too short

Found = tuple[Source, Iterable[Detection]]


def suggest_each(
    model: Method, sources: list[Source], known: Sequence[Recording], count: int
) -> list[Outcome]:
    """Search the recordings, and give for each the events that `choose` picks, in time order.

    Args:
        model: A fitted method.
        sources: The recordings.
        known: All labels so far.
        count: The most to give, over all the recordings.
    """
    if not (isinstance(count, Integral) and 1 <= int(count) <= MOST_SUGGESTIONS):
        raise InputError(f"the count must be from 1 to {MOST_SUGGESTIONS:,}, not {count!r}")
    outcomes = detect_each(model, sources, 0)
    found = [(one.source, map(Detection._make, one.rows)) for one in outcomes if one.read]
    chosen = defaultdict(list)
    for source, event in choose(model, found, known, count):
        chosen[source.name].append(event)
    return [one._replace(rows=sorted(chosen[one.source.name])) for one in outcomes]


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
    found, labels = list(found), {Path(one.name).resolve(): one.annotation for one in known}
    # Each new verdict changes the seed, so that other audio is searched for lookalikes next time.
    rng = np.random.default_rng(sum(map(len, labels.values())))
    lookalikes = Lookalikes(model, [source for source, _ in found], rng)
    shortlist = Shortlist(max(_SHORTLIST, 3 * count), rng)
    for source, events in found:
        annotation = labels.get(Path(source.name).resolve(), Annotation())
        shortlist.add(source, lookalikes.among(source, list(events), annotation), annotation)
    if not shortlist.doubts:
        return []
    candidates, features = shortlist.candidates(), replace(model.features, bands=BANDS)
    spectrograms = list(parallel_map(lambda one: _spectrogram(one, features), candidates))
    classes = np.array([model.classes.index(one.event.label) for one in candidates])
    logits = tempered(np.array([one.event.score for one in candidates]))
    verdicts = np.array([one.verdict for one in candidates])
    # The root keeps a common class from taking all the questions.
    stakes = np.sqrt([shortlist.doubts[name] for name in model.classes])
    is_audible = [frames.any() for frames in spectrograms]
    worth = _usual_length(candidates, known) * np.isnan(verdicts) * is_audible
    with one_blas_thread():  # the matrices are small, and a training may be using the other cores
        described = describe(spectrograms)
        posterior = Posterior(scaled(described, scaling(described)), classes, logits)
        posterior.observe(verdicts)
        chosen = posterior.most_telling(count, stakes, worth, _same_sounds(candidates))
    return [candidates[index][:2] for index in chosen]


def _spectrogram(candidate: Candidate, features: MelSettings) -> np.ndarray:
    (_, audio), (onset, offset, *_), _ = candidate
    try:
        slower = expansion(audio)
        seconds = min((offset - onset) / slower, _LONGEST * features.hop)
        start = ((onset + offset) / slower - seconds) / 2
        return stretch_spectrogram(audio, start, start + seconds, features)
    except InputError:  # the file has changed since the search, which reports its faults
        return np.zeros((1, BANDS), np.float32)


def _usual_length(candidates: list[Candidate], known: Sequence[Recording]) -> np.ndarray:
    """From 1 down: a right verdict on a find with bad ends would teach the model those ends."""
    lengths = defaultdict(list)
    for onset, offset, label in (event for one in known for event in one.annotation.events):
        if offset > onset:
            lengths[label].append(np.log(offset - onset))
    worth = np.ones(len(candidates))
    own = np.log([max(one.event.offset - one.event.onset, 1e-9) for one in candidates])
    for label, marked in lengths.items():
        low, usual, high = np.quantile(marked, [0.16, 0.5, 0.84])
        odd = (own - usual) / max(_LENGTH_SPREAD, (high - low) / 2)
        alike = [one.event.label == label for one in candidates]
        worth[alike] = np.maximum(np.exp(-(odd**2) / 2), _ODD_LENGTH)[alike]
    return worth


def _same_sounds(candidates: list[Candidate]) -> np.ndarray:
    """Which pairs one verdict would settle, as it may name another class."""
    files = np.unique([one.source.name for one in candidates], return_inverse=True)[1]
    onsets, offsets = np.transpose([one.event[:2] for one in candidates])
    shared = np.minimum.outer(offsets, offsets) - np.maximum.outer(onsets, onsets)
    either = np.maximum.outer(offsets, offsets) - np.minimum.outer(onsets, onsets)
    return (files[:, None] == files) & (shared >= SAME_SOUND * either)
