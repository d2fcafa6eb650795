"""First guesses at the events behind weak labels, which the detector then refines.

Several ways to cut, weights of the features and assumptions about the lists are tried. The one
under which each recording's list is best predicted from the other recordings wins.
"""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from earmark.detector import assignment
from earmark.detector.assignment import Assignment, Assumption, Bags
from earmark.detector.bags import BagMaker, Segment
from earmark.detector.event_features import EMPHASES, Emphasis
from earmark.detector.segmentation import USUAL_CUT, Cut
from earmark.detector.settings import Settings
from earmark.detector.spans import as_events
from earmark.detector.training_set import TrainingSet
from earmark.threads import parallel_map

UNSURE, OTHER = -1, -2  # in place of a class: it may be any class; it is none of them
# The first of each is the default.
CUTS = [USUAL_CUT, Cut(0), Cut(4), Cut(16), Cut(9, kind="steady"), Cut(100, 50, "crowded")]
CUTS += [Cut(12, kind="onsets"), Cut(4, kind="tones")]
ASSUMPTIONS = [Assumption(False, 0.02), Assumption(False, 0.5)]
ASSUMPTIONS += [Assumption(True, 0.02), Assumption(True, 0.3), Assumption(True, 0.7)]


class Guesses(NamedTuple):
    events: np.ndarray  # of a class, `UNSURE` or `OTHER`
    takes: list[int]  # those that were segmented; with many, some are left to the detector
    longest: int  # frames that were described at once


class _Trial(NamedTuple):
    loss: float
    cut: Cut
    emphasis: Emphasis
    assumption: Assumption
    margin: float  # the factor by which the loss may differ by chance

    @property
    def detector_loss(self) -> float:
        """Windows predict lists about as well as events do, but show the detector no ends."""
        return self.loss * self.margin ** (2 * (self.cut.kind == "crowded"))


def guess_events(data: TrainingSet, settings: Settings, seed: int) -> tuple[Guesses, Guesses]:
    """The events in the weakly labelled takes of the `data`, for the classifier and the detector.

    The two differ only where plain windows predict the lists a little better than events do.
    """
    if not data.listed.any():
        nothing = Guesses(as_events([]), [], settings.longest_window)
        return nothing, nothing
    # An echo may far outlast a short call, but the quiet part of a long sound is its own.
    depth = settings.echo_depth if data.features.hop < settings.longest_hop else np.inf
    maker, cuts = BagMaker(data, seed), [cut._replace(depth=depth) for cut in CUTS]

    @cache
    def attempt(cut: Cut, emphasis: Emphasis) -> list[_Trial]:
        bags = maker.gather(cut, emphasis, settings.most_compared)[1]
        graphs, repeated, trials = assignment.graphs(bags, settings), bags.repeated(), []
        # Clusters need many events; and windows of one event are neighbours, which proves nothing.
        clusters = len(bags.bag) >= settings.fewest_to_cluster and repeated.any()
        # Each departure from the defaults must gain more than chance would on so many labels.
        labels = 1 + bags.listed[:, repeated].sum()
        margin = 1 + 1.6 / labels**0.5
        for assumption in ASSUMPTIONS:
            if assumption.complete or (clusters and cut.kind != "crowded"):
                chances = assignment.assign(bags, graphs, assumption, settings, seed).chances
                defaults = [cut == cuts[0], emphasis == EMPHASES[0], assumption == ASSUMPTIONS[0]]
                keeps_whole = cut.apart > 0 and cut.kind in ("bursts", "steady")
                loss = assignment.ranking_loss(bags, graphs, chances) + 0.01 + 2 / labels
                loss /= margin ** (sum(defaults) + keeps_whole)
                trials.append(_Trial(loss, cut, emphasis, assumption, margin))
        return trials

    def choose(loss: Callable[[_Trial], float]) -> _Trial:
        def best_of(trials: Iterable[list[_Trial]]) -> _Trial:
            return min(chain(*trials), key=lambda trial: (loss(trial), trial))

        cut = best_of(parallel_map(lambda cut: attempt(cut, EMPHASES[0]), cuts)).cut
        return best_of(parallel_map(lambda emphasis: attempt(cut, emphasis), EMPHASES))

    guess = cache(lambda trial: _guesses(data, maker, trial, settings, seed))
    return guess(choose(attrgetter("loss"))), guess(choose(attrgetter("detector_loss")))


def _guesses(
    data: TrainingSet, maker: BagMaker, trial: _Trial, settings: Settings, seed: int
) -> Guesses:
    _, cut, emphasis, assumption, _ = trial
    segments, bags = maker.gather(cut, emphasis, settings.most_assigned)
    graphs = assignment.graphs(bags, settings)
    assigned = assignment.assign(bags, graphs, assumption, settings, seed, effort=2)
    rows = dict(zip(segments, _decided(bags, assigned, assumption, settings), strict=True))
    takes = sorted({one.take for one in segments if data.kinds[one.take] in ("weak", "background")})
    events = [_events(data, maker.segments(take, cut), rows) for take in takes]
    return Guesses(as_events(chain(*events)), takes, cut.longest)


def _decided(
    bags: Bags, assigned: Assignment, assumption: Assumption, settings: Settings
) -> list[int]:
    """Each segment's class. No class is left without an event while another has one to spare."""
    chances, classes = assigned.chances, bags.listed.shape[1]
    rows = np.where(chances.max(axis=1) > 0.5, chances.argmax(axis=1), UNSURE)
    # Where lists are far from complete, a segment that got no class may yet have one.
    complete = assumption.complete or assigned.listing_rate > settings.usual_listing_rate
    rows[rows == classes] = OTHER if complete else UNSURE
    for row in sorted(set(range(classes)) - set(rows.tolist())):
        spare = (rows < 0) | (np.bincount(rows - OTHER)[rows - OTHER] > 1)
        claims = (chances[:, row] + 1e-9) * bags.listed[bags.bag, row]
        rows[(claims * spare if (claims * spare).any() else claims).argmax()] = row
    return rows.tolist()


def _events(
    data: TrainingSet, segments: list[Segment], rows: dict[Segment, int]
) -> list[list[int]]:
    """Windows that overlap become one event if they agree, and meet halfway if they do not."""
    steady: list[list[int]] = []
    events: list[list[int]] = []
    for segment in segments:
        take, (start, stop) = segment.take, segment.span
        row = rows.get(segment, UNSURE if data.kinds[take] == "weak" else OTHER)
        overlaps = events and events[-1][1] > start
        if segment.steady:
            steady = [[*data.starts[take : take + 2], UNSURE], [start, stop, row]] * (row >= 0)
        elif overlaps and events[-1][2] == row:
            events[-1][1] = stop
        else:
            if overlaps:
                start = events[-1][1] = (start + events[-1][1]) // 2
            events.append([start, stop, row])
    return [event for event in steady + events if event[0] < event[1]]
