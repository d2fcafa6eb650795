"""Running the detector on its own training audio, to find what the labels leave out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from earmark.detector import calibration, network
from earmark.detector.calibration import Calibration, Completeness, Observations, Source
from earmark.detector.decoding import Candidate, Decoder, Durations
from earmark.detector.event_features import COLUMNS, describe
from earmark.detector.evidence import NAMES, evidence
from earmark.detector.folds import Folds
from earmark.detector.front_end import prominence
from earmark.detector.settings import Settings
from earmark.detector.spans import as_events, class_chances, matched
from earmark.detector.training_set import TrainingSet
from earmark.detector.verifier import References, Verifier, middle
from earmark.threads import parallel_map

_CONTEXT = 256  # frames of its take that are heard on each side of a piece
_PASSES = 2  # the second has a verifier that knows the first one's guesses
_SURE = 0.8  # the verifier learns only guesses that are this sure, either way

Layers = Sequence[np.ndarray]


class Finds(NamedTuple):
    """The candidates in the training audio."""

    candidates: list[Candidate]
    events: np.ndarray  # the same, counted from the start of the training set
    features: np.ndarray
    prominences: np.ndarray


class Examples(NamedTuple):
    """The events that stand for the classes: marks, and guesses for weak labels."""

    events: np.ndarray
    durations: Durations
    references: References
    lone: np.ndarray  # classes whose events all lie in one fold, so that none can be held out


class Assessment(NamedTuple):
    finds: Finds
    lone: np.ndarray
    seen: Observations
    evidence: np.ndarray
    calibration: Calibration
    completeness: Completeness
    posteriors: np.ndarray  # that each is true, given the labels too
    is_new: np.ndarray  # whether each is clear of the marks of its class
    guesses: np.ndarray  # the indices of those that the verifier should learn
    guessed_classes: np.ndarray  # guesses × classes

    @property
    def logits(self) -> np.ndarray:
        """That each candidate is true, by the detector alone."""
        return self.calibration.logits(self.evidence, self.finds.events[:, 2])


def scan(
    data: TrainingSet,
    folds: Folds,
    judges: Sequence[Sequence[Layers]],
    durations: Durations,
    settings: Settings,
) -> Finds:
    """Find candidates in all the `data` but clips, each of the `folds` with its own `judges`."""

    def find(piece: int) -> Finds:
        first, last = folds.edges[piece : piece + 2]
        begin, end = data.starts[data.take_of(first) :][:2]
        lead = min(_CONTEXT, first - begin)
        frames = data.magnitudes((first - lead, min(end, last + _CONTEXT)))
        logits, floors = network.predict(judges[folds.folds[piece]], frames)
        found = Decoder(durations, settings).push(logits, last=True)
        found = [one for one in found if lead <= one.start < lead + last - first]
        features = describe([middle(frames[one.start : one.stop], settings) for one in found])
        heights = [prominence(frames[one.start : one.stop], floors[one.start]) for one in found]
        events = as_events(one[:3] for one in found) + np.multiply(first - lead, (1, 1, 0))
        return Finds(found, events, features, np.array(heights))

    pieces = np.flatnonzero(data.kinds[data.take_of(folds.edges[:-1])] != "clip")
    nothing = Finds([], as_events([]), np.zeros((0, COLUMNS), np.float32), np.zeros(0))
    candidates, *arrays = zip(nothing, *parallel_map(find, pieces.tolist()), strict=True)
    return Finds([one for some in candidates for one in some], *map(np.concatenate, arrays))


def assess(
    data: TrainingSet,
    folds: Folds,
    finds: Finds,
    seen: Observations,
    examples: Examples,
    settings: Settings,
    rng: np.random.Generator,
    earlier: Assessment | None = None,
) -> Assessment:
    """Judge the `finds`, each by a verifier that has not heard its group.

    Args:
        data: The training audio and its marks.
        folds: Its groups.
        finds: The candidates.
        seen: What the labels say about them.
        examples: Of the classes.
        settings: The method's constants.
        rng: Samples the guesses.
        earlier: If the networks have learned these marks, an assessment in which they had not. It
            then gives the number of events, and the label frequencies.
    """
    events, classes, references = finds.events, len(data.classes), examples.references
    rows, is_new = events[:, 2], ~matched(events, data.marks, 0)
    is_listed = (seen.labelled & (seen.sources == Source.LISTS))[seen.bags]
    is_unlabelled = data.kinds[data.take_of(events[:, 0])] == "unlabelled"
    priors = settings.listed_bias * is_listed + settings.unlabelled_bias * is_unlabelled
    for _ in range(_PASSES):
        weighed = _held_out_evidence(finds, references, examples, folds, settings)
        if earlier:
            fitted = calibration.rescaled(weighed, rows, _counts(data, earlier, settings), settings)
            completeness = earlier.completeness
        else:
            fitted, completeness = calibration.calibrate(weighed, seen, classes, settings)
        fitted.biases[examples.lone] = settings.lone_bias
        logits = fitted.logits(weighed, rows) + priors
        posteriors = calibration.posteriors(logits, seen, completeness.frequencies)
        # A sound may be of several classes at once, so a guess is a row of chances.
        sureness = np.append(posteriors * is_new, np.ones(len(data.marks)))
        everything = np.vstack([events, data.marks])
        chances = class_chances(events, everything, sureness, classes, settings.match)
        sure = is_new & (np.maximum(chances, 1 - chances) >= _SURE).all(axis=1)
        guesses = rng.permutation(np.flatnonzero(sure))[: settings.verifier_guesses]
        guessed = chances[guesses].round()
        references = examples.references.with_guesses(
            finds.features[guesses], guessed, events[guesses], settings
        )
    if is_listed.any():  # a list needs only one event of its class, which would set the biases low
        counts = np.bincount(rows, posteriors, classes)
        fitted = calibration.rescaled(weighed, rows, counts, settings, settings.usual_list_bias)
    judged = weighed, fitted, completeness, posteriors, is_new, guesses, guessed
    return Assessment(finds, examples.lone, seen, *judged)


def reference_groups(references: References, folds: Folds) -> np.ndarray:
    """The group of each of the `references` in the `folds`; −1 for a decoy."""
    return np.where(references.starts < 0, -1, folds.group_of(references.starts[:, None]))


def _counts(data: TrainingSet, held_out: Assessment, settings: Settings) -> np.ndarray:
    """Each class's events: the likely candidates, and as many more as the marks that had none."""
    marks = data.timed_marks
    found = (1 + matched(marks, held_out.finds.events, settings.match).sum()) / (1 + len(marks))
    likely = np.bincount(held_out.finds.events[:, 2], expit(held_out.logits), len(data.classes))
    return likely / min(1, found / settings.usual_recall)


def _held_out_evidence(
    finds: Finds, references: References, examples: Examples, folds: Folds, settings: Settings
) -> np.ndarray:
    groups, own_groups = folds.group_of(finds.events), reference_groups(references, folds)
    verifier, inverse = Verifier.fit(references, own_groups, settings)
    own_groups[examples.references.targets[:, examples.lone].nonzero()[0]] = -1  # never left out

    def weigh(chosen: np.ndarray) -> np.ndarray:
        held_out = inverse, np.flatnonzero(own_groups == groups[chosen[0]])
        opinion = verifier.judge(
            finds.features[chosen], finds.events[chosen, 2], settings, held_out
        )
        candidates, prominences = [finds.candidates[i] for i in chosen], finds.prominences[chosen]
        return evidence(candidates, opinion, prominences, examples.durations, settings)

    # The candidates lie piece by piece, and a piece is in one group.
    borders = np.flatnonzero(np.diff(folds.piece_of(finds.events[:, 0]))) + 1
    pieces = [piece for piece in np.split(np.arange(len(groups)), borders) if len(piece)]
    return np.vstack([np.zeros((0, len(NAMES))), *parallel_map(weigh, pieces)])
