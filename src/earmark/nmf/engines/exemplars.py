"""Sparse non-negative coding of windows in a large, fixed dictionary.

For each window y it minimises KL(y ‖ Aᵀx) + λ·x over x ≥ 0, the problem of Gemmeke et al.,
section 2.1. Of 10,000 atoms only about 50 are not zero, so this is an active-set method. Each
round estimates every atom's slope in a low-rank basis, checks the steepest exactly, and takes a
Newton step on the best of those and the atoms in use. No window depends on another.
"""

from copy import copy
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from earmark.nmf.engines.exemplar_newton import CAPACITY, FLOOR, advance
from earmark.nmf.engines.exemplar_screen import MOST_RANK, Screen
from earmark.nmf.engines.simd import aligned_zeros, padded
from earmark.threads import parallel_map

# The rank of the estimate in each round; the last repeats. Early rounds need only a rough one.
_RANKS = (64, 64, 128, 128, MOST_RANK)
_CANDIDATES, _ADDED_CANDIDATES, _ADMITTED = 56, 8, 20  # in each round
# A window is done when a round gains less than this share of its cost; the last value repeats.
# It grows, because the paper's dense updates also leave slowly converging windows unfinished.
_TOLERANCES = (-1, -1, -1, -1, 0.006, 0.008, 0.016, 0.03)
_MOST_ROUNDS = 200
_BATCH = 64


class Dictionary:
    """`atoms` is atoms × entries, and `penalties` has each atom's sparsity weight λ."""

    def __init__(self, atoms: np.ndarray, penalties: np.ndarray) -> None:
        self.atoms, self.penalties = _in_vectors(atoms), penalties.astype(np.float32)
        self._masses = self.atoms.sum(axis=1)
        self._screen, self._screened = Screen(self.atoms, self.penalties), len(atoms)

    def extended(self, atoms: np.ndarray, penalty: float) -> Self:
        """A copy with a few more `atoms` at λ = `penalty`. Their gradients are always exact."""
        if not len(atoms):
            return self
        larger = copy(self)
        larger.atoms = _in_vectors(self.atoms, atoms)
        larger.penalties = np.append(self.penalties, np.full(len(atoms), penalty, np.float32))
        larger._masses = np.append(self._masses, atoms.sum(axis=1, dtype=np.float32))
        return larger

    def solve(self, windows: np.ndarray, exact: bool = False) -> csr_array:
        """`windows` × atoms. `exact` estimates nothing, and runs until the cost stops falling."""
        batches = np.array_split(windows, -(-len(windows) // _BATCH))
        return vstack(list(parallel_map(lambda batch: self._solve(batch, exact), batches)))

    def _solve(self, batch: np.ndarray, exact: bool) -> csr_array:
        # The cost is homogeneous, so each window is solved at a mean of one.
        scales = batch.mean(axis=1, dtype=np.float64)
        windows = _in_vectors(batch / np.where(scales > 0, scales, 1)[:, None])
        live = np.flatnonzero(scales)
        supports = np.zeros((len(batch), CAPACITY), np.int32)
        amounts, counts = np.zeros(supports.shape, np.float32), np.zeros(len(batch), np.int64)
        models, costs = np.full_like(windows, FLOOR), np.full(len(batch), np.inf)
        residuals = windows[live] - 1
        for done in range(_MOST_ROUNDS):
            if not len(live):
                break
            rank = None if exact else _RANKS[min(done, len(_RANKS) - 1)]
            candidates = self._candidates(residuals, rank)
            before = costs[live]
            advance(
                *(self.atoms, self.penalties, self._masses, windows, live),
                *(candidates, _CANDIDATES, _ADMITTED),
                *(supports, amounts, counts, models, costs, residuals),
            )
            tolerance = 0 if exact else _TOLERANCES[min(done, len(_TOLERANCES) - 1)]
            going = before - costs[live] > tolerance * costs[live]
            live, residuals = live[going], residuals[going]
        used = np.arange(CAPACITY) < counts[:, None]
        values = (amounts * scales[:, None])[used]
        shape = len(batch), len(self.atoms)
        return csr_array((values, supports[used], np.append(0, counts.cumsum())), shape)

    def _candidates(self, residuals: np.ndarray, rank: int | None) -> np.ndarray:
        """For each window, the atoms with the steepest gradient: estimated at `rank`, or exact."""
        first, count = (self._screened, _ADDED_CANDIDATES) if rank else (0, _CANDIDATES)
        slopes = residuals @ self.atoms[first:].T - self.penalties[first:]
        candidates = [first + np.argsort(-slopes, axis=1)[:, :count]]
        if rank:
            candidates.append(self._screen.steepest(residuals, rank, 2 * _CANDIDATES))
        return np.hstack(candidates, dtype=np.int32)


def _in_vectors(*parts: np.ndarray) -> np.ndarray:
    """The rows of all parts, padded with zeros to whole vectors."""
    rows = aligned_zeros(sum(map(len, parts)), padded(parts[0].shape[1]))
    start = 0
    for part in parts:
        rows[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return rows
