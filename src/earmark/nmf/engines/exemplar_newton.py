"""One round of the exemplar solver for each window: admit atoms, then take a Newton step.

A window's state is its `support` (atom numbers), their `amounts`, and the `model` that they add
up to. Rows of `atoms`, `windows` and `models` are padded to whole vectors. The step uses the Fisher
information, Σ a aᵀ / model, in place of the Hessian, which converges faster from a poor fit.
"""

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.exemplar_pivoting import DAMPING, pivot_to_minimum
from earmark.nmf.engines.simd import LANES, load, log, splat, store, total

FLOOR = 1e-6  # under each entry of the model, for windows whose mean is 1
CAPACITY = 256  # atoms in a support
_FIRST_WEIGHT = np.float32(1e4)
_SHORTEST_STEP = 1e-4
_PANEL = 4  # atoms that are read together


@kernel
def advance(
    atoms: np.ndarray,
    penalties: np.ndarray,
    masses: np.ndarray,
    windows: np.ndarray,
    live: np.ndarray,
    candidates: np.ndarray,
    checked: int,
    admitted: int,
    supports: np.ndarray,
    amounts: np.ndarray,
    counts: np.ndarray,
    models: np.ndarray,
    costs: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """One round for the windows whose numbers are in `live`.

    Args:
        atoms, penalties, masses: The dictionary, and each atom's λ and sum.
        windows: The data.
        candidates: For each live window, the atoms to try.
        checked, admitted: How many unused candidates are checked, and how many of those may enter.
        supports, amounts, counts, models, costs: Each window's state, updated in place.
        residuals: For each live window, window / model − 1, updated in place.
    """
    size, one = atoms.shape[1], np.float32(1)
    weights, trial = np.empty(size, np.float32), np.empty(size, np.float32)
    panel = np.empty(_PANEL * size, np.float32)
    table = np.empty((CAPACITY + LANES) ** 2, np.float32)
    target, fresh = np.empty(CAPACITY, np.float32), np.empty(checked, np.int32)
    seen_by = np.zeros(len(atoms), np.int32)
    for i in range(len(live)):
        w = live[i]
        window, model, support, amount = windows[w], models[w], supports[w], amounts[w]
        residual, held, whole = residuals[i], counts[w], np.float32(0)
        for e in range(size):
            whole += model[e]
        for e in range(size):
            # λ shrinks the model, which steepens the curve. With no model yet, the first step is
            # least squares, weighted so heavily that λ cannot leave the support empty.
            weights[e] = (
                np.float32(size) / whole / model[e] if held else _FIRST_WEIGHT / (window[e] + one)
            )
            residual[e] = residual[e] if held else window[e] * weights[e]
        for atom in support[:held]:
            seen_by[atom] = i + 1
        found = 0
        for atom in candidates[i]:
            if seen_by[atom] <= i and found < checked:
                fresh[found], seen_by[atom] = atom, i + 1
                found += 1
        data = (atoms, penalties, residual, weights, panel)
        room = support[held : held + admitted]
        count = held + _admit(data, masses, whole if held else np.inf, fresh[:found], room)
        for k in range(held, count):
            amount[k] = 0
        width = (count + LANES) // LANES * LANES
        _quadratic(data, support[:count], table, width)
        pivot_to_minimum(table, width, count, amount, target)

        before = after = 0.0
        for e in range(size):
            trial[e] = FLOOR
        for k in range(count):
            before += penalties[support[k]] * amount[k]
            after += penalties[support[k]] * target[k]
            if target[k] > 0:
                row, share = support[k] * size, splat(target[k])
                for e in range(0, size, LANES):
                    store(trial, e, load(trial, e) + share * load(atoms, row + e))
        step = 1.0
        while step > 0:
            cost = _divergence(window, model, trial, step) + before + step * (after - before)
            if cost < costs[w]:
                costs[w] = cost
                break
            step = step / 2 if step > _SHORTEST_STEP else 0.0

        new, old = np.float32(step), np.float32(1 - step)
        for e in range(size):
            model[e] = old * model[e] + new * trial[e]
            residual[e] = window[e] / model[e] - one
        counts[w] = 0
        for k in range(count):
            support[counts[w]], amount[counts[w]] = support[k], old * amount[k] + new * target[k]
            counts[w] += amount[counts[w]] > 0


@kernel
def _read_panel(data: tuple, chosen: np.ndarray, first: int) -> tuple:
    """Weight four atoms into the panel. Returns the cost's downward slopes and its curvatures."""
    atoms, penalties, residual, weights, panel = data
    size, last = atoms.shape[1], len(chosen) - 1
    i, j = chosen[first], chosen[min(first + 1, last)]
    k, m = chosen[min(first + 2, last)], chosen[min(first + 3, last)]
    s0 = s1 = s2 = s3 = c0 = c1 = c2 = c3 = splat(0.0)
    for e in range(0, size, LANES):
        r, w = load(residual, e), load(weights, e)
        a, b = load(atoms, i * size + e), load(atoms, j * size + e)
        s0, s1, c0, c1 = s0 + a * r, s1 + b * r, c0 + a * (a * w), c1 + b * (b * w)
        store(panel, e, a * w)
        store(panel, size + e, b * w)
        a, b = load(atoms, k * size + e), load(atoms, m * size + e)
        s2, s3, c2, c3 = s2 + a * r, s3 + b * r, c2 + a * (a * w), c3 + b * (b * w)
        store(panel, 2 * size + e, a * w)
        store(panel, 3 * size + e, b * w)
    slopes = (
        total(s0) - penalties[i],
        total(s1) - penalties[j],
        total(s2) - penalties[k],
        total(s3) - penalties[m],
    )
    return slopes, (total(c0), total(c1), total(c2), total(c3))


@kernel
def _admit(
    data: tuple, masses: np.ndarray, whole: float, candidates: np.ndarray, into: np.ndarray
) -> int:
    """Put the candidates that would lower the cost most `into` the support, and count them."""
    gains, count, room = np.empty(CAPACITY, np.float32), 0, len(into)
    for n in range(len(candidates)):
        if n % _PANEL == 0:
            slopes, curves = _read_panel(data, candidates, n)
        slope, curve = slopes[n % _PANEL], curves[n % _PANEL]
        # What an atom shares with the model is free, since the model can shrink to make room.
        gain = slope * slope / max(curve - masses[candidates[n]] ** 2 / whole, 0.05 * curve)
        if slope > 0 and room and (count < room or gain > gains[room - 1]):
            count = min(count + 1, room)
            place = count - 1
            while place and gains[place - 1] < gain:
                gains[place], into[place] = gains[place - 1], into[place - 1]
                place -= 1
            gains[place], into[place] = gain, candidates[n]
    return count


@kernel
def _quadratic(data: tuple, support: np.ndarray, table: np.ndarray, width: int) -> None:
    """Fill `table` with the Hessian, and with the downward slopes as its last row."""
    atoms, panel = data[0], data[-1]
    size, count, last = atoms.shape[1], len(support), len(support) - 1
    for row in range(count + 1):
        store(table, (row + 1) * width - LANES, splat(0.0))
    for i in range(0, count, _PANEL):
        slopes = _read_panel(data, support, i)[0]
        for k in range(i, min(i + _PANEL, count)):
            table[k * width + count] = table[count * width + k] = slopes[k - i]
        # Four weighted atoms against three plain ones keeps twelve sums in registers.
        for j in range(0, min(i + _PANEL, count), 3):
            row_a, row_b = support[j] * size, support[min(j + 1, last)] * size
            row_c = support[min(j + 2, last)] * size
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = splat(0.0)
            for e in range(0, size, LANES):
                a, b, c = load(atoms, row_a + e), load(atoms, row_b + e), load(atoms, row_c + e)
                v = load(panel, e)
                a0, b0, c0 = a0 + a * v, b0 + b * v, c0 + c * v
                v = load(panel, size + e)
                a1, b1, c1 = a1 + a * v, b1 + b * v, c1 + c * v
                v = load(panel, 2 * size + e)
                a2, b2, c2 = a2 + a * v, b2 + b * v, c2 + c * v
                v = load(panel, 3 * size + e)
                a3, b3, c3 = a3 + a * v, b3 + b * v, c3 + c * v
            sums = (a0, b0, c0, a1, b1, c1, a2, b2, c2, a3, b3, c3)
            for n in range(3 * _PANEL):
                k, m = min(i + n // 3, last), min(j + n % 3, last)
                table[k * width + m] = table[m * width + k] = total(sums[n])
    for k in range(count):
        table[k * width + k] *= 1 + DAMPING


@kernel
def _divergence(window: np.ndarray, model: np.ndarray, trial: np.ndarray, step: float) -> float:
    """KL(window ‖ the point `step` of the way from `model` to `trial`)."""
    sums = splat(0.0)
    for e in range(0, len(window), LANES):
        seen = load(window, e)
        made = splat(1 - step) * load(model, e) + splat(step) * load(trial, e)
        sums = sums + (seen * log(seen / made) - seen + made)
    return total(sums)
