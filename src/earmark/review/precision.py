"""The precision of one class at each threshold, from verdicts on a random sample of its finds.

Finds that the training labels answer were chosen with a bias, so they are counted and stand for no
others. The rest are stratified by score. In each stratum they wait in the order of a hash, and the
sample is the run of answered ones at the head of that queue. The hash knows nothing of the model,
so the next model's queue is mostly the same.

The interval is Clopper and Pearson's at Kish's effective sample size, as Korn and Graubard advise
for weighted samples ("Confidence intervals for proportions with small expected number of positive
counts estimated from survey data", 1998), with the correction for a finite population.
"""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from earmark.suggesting.answers import OPEN, RIGHT, UNSURE

STRATA = (0.1, 0.3, 0.5, 0.8)  # the lowest score of each
THRESHOLDS = tuple(step / 100 for step in range(10, 100))
_TAIL = 0.025
_CELL_FRAMES = 48  # an onset may move within a cell of about this length, and keep its hash


class Point(NamedTuple):
    threshold: float
    finds: int  # with that score or more
    taught: int  # those of them that the training labels answer
    sampled: int  # those in the sample
    value: float | None  # none while there is nothing to go by
    low: float
    high: float


def hashes(finds: np.ndarray, names: Sequence[str], label: str, hop: float) -> np.ndarray:
    """A random number for each find, which depends only on its recording, class and rough time.

    Args:
        finds: Those of one class.
        names: Of all recordings.
        label: The class.
        hop: The model's, in seconds.
    """
    seeds = np.array([zlib.crc32(ascii((name, label)).encode()) for name in names], np.uint64)
    cells = finds["onset"] // 2.0 ** round(math.log2(_CELL_FRAMES * hop))
    places = _mixed(_mixed(seeds[finds["recording"]]) + cells.astype(np.uint64))
    order = np.lexsort((finds["onset"], places))
    ranks = np.empty(len(finds), np.uint64)  # among the finds of a cell
    ranks[order] = np.arange(len(finds)) - np.searchsorted(places[order], places[order])
    return _mixed(places + ranks)


def _mixed(values: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values ^ values >> np.uint64(31)


class Sample:
    """The random sample of one class. Each argument has an entry for each find.

    Args:
        scores: From `STRATA[0]` up.
        keys: From `hashes`.
        taught: The `answers` of the marks that the model learns from.
        drawn: Those of the verdicts on random draws.
    """

    def __init__(
        self, scores: np.ndarray, keys: np.ndarray, taught: np.ndarray, drawn: np.ndarray
    ) -> None:
        self._scores, self._drawn = scores, drawn
        self._taught_scores, self._taught = scores[taught != OPEN], taught[taught != OPEN]
        waiting = np.flatnonzero(taught == OPEN)
        waiting = waiting[np.argsort(keys[waiting])]
        strata = np.searchsorted(STRATA, scores[waiting], "right") - 1
        self._queues = [waiting[strata == stratum] for stratum in range(len(STRATA))]
        self._sorted = [np.sort(scores[queue]) for queue in self._queues]
        self._heads = [
            queue[: np.append(drawn[queue] == OPEN, True).argmax()] for queue in self._queues
        ]
        # Verdicts behind a gap, which an earlier model's sample has left.
        self.dormant = int((drawn[waiting] != OPEN).sum()) - sum(map(len, self._heads))

    def next_draws(self, count: int) -> list[int]:
        """The places of up to `count` finds to ask about."""
        sizes = np.array([len(queue) for queue in self._queues])
        # A stratum matters by its share of the finds at the threshold where it begins.
        weights = np.sqrt(sizes / np.cumsum(sizes[::-1])[::-1].clip(1))
        weights[np.array(STRATA) < 0.5] /= 2
        turns = [
            ((place + 0.5) / weight, int(queue[place]))
            for queue, weight in zip(self._queues, weights, strict=True)
            for place in np.flatnonzero(self._drawn[queue] == OPEN)[:count]
        ]
        return [find for _, find in sorted(turns)[:count]]

    def at(self, threshold: float) -> Point:
        """The precision of the finds that score `threshold` or more.

        An unsure verdict counts as wrong for the low end, as right for the high end, and not at all
        for the value. Finds in a stratum that has no verdict yet may be all wrong or all right.
        """
        taught = self._taught[self._taught_scores >= threshold]
        right, unsure = float((taught == RIGHT).sum()), float((taught == UNSURE).sum())
        covered, unseen, spread, seen = 0, 0, 0.0, list[np.ndarray]()
        shares = np.zeros(2)  # of the covered finds: right, and unsure
        for scores, head in zip(self._sorted, self._heads, strict=True):
            size = len(scores) - int(scores.searchsorted(threshold))
            seen.append(said := self._drawn[head[self._scores[head] >= threshold]])
            if not len(said):
                unseen += size
                continue
            covered += size
            shares += size * np.array([(said == RIGHT).mean(), (said == UNSURE).mean()])
            spread += size * (size - len(said)) / len(said)
        verdicts, total = np.concatenate(seen), len(taught) + covered + unseen
        least, most = float(shares[0]), float(shares.sum())
        if spread:
            effective = covered**2 / spread
            least = math.floor(covered * _lower(least / covered, effective))
            most = math.ceil(covered * (1 - _lower(1 - most / covered, effective)))
            least = max(least, int((verdicts == RIGHT).sum()))
            most = min(most, covered - int((~np.isin(verdicts, (RIGHT, UNSURE))).sum()))
        sure = len(taught) + covered - unsure - shares[1]
        has_value = sure > 1e-9 and unseen <= covered
        return Point(
            threshold,
            total,
            len(taught),
            len(verdicts),
            _value(right, len(taught) - unsure, shares, covered, unseen) if has_value else None,
            float(right + least) / max(1, total),
            float(right + unsure + most + unseen) / max(1, total),
        )


def _value(right: float, sure: float, shares: np.ndarray, covered: int, unseen: int) -> float:
    """The sample also stands for the `unseen` finds; those that were taught never do."""
    scale = (covered + unseen) / max(1, covered)
    return float((right + scale * shares[0]) / (sure + scale * (covered - shares[1])))


def _lower(share: float, count: float) -> float:
    """Clopper and Pearson's lower bound for a `share` of a `count`, which need not be whole."""
    hits = min(share, 1) * count
    return float(betaincinv(hits, count - hits + 1, _TAIL)) if hits > 1e-9 else 0.0
