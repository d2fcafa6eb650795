"""Annotation segments (Vuegen et al., section 3.4): which clips go together, and which are named.

With C classes a segment holds min(5, C − 1) clips of distinct classes. No clip is used twice,
a combination of classes repeats only once all are used, and each class is labelled as often as
any other to within one. Classes of unequal size get as near to the last two as they can.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from earmark_study.folds import rng_for, split

MOST_EVENTS = 5


def combinations(sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Segments × events: the classes of as many segments as `sizes` clips a class allow.

    `rng` draws them.
    """
    classes = len(sizes)
    events = min(MOST_EVENTS, classes - 1)
    count = max(n for n in range(sizes.sum() + 1) if np.minimum(sizes, n).sum() >= n * events)
    turns = [c for c in rng.permutation(classes) for _ in range(min(sizes[c], count))]
    ranks = np.concatenate([np.arange(n) for n in Counter(turns).values()])
    taken = np.array(turns)[np.argsort(ranks, kind="stable")[: count * events]]

    # Start from combinations that obey the rule on repeats, then trade classes until they fit.
    chosen: list[frozenset[int]] = []
    uses: Counter[frozenset[int]] = Counter()
    while len(chosen) < count:
        drawn = frozenset(rng.choice(classes, events, replace=False).tolist())
        if uses[drawn] <= len(chosen) // math.comb(classes, events):
            chosen.append(drawn)
            uses[drawn] += 1
    excess = np.bincount([c for segment in chosen for c in segment], minlength=classes)
    excess -= np.bincount(taken, minlength=classes)
    while excess.any():
        old, new = (int(rng.choice(np.flatnonzero(sign * excess > 0))) for sign in (1, -1))
        holders = [j for j in rng.permutation(count) if old in chosen[j]]
        if all(new in chosen[j] for j in holders):
            new = int(rng.choice([c for c in range(classes) if c not in chosen[holders[0]]]))
        trades = {j: chosen[j] ^ {old, new} for j in holders if new not in chosen[j]}
        best = min(trades, key=lambda j: uses[trades[j]] - uses[chosen[j]])
        uses.subtract([chosen[best]])
        uses.update([trades[best]])
        chosen[best] = trades[best]
        excess[[old, new]] += [-1, 1]
    return np.array([rng.permutation(sorted(segment)) for segment in chosen])


def labelled(segments: np.ndarray, n_labels: int) -> np.ndarray:
    """A mask with `n_labels` events of each of `segments`, as even over the classes as can be.

    A class can pass a label to any unlabelled class of the same segment. Labels go along chains of
    such moves, from the class with most to one with two fewer, until no chain is left.
    """
    count, events = segments.shape
    classes = segments.max() + 1
    mask = np.tile(np.arange(events) < n_labels, (count, 1))
    nodes = classes + np.arange(count)[:, None]  # the graph's nodes are classes, then segments
    stuck = np.zeros(classes, bool)
    while not stuck.all():
        labels = np.bincount(segments[mask], minlength=classes)
        giver = np.where(stuck, -1, labels).argmax()
        moves = np.where(mask, segments, nodes).ravel(), np.where(mask, nodes, segments).ravel()
        graph = csr_array((np.ones(mask.size), moves), shape=(classes + count,) * 2)
        reached, before = breadth_first_order(graph, giver)
        taker = min(reached[reached < classes], key=labels.__getitem__)
        stuck[giver] = labels[giver] - labels[taker] < 2
        while not stuck[giver] and taker != giver:
            row, passer = before[taker] - classes, before[before[taker]]
            mask[row] ^= np.isin(segments[row], [passer, taker])
            taker = passer
    return mask


def plan_fold(labels: Sequence[str], seed: int, fold: int) -> dict[str, list]:
    """Clip indices: `train`, `test`, `segments`, and `labelled[n - 1]` for n labels a segment.

    `labels`, `seed` and `fold` are as in `folds.split`.
    """
    train, test = split(labels, seed, fold)
    waiting = [[clip for clip in train if labels[clip] == name] for name in sorted(set(labels))]
    classes = combinations(np.array(list(map(len, waiting))), rng_for(seed, "segments", fold))
    clips = np.array([[waiting[c].pop(0) for c in segment] for segment in classes])
    named = [clips[labelled(classes, n + 1)].tolist() for n in range(classes.shape[1])]
    return {"train": train, "test": test, "segments": clips.tolist(), "labelled": named}
