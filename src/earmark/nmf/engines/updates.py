"""The multiplicative updates of Vuegen et al. (eqs 12 and 13), with longer strides.

Multiplicative updates are slow because each entry grows or shrinks by nearly the same factor
for hundreds of steps. So the factor is raised to a power, and after each step an entry moves on
by (new / previous)^momentum: Nesterov's method, applied to the logarithms. An entry that
reaches zero early is slow to come back, so shrinking entries get less momentum and a fading floor.
The fixed points are the paper's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.simd import (
    LANES,
    load,
    load_splat,
    maximum,
    minimum,
    splat,
    store,
    total,
    where_positive,
)

# Entries stop here, above the denormal numbers that slow the processor, and can grow back.
SMALLEST_FACTOR = 1e-12
# At a segment's end, an atom that starts faintly costs almost nothing, and its activation can
# grow until its round-off drowns the data. So it pays for at least this share of the atom.
_LEAST_REACH = 3e-3


class Stride(NamedTuple):
    """How far an update goes. The defaults give the paper's update."""

    power: float = 1.0
    rising: float = 0.0  # the momentum of entries that grow
    falling: float = 0.0
    least: float = 1.0  # the momentum keeps at least this share of an entry
    floor: float = 0.0  # no entry falls below this share of the mean


PLAIN = Stride()


def strides(iteration: int, streak: float, penalised: bool) -> tuple[Stride, Stride]:
    """For activations and atoms in `iteration`, when the cost has fallen `streak` times in a row.

    The constants serve every shape. They come from a search for the fewest iterations on real and
    synthetic spectrograms. What a saved model finds depends on those of the activations.

    The atoms' power rises late: long strides before the activations have taken shape make atoms
    collapse into single bands. It can rise sooner if the cost is `penalised` by sparsity or labels.
    """
    if penalised:
        ramp = iteration**2 / (iteration**2 + 180)
    else:
        ramp = 1.5 / (1 + math.exp((24 - iteration) / 3))
    ramp /= 1 + iteration / 100
    trust = min(streak / 2, 1.0)
    momentum = min(streak / (streak + 3), 0.92)
    atom_momentum = min(streak / (streak + 11), 0.85)
    floor, atom_floor = 0.05 * math.exp(-iteration / 15), math.exp(-iteration / 4)
    return (
        Stride(1 + 0.33 * trust, momentum, 0.9 * momentum, 0.63, floor),
        Stride(1 + ramp * trust, atom_momentum, 0.5 * atom_momentum, 0.2, atom_floor),
    )


@kernel
def _carry_on(new: Any, previous: Any, more: Any, less: Any) -> Any:
    """Padé's approximation of new × (new / previous)^m, which is bounded; more, less = 1 ± m."""
    return new * ((more * new + less * previous) / (less * new + more * previous))


@kernel
def set_denominators(
    denominators: np.ndarray, atoms: np.ndarray, sparsities: np.ndarray, label_terms: np.ndarray
) -> None:
    """Fill eq. 12's `denominators`, reaches × L, from the `atoms` and each one's two penalties."""
    _, lags, width = atoms.shape
    for atom in range(len(sparsities)):
        mass = splat(0)
        for lag in range(lags):
            for lane in range(0, width, LANES):
                mass = mass + load(atoms, (atom * lags + lag) * width + lane)
            denominators[lag, atom] = total(mass) + SMALLEST_FACTOR + sparsities[atom]
        least = _LEAST_REACH * denominators[-1, atom]
        for lag in range(lags):
            denominators[lag, atom] = max(denominators[lag, atom], least) + label_terms[atom]


@kernel
def update_activations(
    activations: np.ndarray,
    previous: np.ndarray,
    numerator: np.ndarray,
    denominators: np.ndarray,
    bonus: np.ndarray,
    bounds: np.ndarray,
    stride: tuple[float, ...],
    free: int,
    sums: np.ndarray,
    sums_by_reach: np.ndarray,
) -> None:
    """Eq. 12 in place. A frame's reach is the lags that fit before its segment ends, less one.

    Args:
        activations, previous: F × L; the second has the last update, before its momentum.
        numerator, denominators: F × L, and a row for each reach.
        bonus: J × L; the labels' share of the numerator.
        bounds: Each segment's start and stop.
        stride: The values of a `Stride`.
        free: The atoms that come before the background's. Only they have the stride's floor.
        sums, sums_by_reach: The activations' totals by segment and by reach, which are renewed.
    """
    width, lags = activations.shape[1], len(denominators)
    power, rising, falling, least, floor_share = stride
    zero, one = splat(0), splat(1)
    sums_by_reach[:] = 0
    partial, floors = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for segment, (start, stop) in enumerate(bounds):
        mean = sums[segment, :free].mean() / max(stop - start, 1)
        floors[:free] = floor_share * mean
        sums[segment] = 0
        for frame in range(start, stop):
            reach = min(lags, stop - frame) - 1
            for lane in range(0, width, LANES):
                at = frame * width + lane
                old, floor = load(activations, at), load(floors, lane) + splat(SMALLEST_FACTOR)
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
                    sums[segment, atom] += partial[atom]
                    sums_by_reach[reach, atom] += partial[atom]
                    partial[atom] = 0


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
    norms = np.sqrt(np.square(atoms, dtype=np.float64).sum(axis=(1, 2), keepdims=True))
    return atoms / np.maximum(norms, SMALLEST_FACTOR)


@kernel
def update_atoms(
    atoms: np.ndarray,
    previous: np.ndarray,
    above: np.ndarray,
    sums_by_reach: np.ndarray,
    stride: tuple[float, ...],
    bands: int,
) -> None:
    """Eq. 13 in place. An atom is normalised as a whole, so N and D sum over bands and lags.

    Args:
        atoms, previous: L × T × B at unit norm; the second has the last update, before momentum.
        above: The gradient's negative part, in the same shape.
        sums_by_reach: From `update_activations`. They give the gradient's positive part.
        stride: The values of a `Stride`.
        bands: B, without the padding.
    """
    count, lags, width = atoms.shape
    power, rising, falling, least, floor = stride
    long = power > 1
    zero, one, tiny = splat(0), splat(1), splat(SMALLEST_FACTOR)
    low, high = (0.1, 10.0) if long else (0.0, np.inf)
    more, less = splat(1 + (power - 1) / 2), splat(1 - (power - 1) / 2)
    new, below = np.empty_like(atoms), np.empty((count, lags), np.float32)
    # For each band: its total in the model, its total in the data, and the norms' pull on it.
    held, wanted = np.zeros(width, np.float32), np.zeros(width, np.float32)
    surplus = np.zeros(width, np.float32)
    for atom in range(count):
        pulls, pushes, reaching = zero, zero, 0.0
        for lag in range(lags - 1, -1, -1):
            reaching += sums_by_reach[lag, atom]
            below[atom, lag] = reaching
            for at in range((atom * lags + lag) * width, (atom * lags + lag + 1) * width, LANES):
                pulls = pulls + load(atoms, at) * maximum(load(above, at), zero)
                pushes = pushes + load(atoms, at) * splat(below[atom, lag])
        pull, push = splat(total(pulls)), splat(total(pushes))
        for lag in range(lags):
            down = splat(below[atom, lag])
            for lane in range(0, width, LANES):
                at = (atom * lags + lag) * width + lane
                old, up = load(atoms, at), maximum(load(above, at), zero)
                gain = (up + old * push + tiny) / (down + old * pull + tiny)
                gain = minimum(maximum(gain, splat(low)), splat(high))
                # Padé's approximation of the root of gain^(power − 1).
                extra = (more * gain + less) / (less * gain + more)
                store(new, at, old * gain * extra * extra)
                excess = (pull - push) * old * old
                store(held, lane, load(held, lane) + old * down)
                store(wanted, lane, load(wanted, lane) + old * up - minimum(excess, zero))
                store(surplus, lane, load(surplus, lane) + maximum(excess, zero))

    # A band's total is the one direction in which a long stride overshoots: it takes a plain one.
    for band in range(width):
        wanted[band] *= held[band] / (held[band] + surplus[band] + SMALLEST_FACTOR)
    lowest = splat(floor * _normalise(new, below, wanted, long) / (count * lags * bands))
    for at in range(0, new.size, LANES):
        value, before = load(new, at), load(previous, at)
        momentum = splat(falling) + where_positive(splat(rising - falling), value - before)
        moved = _carry_on(value, before, one + momentum, one - momentum)
        store(previous, at, value)
        moved = maximum(moved, maximum(value * splat(least), lowest))
        store(atoms, at, where_positive(moved, load(atoms, at)))
    if long:
        _normalise(atoms, below, wanted, long)


@kernel
def _normalise(atoms: np.ndarray, below: np.ndarray, totals: np.ndarray, balance: bool) -> float:
    """Scale the `atoms` to unit norm, and return their sum.

    If `balance`, their bands are first scaled so that the model's have these `totals`.
    """
    count, lags, width = atoms.shape
    scales, mass = np.ones(width, np.float32), splat(0)
    for lane in range(0, width if balance else 0, LANES):
        held = splat(SMALLEST_FACTOR)
        for row in range(count * lags):
            held = held + load(atoms, row * width + lane) * load_splat(below, row)
        store(scales, lane, (load(totals, lane) + splat(SMALLEST_FACTOR)) / held)
    for start in range(0, atoms.size, lags * width):
        squares = splat(0)
        for row in range(start, start + lags * width, width):
            for lane in range(0, width, LANES):
                value = load(atoms, row + lane) * load(scales, lane)
                squares = squares + value * value
        inverse = splat(1 / max(math.sqrt(total(squares)), SMALLEST_FACTOR))
        for row in range(start, start + lags * width, width):
            for lane in range(0, width, LANES):
                value = load(atoms, row + lane)
                scaled = maximum(value * load(scales, lane) * inverse, splat(SMALLEST_FACTOR))
                store(atoms, row + lane, where_positive(scaled, value))
                mass = mass + scaled
    return total(mass)
