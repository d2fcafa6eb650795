"""Folds: independent 60/40 splits of each class, not a partition.

Randomness depends on what is being drawn, never on the order of the work.
"""

import hashlib
from collections.abc import Sequence

import numpy as np


def rng_for(*identity: str | float | None) -> np.random.Generator:
    """The same generator for the same `identity`, in any process."""
    digest = hashlib.sha256(ascii([str(part) for part in identity]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


def split(labels: Sequence[str], seed: int, fold: int) -> tuple[list[int], list[int]]:
    """The indices of the training and the test clips: class by class, shuffled within each.

    `labels` has each clip's class. `seed` and the number `fold` draw the split.
    """
    train: list[int] = []
    test: list[int] = []
    for label in sorted(set(labels)):
        members = np.flatnonzero([other == label for other in labels])
        shuffled = rng_for(seed, "fold", fold, label).permutation(members).tolist()
        share = max(1, len(members) * 3 // 5)
        train += shuffled[:share]
        test += shuffled[share:]
    return train, test
