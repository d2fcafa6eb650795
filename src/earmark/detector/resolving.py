"""From weak labels to timed events, by the cut and the assumption that predict the lists best."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from earmark.detector import sharing
from earmark.detector.candidates import Candidates
from earmark.detector.cutting import USUAL_CUT, Cut
from earmark.detector.description import EMPHASES
from earmark.detector.naming import regress
from earmark.detector.sharing import Assumption, Bags, Shares
from earmark.detector.tracks import OTHER, UNSURE, Track
from earmark.threads import parallel_map

# The first of each is the default.
CUTS = [USUAL_CUT, Cut(0), Cut(4), Cut(16), Cut(9, steady=True), Cut(100, 50, crowded=True)]
ASSUMPTIONS = [Assumption(False, 0.02), Assumption(False, 0.5)]
ASSUMPTIONS += [Assumption(True, 0.02), Assumption(True, 0.3)]
_MOST_EVENTS = 2500
_MOST_TRIED = 700  # events on which the settings are compared
_FEWEST_TO_CLUSTER = 30
_FOLDS = 4


class Resolved(NamedTuple):
    tracks: list[Track]
    cut: Cut
    found: dict[int, float]  # per class, the share of its recordings in which it is found unseen


class _Trial(NamedTuple):
    confusion: float
    cut: Cut
    emphasis: tuple[float, ...]
    assumption: Assumption


def resolve(tracks: list[Track], classes: int, seed: int) -> Resolved:
    """Give each weakly labelled track its events."""
    candidates = Candidates(tracks, classes, seed)

    def attempt(cut: Cut, emphasis: tuple[float, ...]) -> list[_Trial]:
        bags = candidates.gather(cut, emphasis, _MOST_TRIED)[1]
        graphs, vouched, trials = sharing.graphs(bags), bags.vouched(), []
        # Clusters need many events; and windows of one event are neighbours, which proves nothing.
        clusters = len(bags.bag) >= _FEWEST_TO_CLUSTER and vouched.any() and not cut.crowded
        # Each departure from the defaults must gain more than chance would on so many labels.
        labels = 1 + bags.listed[:, vouched].sum()
        margin = 1 + 1.6 / labels**0.5
        for assumption in ASSUMPTIONS:
            if assumption.complete or clusters:
                shares = sharing.share(bags, graphs, assumption, seed).probabilities
                defaults = [cut == CUTS[0], emphasis == EMPHASES[0], assumption == ASSUMPTIONS[0]]
                defaults.append(cut.apart > 0 and not cut.crowded)  # those two break events up
                confusion = sharing.confusion(bags, graphs, shares) + 0.01 + 2 / labels
                trials.append(
                    _Trial(confusion / margin ** sum(defaults), cut, emphasis, assumption)
                )
        return trials

    best = min(chain(*parallel_map(lambda cut: attempt(cut, EMPHASES[0]), CUTS)))
    others = parallel_map(lambda emphasis: attempt(best.cut, emphasis), EMPHASES[1:])
    _, cut, emphasis, assumption = min(chain([best], *others))

    events, bags = candidates.gather(cut, emphasis, _MOST_EVENTS)
    shares = sharing.share(bags, sharing.graphs(bags), assumption, seed, effort=2)
    guesses = dict(zip(events, _decided(bags, shares, assumption), strict=True))
    resolved = list(tracks)
    for index in candidates.weak:
        resolved[index] = tracks[index]._replace(events=candidates.events(index, cut, guesses))
    bags = candidates.gather(cut, emphasis, _MOST_TRIED)[1]
    return Resolved(resolved, cut, _cross_validated(bags, assumption, seed))


def _decided(bags: Bags, shares: Shares, assumption: Assumption) -> list[int]:
    """Each event's class. No class is left without an event while another has one to spare."""
    chances, classes = shares.probabilities, bags.listed.shape[1]
    rows = np.where(chances.max(axis=1) > 0.5, chances.argmax(axis=1), UNSURE)
    # Where lists are far from complete, an event that got no class may yet have one.
    rows[rows == classes] = OTHER if assumption.complete or shares.listing_rate > 0.7 else UNSURE
    for row in sorted(set(range(classes)) - set(rows.tolist())):
        spare = (rows < 0) | (np.bincount(rows - OTHER)[rows - OTHER] > 1)
        claims = (chances[:, row] + 1e-9) * bags.listed[bags.bag, row] * spare
        if claims.any():
            rows[claims.argmax()] = row
    return rows.tolist()


def _cross_validated(bags: Bags, assumption: Assumption, seed: int) -> dict[int, float]:
    """A listed class is found if it is the best class of some event in the held-out recording."""
    folds = np.where(bags.closed, -1, np.arange(len(bags.closed)) % _FOLDS)

    def test(fold: int) -> list[tuple[int, bool]]:
        kept = folds != fold
        train = kept[bags.bag]
        if kept.all() or not bags.listed[kept].any():
            return []
        bag = (np.cumsum(kept) - 1)[bags.bag[train]]
        rest = Bags(
            bags.scaled[train], bag, bags.source[train], bags.listed[kept], bags.closed[kept]
        )
        shares = sharing.share(rest, sharing.graphs(rest), assumption, seed).probabilities
        named = regress(bags.scaled, rest.scaled, shares).argmax(axis=1)
        return [
            (row, row in named[bags.bag == held])
            for held in np.flatnonzero(~kept)
            for row in np.flatnonzero(bags.listed[held] & rest.listed.any(axis=0)).tolist()
        ]

    trials = list(chain(*parallel_map(test, range(_FOLDS))))
    return {row: float(np.mean([hit for r, hit in trials if r == row])) for row in dict(trials)}
