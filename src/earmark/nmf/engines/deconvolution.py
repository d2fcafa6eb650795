"""Non-negative matrix deconvolution with weak labels: the one engine behind every NMD method.

L. Vuegen, P. Karsmakers, B. Vanrumste and H. Van hamme, "Acoustic event classification using
low-resolution multi-label non-negative matrix deconvolution". It minimises eq. 11,

    Σⱼ KL(Yⱼ ‖ A ∗ Xⱼ) + λ ‖Xⱼ‖₁ + η KL(yⱼ ‖ Aˢ Xⱼ 1),    with each atom of A at unit norm,

over segments Yⱼ (Fⱼ × B), atoms A (L × T × B), activations Xⱼ (Fⱼ × L), label vectors yⱼ (C)
and the labelling matrix Aˢ (C × L).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.errors import InputError
from earmark.nmf.engines.convolution import Convolution
from earmark.nmf.engines.updates import (
    PLAIN,
    SMALLEST_FACTOR,
    set_denominators,
    strides,
    tie_activations,
    unit_atoms,
    update_activations,
    update_atoms,
)

ITERATIONS = 300
TOLERANCE = 1e-4
_PATIENCE = 5  # iterations over which the cost's change is measured


class Factors(NamedTuple):
    """The learned atoms and their activations; the background's are left out."""

    atoms: np.ndarray
    activations: list[np.ndarray]
    labelling: np.ndarray
    costs: list[float]  # before each iteration


def factorize(
    segments: Sequence[np.ndarray],
    atoms: np.ndarray,
    *,
    activations: Sequence[np.ndarray] | None = None,
    background: np.ndarray | None = None,
    tie: int = 100,
    labels: np.ndarray | None = None,
    label_weight: float = 0.0,
    sparsity: float | np.ndarray = 0.0,
    learn: bool = True,
    iterations: int = ITERATIONS,
    tolerance: float = TOLERANCE,
) -> Factors:
    """Algorithm 1 from the start `atoms`, or Algorithm 2 if `learn` is false.

    Args:
        segments: The data, each frames × bands.
        atoms: Atoms × lags × bands. They belong to the classes in equal, consecutive groups.
        activations: A start for each segment, frames × atoms.
        background: More atoms, which stay fixed and pay no sparsity penalty.
        tie: The frames that share one activation of a background atom.
        labels: Segments × classes.
        label_weight: The paper's η.
        sparsity: The paper's λ, for all atoms or for each.
        learn: Whether the atoms change.
        iterations: The most that are run.
        tolerance: It stops once the cost changes by less than this share of itself per iteration.
    """
    free, lags, bands = atoms.shape
    if background is not None:
        atoms = np.concatenate([atoms, background])
    count = len(atoms)
    if labels is None or not label_weight:
        labels = np.zeros((len(segments), 0))
    classes = labels.shape[1]
    labelling = np.equal.outer(np.arange(classes), np.arange(free) * classes // free).astype(float)

    # Gaps of T − 1 frames keep an activation out of the next segment.
    lengths = np.array([len(segment) for segment in segments], np.int64)
    stops = np.cumsum(lengths + lags - 1) - (lags - 1)
    bounds = np.stack([stops - lengths, stops], axis=1)
    # The cost is homogeneous in Y, y and X, so the work is done on data that peaks near 1.
    peak = max(float(segment.max(initial=0)) for segment in segments)
    scale = 2.0 ** math.frexp(peak)[1]
    labels = labels / scale
    model = Convolution(max(1, int(stops[-1])), bands, count, lags)
    for j, (start, stop) in enumerate(bounds):
        model.data[start:stop, :bands] = segments[j] / scale
        model.inside[start:stop] = 1
        # The paper's flat start, capped for very quiet data.
        model.activations[start:stop, :count] = min(1 / scale, 1e3) / count
        if activations is not None:
            model.activations[start:stop, :free] = activations[j] / scale
    width = model.activations.shape[1]
    sums = np.array([model.activations[a:b].sum(axis=0, dtype=float) for a, b in bounds])
    sums_by_reach = np.zeros((lags, width))
    bonus = np.zeros((len(segments), width), np.float32)
    denominators = np.ones((lags, width), np.float32)
    sparsities, label_terms = np.zeros(count), np.zeros(count)
    sparsities[:free] = sparsity
    model.atoms[:count, :, :bands] = unit_atoms(atoms)
    model.take_atoms()
    learned, totals = model.atoms[:free], sums[:, :free]
    previous, previous_atoms = np.ones_like(model.activations), np.ones_like(learned)

    costs: list[float] = []
    streak, penalised = 0.0, bool(classes or sparsities.any())
    for iteration in range(iterations):
        numerator, cost = model.activation_numerator()
        if penalised:
            cost += float((totals @ sparsities[:free]).sum())
        if classes:
            expected = np.maximum(totals @ labelling.T, SMALLEST_FACTOR)
            cost += label_weight * _divergence(labels, expected)
            label_terms[:free] = label_weight * labelling.sum(axis=0)
            bonus[:, :free] = label_weight * (labels / expected) @ labelling
        costs.append(scale * cost)
        if tolerance and _settled(costs, tolerance):
            break
        # The first update has no momentum yet, and the last must not overshoot.
        stride = atom_stride = PLAIN
        if 0 < iteration < iterations - 1:
            streak = (streak + 1) * (0.3 if costs[-1] > costs[-2] else 1)
            stride, atom_stride = strides(iteration, streak, penalised)

        set_denominators(denominators, model.atoms, sparsities, label_terms)
        if count > free:
            tie_activations(numerator, denominators, bounds, free, count, tie)
        update_activations(
            *(model.activations, previous, numerator, denominators, bonus, bounds),
            *(tuple(stride), free, sums, sums_by_reach),
        )
        model.take_activations()
        if learn:
            above = model.atom_numerator()
            update_atoms(learned, previous_atoms, above, sums_by_reach, tuple(atom_stride), bands)
            model.take_atoms()
        if learn and classes:
            expected = np.maximum(totals @ labelling.T, SMALLEST_FACTOR)
            labelling *= (labels / expected).T @ totals / (totals.sum(axis=0) + SMALLEST_FACTOR)

    found = [model.activations[start:stop, :free] * np.float32(scale) for start, stop in bounds]
    return Factors(learned[..., :bands].copy(), found, labelling, costs)


def _divergence(observed: np.ndarray, model: np.ndarray) -> float:
    ratio = np.where(observed > 0, observed / model, 1)
    return float(np.sum(observed * np.log(ratio) - observed + model))


def _settled(costs: list[float], tolerance: float) -> bool:
    recent = costs[-_PATIENCE - 1 :]
    spread = max(recent) - min(recent)
    return len(recent) > _PATIENCE and spread < tolerance * _PATIENCE * abs(recent[-1])


def deconvolve(
    Y: np.ndarray, A0: np.ndarray, X0: np.ndarray, sparsity: float = 0.0, iterations: int = 200
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise KL(Y ‖ Σₜ A[:, :, t] X shifted right by t) + sparsity × ΣX, from A0 and X0.

    Returns float32 A and X. Each atom A[:, l] has unit norm; zeros stay zero.

    Args:
        Y: The non-negative data, bands × frames.
        A0: The first atoms, bands × atoms × lags.
        X0: The first activations, atoms × frames.
        sparsity: The penalty on each unit of activation.
        iterations: Exactly so many are run.
    """
    Y, A0, X0 = np.asarray(Y), np.asarray(A0), np.asarray(X0)
    if (Y.ndim, A0.ndim) != (2, 3) or (len(A0), *X0.shape) != (len(Y), A0.shape[1], Y.shape[1]):
        raise InputError(
            f"Y, A0 and X0 must have shapes (B, F), (B, L, T) and (L, F), "
            f"not {Y.shape}, {A0.shape} and {X0.shape}"
        )
    for name, array in (("Y", Y), ("A0", A0), ("X0", X0)):
        if not (array.size and array.min() >= 0 and np.isfinite(array.max())):
            raise InputError(f"{name} must hold finite, non-negative numbers, and at least one")
    if not (0 <= sparsity < math.inf and iterations >= 0):
        raise InputError("sparsity and iterations must be finite and not negative")
    norms = np.sqrt(np.square(A0, dtype=np.float64).sum(axis=(0, 2)))
    factors = factorize(
        [Y.T],
        A0.transpose(1, 2, 0),
        activations=[X0.T * norms.astype(np.float32)],
        sparsity=sparsity,
        iterations=iterations,
        tolerance=0,
    )
    return factors.atoms.transpose(2, 0, 1), factors.activations[0].T
