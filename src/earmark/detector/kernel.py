"""Kernel ridge regression: f(x) = k(x, X) (K + R)⁻¹ Y, with k(x, y) = exp(−γ ‖x − y‖²).

R is a diagonal of ridges. With A = (K + R)⁻¹ and α = A Y, leaving out a group g of the references
gives α − A[:, g] A[g, g]⁻¹ α[g], so cross-validation needs no second fit (Rasmussen and Williams,
"Gaussian Processes for Machine Learning", section 5.4.2).
"""

import numpy as np


def distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared, between the rows of `some` and of `others`."""
    result = some @ (-2 * others.T)
    result += np.square(some).sum(axis=1)[:, None]
    result += np.square(others).sum(axis=1)
    return np.maximum(result, 0, out=result)


def gaussian(squared: np.ndarray, width: float) -> np.ndarray:
    """The kernel for `squared` distances, with γ = `width`."""
    return np.exp(np.float32(-width) * squared)


def regularised(kernel: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """K + R, in the place of the `kernel`, for one `ridge` or one for each reference."""
    kernel[np.diag_indices(len(kernel))] += ridge
    return kernel


def without(coefficients: np.ndarray, inverse: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The `coefficients` α as they would be without the references in `group`. `inverse` is A."""
    block = inverse[np.ix_(group, group)]
    return coefficients - inverse[:, group] @ np.linalg.solve(block, coefficients[group])


def held_out(kernel: np.ndarray, groups: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that turns targets into each event's prediction from the other `groups` alone."""
    inverse = np.linalg.inv(regularised(kernel.copy(), ridge))
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        inverse[own] = -np.linalg.solve(inverse[np.ix_(own, own)], inverse[own])
        inverse[np.ix_(own, own)] = 0
    return inverse
