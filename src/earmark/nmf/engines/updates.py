"""The multiplicative updates of Vuegen et al. (eqs 12 and 13), with longer strides.

Multiplicative updates crawl because each entry grows or shrinks by nearly the same factor
for hundreds of steps. So the factor is raised to a power, and after each step an entry moves on
by (new / previous)^momentum: Nesterov's method, applied to the logarithms. Shrinking entries get
less momentum and a floor that fades, as one that dies early is slow to come back. The fixed
points are the paper's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.simd import LANES, load, maximum, splat, store, where_positive

# Entries stop here, above the denormal numbers that slow the processor, and can grow back.
SMALLEST_FACTOR = 1e-12


class Stride(NamedTuple):
    """How far an update goes. The defaults give the paper's update."""

    power: float = 1.0
    rising: float = 0.0  # the momentum of entries that grow
    falling: float = 0.0
    least: float = 1.0  # the momentum keeps at least this share of an entry
    floor: float = 0.0  # no entry falls below this share of the mean


def strides(iteration: int, streak: float, penalised: bool) -> tuple[Stride, Stride]:
    """For activations and atoms in `iteration`, when the cost has fallen `streak` times running.

    The constants come from a search for the fewest iterations, on real and planted spectrograms.
    Atoms wait for the activations to take shape: hurried, they collapse into single bands. They
    wait longer unless they are `penalised`, by sparsity or labels.
    """
    if penalised:
        haste, inertia, fading = iteration**2 / (iteration**2 + 180), 11, 15
    else:
        haste, inertia, fading = 1.5 / (1 + math.exp((24 - iteration) / 3)), 8, 22
    haste /= 1 + iteration / 100
    trust = min(streak / 2, 1.0)
    momentum = min(streak / (streak + 3), 0.92)
    atom_momentum = min(streak / (streak + inertia), 0.85)
    floor, atom_floor = 0.05 * math.exp(-iteration / fading), math.exp(-iteration / 4)
    return (
        Stride(1 + 0.33 * trust, momentum, 0.9 * momentum, 0.63, floor),
        Stride(1 + haste * trust, atom_momentum, 0.5 * atom_momentum, 0.2, atom_floor),
    )


@kernel
def _carry_on(new: Any, previous: Any, more: Any, less: Any) -> Any:
    """Padé's approximation of new × (new / previous)^m, which is bounded; more, less = 1 ± m."""
    return new * ((more * new + less * previous) / (less * new + more * previous))


@kernel
def update_activations(
    activations: np.ndarray,
    previous: np.ndarray,
    numerator: np.ndarray,
    denominators: np.ndarray,
    bonus: np.ndarray,
    bounds: np.ndarray,
    stride: tuple[float, ...],
    floors: np.ndarray,
    sums: np.ndarray,
    sums_by_reach: np.ndarray,
) -> None:
    """Eq. 12 in place. A frame's reach is the lags that fit before its segment ends, less one.

    Args:
        activations, previous: F × L; the second has the last update, before its momentum.
        numerator, denominators: F × L, and a row for each reach.
        bonus, floors: J × L; the labels' share of the numerator, and the least activations.
        bounds: Each segment's start and stop.
        stride: The values of a `Stride`.
        sums, sums_by_reach: Receive the new activations' totals, by segment and by reach.
    """
    width, lags = activations.shape[1], len(denominators)
    power, rising, falling, least, _ = stride
    zero, one = splat(0), splat(1)
    sums[:], sums_by_reach[:] = 0, 0
    partial = np.zeros((2, width), np.float32)
    for segment, (start, stop) in enumerate(bounds):
        for frame in range(start, stop):
            reach = min(lags, stop - frame) - 1
            for lane in range(0, width, LANES):
                at = frame * width + lane
                old, floor = load(activations, at), load(floors, segment * width + lane)
                gain = maximum(load(numerator, at), zero) + load(bonus, segment * width + lane)
                gain = gain / load(denominators, reach * width + lane)
                new = maximum(old * _carry_on(gain, one, splat(power), splat(2 - power)), floor)
                before = load(previous, at)
                momentum = splat(falling) + where_positive(splat(rising - falling), new - before)
                moved = _carry_on(new, before, one + momentum, one - momentum)
                moved = where_positive(maximum(moved, maximum(new * splat(least), floor)), old)
                store(previous, at, new)
                store(activations, at, moved)
                store(partial, lane, load(partial, lane) + moved)
            # Long runs are summed in pieces, since float32 would lose the small terms.
            if reach < lags - 1 or stop - frame == lags or frame % 64 == 0:
                for atom in range(width):
                    sums[segment, atom] += partial[0, atom]
                    sums_by_reach[reach, atom] += partial[0, atom]
                    partial[0, atom] = 0


@kernel
def tie_activations(
    numerator: np.ndarray,
    denominators: np.ndarray,
    bounds: np.ndarray,
    first: int,
    last: int,
    tie: int,
) -> None:
    """Give atoms `first` to `last` one update factor per `tie` frames of a segment.

    It changes `numerator`, which like `denominators` and `bounds` is as in `update_activations`.
    """
    lags = len(denominators)
    for start, stop in bounds:
        for begin in range(start, stop, tie):
            end = min(begin + tie, stop)
            for atom in range(first, last):
                above = below = 0.0
                for frame in range(begin, end):
                    above += numerator[frame, atom]
                    below += denominators[min(lags, stop - frame) - 1, atom]
                factor = above / below
                for frame in range(begin, end):
                    reach = min(lags, stop - frame) - 1
                    numerator[frame, atom] = factor * denominators[reach, atom]


def unit_atoms(atoms: np.ndarray) -> np.ndarray:
    """Each T × B atom of `atoms` scaled to a Frobenius norm of one."""
    return atoms / np.maximum(np.sqrt(_inner(atoms, atoms)), SMALLEST_FACTOR)


def update_atoms(
    atoms: np.ndarray, previous: np.ndarray, above: np.ndarray, below: np.ndarray, stride: Stride
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 13 for unit `atoms`, before and after the momentum that `stride` gives from `previous`.

    `above` and `below` are the gradient's negative and positive parts. An atom is normalised as a
    whole, so N and D (eqs 6 and 7) sum over bands and lags.
    """
    above = np.maximum(above, 0)
    pull, push = _inner(atoms, above), _inner(atoms, below)
    gain = (above + atoms * push + SMALLEST_FACTOR) / (below + atoms * pull + SMALLEST_FACTOR)
    if stride == Stride():
        new = np.maximum(unit_atoms(atoms * gain), SMALLEST_FACTOR)
        return new, new * (atoms > 0)

    # A band's total is the one direction in which a long stride overshoots: it takes a plain one.
    excess = (pull - push) * atoms * atoms
    held = _per_band(atoms, below)
    wanted = _per_band(atoms, above) - np.minimum(excess, 0).sum(axis=(0, 1))
    total = wanted * (held / (held + np.maximum(excess, 0).sum(axis=(0, 1))))

    def balanced(moved: np.ndarray) -> np.ndarray:
        return np.maximum(unit_atoms(moved * (total / _per_band(moved, below))), SMALLEST_FACTOR)

    new = balanced(atoms * np.clip(gain, 0.1, 10) ** np.float32(stride.power))
    momentum = (new > previous) * np.float32(stride.rising - stride.falling) + stride.falling
    moved = _carry_on.py_func(new, previous, 1 + momentum, 1 - momentum)
    moved = np.maximum(moved, np.maximum(new * stride.least, stride.floor * new.mean()))
    return new, balanced(moved) * (atoms > 0)


def _per_band(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ltb,ltb->b", a, b) + SMALLEST_FACTOR


def _inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ltb,ltb->l", a, b)[:, None, None]
