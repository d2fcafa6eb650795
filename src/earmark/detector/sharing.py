"""Sharing each recording's labels out among its candidate events.

Each event takes the class that similar events have, under two rules: every listed class gets an
event, and unlisted classes are forbidden or cost a price. Repeating this while sharpening the
choice is mean-field annealing on a Potts model. Many replicas run side by side, as
events × replicas × (classes + 1) arrays; the last column is for sounds of no class.
"""

from typing import NamedTuple

import numpy as np

from earmark.detector.description import distances
from earmark.detector.naming import held_out

_NEVER = 1e-9
_NEIGHBOURS = 32
_FAIR_SHARE = 0.6  # of an even split of its bag, which a class on a complete list gets at least


class Bags(NamedTuple):
    """Events in bags, bag after bag. An event of known class is a closed bag of its own."""

    scaled: np.ndarray  # events × columns
    bag: np.ndarray  # of each event
    source: np.ndarray  # events of one source never vouch for each other in the regression
    listed: np.ndarray  # bags × classes
    closed: np.ndarray  # bags whose list is known to be complete

    def vouched(self) -> np.ndarray:
        """The classes that a second recording lists, and so can be predicted from elsewhere."""
        return np.array([len(set(self.source[own])) > 1 for own in self.listed[self.bag].T])

    def over_events(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values, np.flatnonzero(np.diff(self.bag, prepend=-1)))


class Graphs(NamedTuple):
    """Events × events matrices that predict an event's class from the others' classes."""

    regression: np.ndarray  # learns which differences matter, but needs many labels
    neighbours: np.ndarray  # finds clusters with hardly any


class Assumption(NamedTuple):
    complete: bool  # every class that occurs in a recording is listed
    other: float  # about this share of the events is of no class


class Shares(NamedTuple):
    probabilities: np.ndarray  # events × (classes + 1)
    listing_rate: float  # the share of the classes present that are listed


def graphs(bags: Bags) -> Graphs:
    apart = distances(bags.scaled, bags.scaled)
    regression = held_out(np.exp(-apart), bags.source, ridge=1.0)
    np.fill_diagonal(apart, np.inf)
    nearest = np.argsort(apart, axis=1)[:, : min(_NEIGHBOURS, len(apart) - 1)]
    near = np.zeros_like(apart)
    np.put_along_axis(near, nearest, np.exp(-np.arange(nearest.shape[1]) / 10), axis=1)
    near = near * near.T + 0.02 * (near**2 + near.T**2)
    for _ in range(8):  # until rows and columns sum to one, so that no event is a hub
        scale = (near.sum(axis=1) + _NEVER) ** -0.5
        near *= scale[:, None] * scale
    return Graphs(regression, 0.3 * regression + 0.7 * near)


def share(bags: Bags, graphs: Graphs, assumption: Assumption, seed: int, effort: int = 1) -> Shares:
    """Complete lists leave one good solution. Others leave many, so the best are averaged."""
    (complete, other), bag = assumption, bags.bag
    listed, closed = bags.listed[:, None], bags.closed[:, None, None]
    counts = bags.listed.sum(axis=0) + 1
    sizes = np.append(counts / counts.sum() * (1 - other), other).astype(np.float32)
    even = (np.bincount(bag) / np.maximum(bags.listed.sum(axis=1), 1))[:, None, None]
    needed = np.maximum(np.minimum(even, 1), complete * _FAIR_SHARE * (1 - other) * even)

    if complete:
        graph, schedule = graphs.regression, np.geomspace(6, 20, 30)
        shares = np.tile(sizes, (len(bag), 1, 1))
        shares[..., :-1] *= listed[bag]
    else:
        graph, schedule = graphs.neighbours, np.geomspace(11, 35, 30 * effort)
        shape = len(bag), 8 * effort**2, len(sizes)
        shares = np.random.default_rng(seed).standard_exponential(shape, np.float32) * sizes
        shares[..., :-1] *= 1 + listed[bag] * 5 * np.linspace(0, 1, shape[1])[:, None] ** 2
    shares /= shares.sum(axis=2, keepdims=True)
    urge = np.ones((len(listed), *shares.shape[1:]), np.float32)  # of each bag for each class
    prior = np.tile(sizes, (shares.shape[1], 1))
    rate = np.full((len(prior), 1), min(0.9, bags.listed.sum() / len(bag) / (1 - other)))
    vouched = bags.vouched()
    likelihood, weights = np.zeros(len(prior)), np.append(vouched, vouched.any())

    for step, sharpness in enumerate(schedule.tolist()):
        votes = np.tensordot(graph, shares - shares.mean(axis=0), 1)
        if complete:
            votes *= weights * np.float32(0.2 / (votes.std() + 1e-3))
        elif step > 4 and step % 4 == 1:
            # A cluster can form under the wrong name, which no small step would mend.
            rate, names, likelihood = _best_names(bags, votes, shares)
            for array in (shares, votes, urge, prior[None]):
                array[..., :-1] = np.take_along_axis(array, names[None], axis=2)
        liking = np.exp(np.maximum(sharpness * (votes - votes.max(axis=2, keepdims=True)), -18))
        unlisted = np.where(closed | complete, _NEVER, 1 - rate)
        for _ in range(3):
            urge[..., :-1] = np.where(listed, urge[..., :-1], unlisted)
            chosen = liking * prior * urge[bag]
            chosen /= chosen.sum(axis=2, keepdims=True)
            lacking = needed / (bags.over_events(np.add, chosen)[..., :-1] + _NEVER)
            urge[..., :-1] = np.clip(urge[..., :-1] * lacking, 1, 1 / _NEVER)
            if not complete:  # or one class would swallow the rest
                prior *= np.sqrt(sizes / (chosen.mean(axis=0) + _NEVER) * (sizes / prior) ** 0.05)
                np.clip(prior, 1e-6, 1e6, out=prior)
        shares = 0.3 * shares + 0.7 * chosen

    agreement = (shares * votes).sum(axis=(0, 2))
    best = np.argsort(-likelihood - 2 * agreement)[: max(1, len(prior) // 4)]
    return Shares(shares[:, best].mean(axis=1), float(rate[best].mean()))


def confusion(bags: Bags, graphs: Graphs, probabilities: np.ndarray) -> float:
    """How often an unlisted class outranks a listed one, each bag predicted from the others."""
    votes = graphs.regression @ (probabilities - probabilities.mean(axis=0))
    best = bags.over_events(np.maximum, votes)[:, :-1]
    vouched = bags.vouched()
    unlisted, listed = (np.sort(best[own & vouched]) for own in (~bags.listed, bags.listed))
    return 1 - np.searchsorted(unlisted, listed).sum() / max(1, len(unlisted) * len(listed))


def _best_names(bags: Bags, votes: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each replica: the listing rate, each class's best cluster, and the lists' likelihood."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only training needs it

    chances = np.exp(8 * (votes - votes.max(axis=2, keepdims=True))) * (shares.mean(0) + _NEVER)
    chances /= chances.sum(axis=2, keepdims=True) * 1.0001
    present = 1 - np.exp(bags.over_events(np.add, np.log1p(-chances)))[..., :-1]
    free = present[~bags.closed]
    rate = ((free * bags.listed[~bags.closed, None]).sum((0, 2)) + 1) / (free.sum((0, 2)) + 2)
    listing = 0.01 + 0.98 * present * np.where(bags.closed[:, None], 1, rate)[..., None]
    fits = np.tensordot(bags.listed.T, np.log(listing), 1)
    fits += np.tensordot(~bags.listed.T, np.log1p(-listing), 1)
    names = np.array([linear_sum_assignment(-fit)[1] for fit in fits.transpose(1, 0, 2)])
    return rate[:, None], names, np.take_along_axis(fits, names.T[..., None], 2).sum(axis=(0, 2))
