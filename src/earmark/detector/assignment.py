"""Multiple-instance label assignment: each recording's labels go to some of its segments.

A recording is a bag of segments. The chance that segment i has class k is

    q[i, k] ∝ exp(β · votes[i, k]) · prior[k] · multiplier[bag of i, k],

where the votes are the classes of similar segments in other bags. The prior keeps the classes near
their expected sizes. A multiplier grows until its listed class has a segment in the bag; for an
unlisted class it is the chance of being left off the list. Iterating this while β rises is
mean-field annealing on a Potts model (Hofmann and Buhmann, 1997). Several replicas run side by
side, as segments × replicas × (classes + 1) arrays; the last column is for sounds of no class.
"""

from typing import NamedTuple

import numpy as np

from earmark.detector import kernel
from earmark.detector.settings import Settings

_NEVER = 1e-9


class Bags(NamedTuple):
    """Segments in bags, bag after bag. An event of known class is a closed bag of its own."""

    scaled: np.ndarray  # segments × features
    bag: np.ndarray  # of each segment
    source: np.ndarray  # its take; segments of one take never vote for each other in the regression
    listed: np.ndarray  # bags × classes
    closed: np.ndarray  # bags whose list is known to be complete

    def repeated(self) -> np.ndarray:
        """The classes that a second recording lists, and so can be predicted from elsewhere."""
        return np.array([len(set(self.source[own])) > 1 for own in self.listed[self.bag].T])

    def per_bag(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        """The segments' `values`, reduced by an `operation` within each bag."""
        return operation.reduceat(values, np.flatnonzero(np.diff(self.bag, prepend=-1)))


class Graphs(NamedTuple):
    """Segments × segments matrices that predict a segment's class from the others' classes."""

    regression: np.ndarray  # learns which differences matter, but needs many labels
    neighbours: np.ndarray  # finds clusters with hardly any


class Assumption(NamedTuple):
    complete: bool  # every class that occurs in a recording is listed
    other: float  # about this share of the segments is of no class


class Assignment(NamedTuple):
    chances: np.ndarray  # segments × (classes + 1)
    listing_rate: float  # the share of the classes present that are listed


def graphs(bags: Bags, settings: Settings) -> Graphs:
    """How the segments of these `bags` vote for each other."""
    apart = kernel.distances(bags.scaled, bags.scaled)
    regression = kernel.held_out(kernel.gaussian(apart, 1), bags.source, ridge=1.0)
    np.fill_diagonal(apart, np.inf)
    nearest = np.argsort(apart, axis=1)[:, : min(settings.neighbours, len(apart) - 1)]
    near = np.zeros_like(apart)
    np.put_along_axis(near, nearest, np.exp(-np.arange(nearest.shape[1]) / 10), axis=1)
    near = near * near.T + 0.02 * (near**2 + near.T**2)  # mutual neighbours count most
    for _ in range(8):  # Sinkhorn's scaling, so that no segment is a hub
        scale = (near.sum(axis=1) + _NEVER) ** -0.5
        near *= scale[:, None] * scale
    return Graphs(regression, 0.3 * regression + 0.7 * near)


def assign(
    bags: Bags,
    graphs: Graphs,
    assumption: Assumption,
    settings: Settings,
    seed: int,
    effort: int = 1,
) -> Assignment:
    """Complete lists leave one good solution. Others leave many, so the best are averaged.

    Args:
        bags: The segments and their lists.
        graphs: Their votes.
        assumption: About the lists, and about sounds of no class.
        settings: The method's constants.
        seed: Draws the replicas' starts.
        effort: Multiplies the iterations, and its square the replicas.
    """
    (complete, other), bag = assumption, bags.bag
    listed, closed = bags.listed[:, None], bags.closed[:, None, None]
    # A recording that holds far more than the others stands for as many as it holds.
    relative = np.bincount(bag) / np.median(np.bincount(bag))
    counts = np.where(relative > settings.outsized_bag, relative, 1) @ bags.listed + 1
    sizes = np.append(counts / counts.sum() * (1 - other), other).astype(np.float32)
    even = (np.bincount(bag) / np.maximum(bags.listed.sum(axis=1), 1))[:, None, None]
    needed = np.maximum(np.minimum(even, 1), complete * settings.fair_share * (1 - other) * even)

    if complete:
        graph, schedule = graphs.regression, np.geomspace(6, 20, 30)
        chances = np.tile(sizes, (len(bag), 1, 1))
        chances[..., :-1] *= listed[bag]
    else:
        graph, schedule = graphs.neighbours, np.geomspace(11, 35, 30 * effort)
        shape = len(bag), 8 * effort**2, len(sizes)
        chances = np.random.default_rng(seed).standard_exponential(shape, np.float32) * sizes
        chances[..., :-1] *= 1 + listed[bag] * 5 * np.linspace(0, 1, shape[1])[:, None] ** 2
    chances /= chances.sum(axis=2, keepdims=True)
    multipliers = np.ones((len(listed), *chances.shape[1:]), np.float32)
    prior = np.tile(sizes, (chances.shape[1], 1))
    rate = np.full((len(prior), 1), min(0.9, bags.listed.sum() / len(bag) / (1 - other)))
    repeated = bags.repeated()
    likelihood, weights = np.zeros(len(prior)), np.append(repeated, repeated.any())

    for step, beta in enumerate(schedule.tolist()):
        votes = np.tensordot(graph, chances - chances.mean(axis=0), 1)
        if complete:
            votes *= weights * np.float32(0.2 / (votes.std() + 1e-3))
        elif step > 4 and step % 4 == 1:
            # A cluster can form under the wrong name, which no small step would mend.
            rate, names, likelihood = _best_names(bags, votes, chances)
            for array in (chances, votes, multipliers, prior[None]):
                array[..., :-1] = np.take_along_axis(array, names[None], axis=2)
        affinity = np.exp(np.maximum(beta * (votes - votes.max(axis=2, keepdims=True)), -18))
        unlisted = np.where(closed | complete, _NEVER, 1 - rate)
        for _ in range(3):
            multipliers[..., :-1] = np.where(listed, multipliers[..., :-1], unlisted)
            new = affinity * prior * multipliers[bag]
            new /= new.sum(axis=2, keepdims=True)
            lacking = needed / (bags.per_bag(np.add, new)[..., :-1] + _NEVER)
            multipliers[..., :-1] = np.clip(multipliers[..., :-1] * lacking, 1, 1 / _NEVER)
            if not complete:  # or one class would swallow the rest
                prior *= np.sqrt(sizes / (new.mean(axis=0) + _NEVER) * (sizes / prior) ** 0.05)
                np.clip(prior, 1e-6, 1e6, out=prior)
        chances = 0.3 * chances + 0.7 * new

    agreement = (chances * votes).sum(axis=(0, 2))
    best = np.argsort(-likelihood - 2 * agreement)[: max(1, len(prior) // 4)]
    return Assignment(chances[:, best].mean(axis=1), float(rate[best].mean()))


def ranking_loss(bags: Bags, graphs: Graphs, chances: np.ndarray) -> float:
    """How often an unlisted class outranks a listed one, each bag predicted from the others."""
    votes = graphs.regression @ (chances - chances.mean(axis=0))
    best = bags.per_bag(np.maximum, votes)[:, :-1]
    repeated = bags.repeated()
    unlisted, listed = (np.sort(best[own & repeated]) for own in (~bags.listed, bags.listed))
    return 1 - np.searchsorted(unlisted, listed).sum() / max(1, len(unlisted) * len(listed))


def _best_names(bags: Bags, votes: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each replica: the listing rate, each class's best cluster, and the lists' likelihood."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only training needs it

    member = np.exp(8 * (votes - votes.max(axis=2, keepdims=True))) * (chances.mean(0) + _NEVER)
    member /= member.sum(axis=2, keepdims=True) * 1.0001
    present = 1 - np.exp(bags.per_bag(np.add, np.log1p(-member)))[..., :-1]
    free = present[~bags.closed]
    rate = ((free * bags.listed[~bags.closed, None]).sum((0, 2)) + 1) / (free.sum((0, 2)) + 2)
    listing = 0.01 + 0.98 * present * np.where(bags.closed[:, None], 1, rate)[..., None]
    fits = np.tensordot(bags.listed.T, np.log(listing), 1)
    fits += np.tensordot(~bags.listed.T, np.log1p(-listing), 1)
    names = np.array([linear_sum_assignment(-fit)[1] for fit in fits.transpose(1, 0, 2)])
    return rate[:, None], names, np.take_along_axis(fits, names.T[..., None], 2).sum(axis=(0, 2))
