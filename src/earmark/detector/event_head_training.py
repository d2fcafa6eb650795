"""Fitting the head by which an encoder judges candidates, and deciding how much it counts.

It learns marks, rejections, and the detector's own candidates in the training audio. If the classes
differ from false candidates in a narrow band only, the encoder hears just that band, so that the
head does not learn whatever else sings where they do.

Its held-out outputs for true and for false candidates are taken as two normal distributions with
the means P and N and one variance V. An output x then has the log likelihood ratio

    (P − N) / V · (x − (P + N) / 2),

as in linear discriminant analysis. An encoder that cannot tell them apart has P = N, and changes
nothing. New audio holds false candidates of new kinds, which may lie anywhere below the true ones.
So the midpoint is replaced by two bounds: a score is lowered from a little below P, and raised only
from well above the midpoint.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from earmark.audio.features import MelSettings
from earmark.detector import kernel, network
from earmark.detector.augmentation import Rng
from earmark.detector.decoding import Decoder
from earmark.detector.detector import Detector
from earmark.detector.embeddings import Embeddings, Source
from earmark.detector.folds import Folds, make_folds
from earmark.detector.front_end import BANDS
from earmark.detector.heads import EventHead, distances, gram
from earmark.detector.settings import Settings
from earmark.detector.spans import as_events, class_chances, in_turns, matched
from earmark.detector.targets import State, rejections, stated
from earmark.detector.training_set import TrainingSet
from earmark.encoders.encoder import Band
from earmark.threads import parallel_map


@dataclass(frozen=True, kw_only=True)
class EventHeadSettings:
    """Only training needs these, so a model does not keep them."""

    most_marks: int = 500
    most_rejections: int = 300
    most_candidates: int = 600
    least_chance: float = 0.002  # of a candidate; the detector is too sure of its training audio
    ridge: float = 0.5
    doubt_ridge: float = 2.0  # is added for a candidate whose chance is one half
    guess_weight: float = 0.1  # of a candidate that is thought to be true, beside a label
    pooling: float = 3  # a class's means start from those of all classes, as from so many events
    ratio_weight: float = 1.5  # of the log likelihood ratio, beside the detector's logit
    leniency: float = 0.4  # an output so many deviations below P lowers a score
    slack: float = 0.04  # less this much
    caution: float = 2  # an output so many deviations above the midpoint raises a score
    least_variance: float = 0.01
    familiar: tuple[float, float] = (0.5, 0.9)  # quantiles of the distance to the nearest vector
    telling: float = 0.6  # of the clearest difference, for a band to tell a class from the rest
    band_margin: int = 2  # bands
    background_frames: int = 100  # on each side of an event


HEAD = EventHeadSettings()


def fit_event_head(
    data: TrainingSet,
    detector: Detector,
    source: Source,
    earlier: EventHead | None,
    settings: Settings,
    rng: Rng,
) -> EventHead | None:
    """The head that helps `detect`. Clips alone show no false candidate, so they give none.

    Args:
        data: The training audio and its labels.
        detector: Whose candidates the head will judge.
        source: Of their vectors.
        earlier: The head of the model that is being updated.
        settings: The method's constants.
        rng: Samples what is learned.
    """
    folds, classes = make_folds(data, detector.known, settings), len(data.classes)
    found, chances = _candidates(data, folds, detector, settings)
    found, chances, labelled = _with_labels(data, found, chances)
    marks, rejected = data.timed_marks, rejections(data)
    known = np.vstack([marks, rejected, found])
    chances = np.concatenate([np.ones(len(marks)), np.zeros(len(rejected)), chances])
    labelled = np.append(np.ones(len(marks) + len(rejected), bool), labelled)

    gaps = _gaps_by_band(data, known, chances, rng)
    low, high = _telling_band(gaps, data.features)
    if earlier and not source.audio.keys() >= set(earlier.places[:, 0].tolist()):
        low, high = earlier.band.tolist()  # its vectors are needed, and are of its own band
    source = source._replace(embedder=source.embedder._replace(band=(low, high)))
    embeddings = Embeddings(data, source, earlier, as_clips=False)

    kinds = np.split(np.arange(len(known)), np.cumsum([len(marks), len(rejected)]))
    quotas = HEAD.most_marks, HEAD.most_rejections, HEAD.most_candidates
    available, chosen = embeddings.available(known), np.zeros(0, int)
    for kind, most in zip(kinds, quotas, strict=True):
        usable = kind[available[kind]]
        chosen = np.append(chosen, usable[in_turns(known[usable, 2:].tolist(), rng)[:most]])
    if not len(chosen):
        return None
    events, places, vectors = embeddings.of(known[chosen])
    rows, own = events[:, 2], chances[chosen]
    targets = class_chances(events, known, chances, classes, settings.match)
    targets[range(len(rows)), rows] = own
    ridges = HEAD.ridge + HEAD.doubt_ridge * 4 * own * (1 - own)
    similar = kernel.regularised(gram(vectors), ridges)
    outputs = kernel.held_out(similar, folds.group_of(events), 0) @ targets

    true = own * (own > 0.5) * np.where(labelled[chosen], 1, HEAD.guess_weight)
    false = (1 - own) * (own < 0.5)
    slopes, bounds = _discriminant(outputs[range(len(rows)), rows], rows, true, false, classes)
    clearest = data.features.edges()[1 + gaps.argmax(axis=1)]
    slopes *= (low <= clearest) & (clearest <= high)  # an update's new class may lie outside
    coefficients = np.linalg.solve(similar, targets)
    band, familiar = np.array([low, high]), _familiar(places, vectors, settings)
    return EventHead(places, vectors, coefficients, slopes, bounds, band, familiar)


def _candidates(
    data: TrainingSet, folds: Folds, detector: Detector, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """The events that the finished detector finds in the training recordings, and its chances."""
    members = detector.members(settings)

    def search(piece: int) -> tuple[np.ndarray, np.ndarray]:
        first, last = folds.edges[piece : piece + 2]
        frames = data.magnitudes((first, last))
        logits, floors = network.predict(members, frames)
        if not (found := Decoder(detector.durations, settings).push(logits, last=True)):
            return nothing
        heard = [frames[one.start : one.stop] for one in found]
        backgrounds = [floors[one.start] for one in found]
        events = as_events(one[:3] for one in found) + np.multiply(first, (1, 1, 0))
        return events, detector.chances(found, heard, backgrounds, settings)

    nothing = as_events([]), np.zeros(0)
    pieces = np.flatnonzero(data.kinds[data.take_of(folds.edges[:-1])] != "clip").tolist()
    events, chances = map(np.concatenate, zip(nothing, *parallel_map(search, pieces), strict=True))
    return events, chances


def _with_labels(
    data: TrainingSet, events: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates worth learning, their chances given the labels, and which a label decides."""
    takes, rows = data.take_of(events[:, 0]), events[:, 2]
    states = stated(data)[events[:, :2].sum(axis=1) // 2, rows]
    # Marks and rejections are learned in their own right.
    is_new = ~matched(events, np.vstack([data.marks, rejections(data)]), 0)
    kept = is_new & (states != State.UNKNOWN) & (chances >= HEAD.least_chance)
    # A listed class sounds somewhere in its recording, most likely at its best candidate.
    best = np.zeros(data.listed.shape)
    np.maximum.at(best, (takes, rows), chances)
    is_whole = np.array([take.is_whole for take in data.takes])
    listed = data.listed[takes, rows] & is_whole[takes] & kept
    chances = chances / np.where(listed, best[takes, rows], 1)
    chances[states == State.ABSENT] = 0
    return events[kept], chances[kept], (listed | (states == State.ABSENT))[kept]


def _gaps_by_band(
    data: TrainingSet, events: np.ndarray, chances: np.ndarray, rng: Rng
) -> np.ndarray:
    """Classes × bands: how far the true `events`, by their `chances`, lie from the rest."""
    drawn = in_turns(events[:, 2:].tolist(), rng)[: HEAD.most_marks + HEAD.most_candidates]
    events, is_true, contrasts = events[drawn], chances[drawn] > 0.5, []
    levels, reach = data.memory.levels, HEAD.background_frames
    for (start, stop, _), take in zip(events.tolist(), data.take_of(events[:, 0]), strict=True):
        first, last = np.clip([start - reach, stop + reach], *data.starts[take : take + 2])
        peaks = uniform_filter1d(levels[start:stop], 5, axis=0, output=np.float32).max(axis=0)
        contrasts.append(peaks - np.median(levels[first:last], axis=0))
    gaps = np.zeros((len(data.classes), BANDS))
    for row in np.unique(events[is_true, 2]):
        is_own = is_true & (events[:, 2] == row)
        if not is_own.all():
            own, rest = np.compress(is_own, contrasts, 0), np.compress(~is_own, contrasts, 0)
            spread = np.sqrt(own.var(axis=0) + rest.var(axis=0) + 1)
            gaps[row] = np.abs(own.mean(axis=0) - rest.mean(axis=0)) / spread
    return gaps


def _telling_band(gaps: np.ndarray, features: MelSettings) -> Band:
    """Where the classes' `gaps` are widest, if that is a narrow band; or else all frequencies."""
    telling = gaps > HEAD.telling * gaps.max(axis=1, keepdims=True)
    bands, edges = np.flatnonzero(telling.any(axis=0)), features.edges()
    if not len(bands) or np.ptp(bands) > BANDS // 2:
        return 0, features.high
    low, high = np.clip(
        [bands[0] - HEAD.band_margin, bands[-1] + 2 + HEAD.band_margin], 0, BANDS + 1
    )
    return float(edges[low]), float(edges[high])


def _familiar(places: np.ndarray, vectors: np.ndarray, settings: Settings) -> np.ndarray:
    """How near a vector usually lies to one from another recording, or from far away in its own."""
    recordings, starts = places[:, :1], places[:, 1:2]
    close = (recordings == recordings.T) & (np.abs(starts - starts.T) < settings.fold_frames)
    nearest = np.where(close, np.inf, distances(vectors)).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    return np.quantile(nearest, HEAD.familiar) if len(nearest) else np.zeros(2)


def _discriminant(
    outputs: np.ndarray, rows: np.ndarray, true: np.ndarray, false: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's slope and bounds, from held-out `outputs` with weights as true and false."""
    if not (true.any() and false.any()):
        return np.zeros(classes), np.zeros((classes, 2))
    means, variances, errors = [], [], []
    for weights in (true, false):
        mean = np.average(outputs, weights=weights)
        sums, counts = (np.bincount(rows, one, classes) for one in (weights * outputs, weights))
        means.append((sums + HEAD.pooling * mean) / (counts + HEAD.pooling))
        variance = np.average((outputs - mean) ** 2, weights=weights) + HEAD.least_variance
        variances.append(variance)
        errors.append(variance / weights.sum())
    # A difference of one standard error may be chance.
    gaps = np.maximum(0, means[0] - means[1] - np.sqrt(sum(errors)))
    is_shown = np.bincount(rows, true, classes) > 0
    slopes = HEAD.ratio_weight * gaps / np.mean(variances) * is_shown
    midpoints = (means[0] + means[1]) / 2
    lower = np.maximum(midpoints, means[0] - HEAD.leniency * np.sqrt(variances[0]))
    upper = np.maximum(lower, midpoints + HEAD.caution * np.sqrt(np.mean(variances)))
    return slopes, np.c_[lower - HEAD.slack, upper]
