"""The minimum of a small quadratic over amounts that are not negative.

The flat `table` has rows `width` apart: `count` rows of the Hessian, then the downward slopes.
"""

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.simd import LANES, load, splat, store

DAMPING = 1e-5  # on the diagonal: keeps near-equal atoms invertible in single precision


@kernel
def pivot_to_minimum(
    table: np.ndarray, width: int, count: int, start: np.ndarray, point: np.ndarray
) -> None:
    """Lawson and Hanson's non-negative least squares on a sweep tableau, from `start` to `point`.

    The last row holds the step to the minimum for free atoms, and the slope for those at zero.
    """
    last = count * width
    free, origin = np.zeros(count, np.bool_), np.zeros(count, np.float32)
    least = np.empty(count, np.float32)
    for k in range(count):
        point[k] = origin[k] = start[k]
        least[k] = DAMPING / 2 * table[k * width + k]
    for k in range(count):
        if start[k] > 0 and table[k * width + k] > least[k]:
            _sweep(table, width, count, k)
            free[k] = True
    for _ in range(3 * count + 1):
        reach, blocked = np.float32(1), -1
        for k in range(count):
            goal = origin[k] + table[last + k]
            if free[k] and goal < 0 and point[k] <= reach * (point[k] - goal):
                reach, blocked = point[k] / (point[k] - goal), k
        for k in range(count):
            moved = point[k] + reach * (origin[k] + table[last + k] - point[k])
            point[k] = max(moved, np.float32(0)) if free[k] else point[k]
        if blocked >= 0:
            _sweep(table, width, count, blocked)
            for k in range(count):
                table[last + k] += table[blocked * width + k] * origin[blocked]
            free[blocked], origin[blocked], point[blocked] = False, 0, 0
            continue
        gain, chosen = np.float32(0), -1
        for k in range(count):
            slope, curve = table[last + k], table[k * width + k]
            if curve > least[k] and slope > 0 and slope * slope > gain * curve:
                gain, chosen = slope * slope / curve, k
        if chosen < 0:
            return
        _sweep(table, width, count, chosen)
        free[chosen] = True


@kernel
def _sweep(table: np.ndarray, width: int, count: int, k: int) -> None:
    """Exchange atom k's amount and its slope as the unknown. A second sweep undoes the first."""
    row = k * width
    inverse = np.float32(1) / table[row + k]
    for i in range(count + 1):
        if i != k:
            entry = table[i * width + k]
            factor = splat(entry * inverse)
            for j in range(0, width, LANES):
                at = i * width + j
                store(table, at, load(table, at) - factor * load(table, row + j))
            table[i * width + k] = entry * abs(inverse)
    for j in range(0, width, LANES):
        store(table, row + j, load(table, row + j) * splat(abs(inverse)))
    table[row + k] = -inverse
