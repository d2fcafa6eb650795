"""A quick guess at the atoms along which a window's cost falls fastest.

That slope is a · residual − λ. Here both vectors are cut to their first principal components and
rounded to 16 bits, which processors multiply twice as fast as floats. Consecutive atoms are much
alike, so each run of them puts forward only its best two.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from earmark.jit import kernel
from earmark.nmf.engines.simd import (
    INTS,
    LANES,
    aligned_zeros,
    intrinsic,
    load,
    load_splat,
    maximum,
    minimum,
    padded,
    splat,
    store,
    vector,
)

MOST_RANK = 256
_RUNS = 160
_BASIS_ATOMS = 2000
_WIDTH, _HEIGHT = 2 * LANES, 5  # runs and windows that the kernel takes together


class Screen:
    """The codes of a dictionary's `atoms`, whose λ are `penalties`."""

    def __init__(self, atoms: np.ndarray, penalties: np.ndarray) -> None:
        sample = atoms[:: 1 + len(atoms) // _BASIS_ATOMS]
        axes = np.random.default_rng(0).standard_normal((atoms.shape[1], MOST_RANK - 1), np.float32)
        for _ in range(2):
            axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
        self._axes = np.ascontiguousarray(axes.T)
        # λ is one more component, which the residual's first entry picks up.
        self._unit = float(penalties.max()) or 1.0
        codes = np.insert(atoms @ axes, 0, -penalties / self._unit, axis=1)
        pairs = _in_pairs(codes / (np.linalg.norm(codes, axis=1).max() or 1))

        # Blocks of runs × place in the run × pairs of components × runs. The last atom pads.
        depth = -(-len(atoms) // _RUNS)
        numbers = np.arange(padded(len(atoms), depth * _WIDTH)).clip(max=len(atoms) - 1)
        numbers = numbers.reshape(-1, _WIDTH, depth).transpose(0, 2, 1)
        self._codes = aligned_zeros(*numbers.shape[:2], pairs.shape[1], _WIDTH)
        self._codes[:] = pairs[numbers].transpose(0, 1, 3, 2)
        self._numbers = np.ascontiguousarray(numbers, np.int32).view(np.float32)
        self._mask = 2 ** len(atoms).bit_length() - 1

    def steepest(self, residuals: np.ndarray, rank: int, count: int) -> np.ndarray:
        """For each of `residuals`, the `count` steepest atoms at `rank`. One may come twice."""
        codes = np.insert(residuals @ self._axes[: rank - 1].T, 0, self._unit, axis=1)
        pairs = _in_pairs(codes / np.linalg.norm(codes, axis=1, keepdims=True))
        best = np.empty((len(pairs), len(self._codes) * 2 * _WIDTH), np.float32)
        _best_of_runs(pairs, self._codes, self._numbers, self._mask, best)
        best = np.sort(best[: len(residuals)], axis=1)[:, : -count - 1 : -1]
        return best.view(np.int32) & self._mask


def _in_pairs(codes: np.ndarray) -> np.ndarray:
    """Rows of norm one at most, as 16-bit integers, two in the place of each float. Zeros pad."""
    whole = np.zeros((padded(len(codes), _HEIGHT), padded(codes.shape[1], 2)), np.int16)
    whole[: len(codes), : codes.shape[1]] = np.rint(codes * 32_000)
    return whole.view(np.float32)


@kernel
def _best_of_runs(
    pairs: np.ndarray, codes: np.ndarray, numbers: np.ndarray, mask: int, best: np.ndarray
) -> None:
    """Fill `best` with each run's two largest products, an atom's number in their last bits."""
    blocks, depth, stored, _ = codes.shape
    used, sums = pairs.shape[1], np.empty((depth, _HEIGHT, _WIDTH), np.float32)
    for block in range(blocks):
        for first in range(0, len(pairs), _HEIGHT):
            for place in range(depth):
                a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = splat(0.0)
                for k in range(used):
                    at, own = ((block * depth + place) * stored + k) * _WIDTH, first * used + k
                    a, b = load(codes, at), load(codes, at + LANES)
                    v = load_splat(pairs, own)
                    a0, b0 = _add_products(a0, a, v), _add_products(b0, b, v)
                    v = load_splat(pairs, own + used)
                    a1, b1 = _add_products(a1, a, v), _add_products(b1, b, v)
                    v = load_splat(pairs, own + 2 * used)
                    a2, b2 = _add_products(a2, a, v), _add_products(b2, b, v)
                    v = load_splat(pairs, own + 3 * used)
                    a3, b3 = _add_products(a3, a, v), _add_products(b3, b, v)
                    v = load_splat(pairs, own + 4 * used)
                    a4, b4 = _add_products(a4, a, v), _add_products(b4, b, v)
                tile = (a0, b0, a1, b1, a2, b2, a3, b3, a4, b4)
                for n in range(2 * _HEIGHT):
                    store(sums, place * _HEIGHT * _WIDTH + n * LANES, tile[n])
            for window in range(_HEIGHT):
                for half in (0, LANES):
                    top = second = splat(-(2.0**32))  # lower than any sum, and atom 0
                    for place in range(depth):
                        new = load(sums, (place * _HEIGHT + window) * _WIDTH + half)
                        number = load(numbers, (block * depth + place) * _WIDTH + half)
                        new = _numbered(new, number, mask)
                        top, second = maximum(top, new), maximum(second, minimum(top, new))
                    at = ((first + window) * blocks + block) * 2 * _WIDTH + half
                    store(best, at, top)
                    store(best, at + _WIDTH, second)


def _integers(bits: int, count: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), count)


@intrinsic
def _add_products(typing: Any, sums: Any, a: Any, b: Any) -> Any:
    """To each 32-bit sum, add the two products of the 16-bit pairs in that lane of a and b."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = [builder.bitcast(value, _integers(16, 2 * LANES)) for value in args[1:]]
        products = builder.mul(*(builder.sext(half, _integers(32, 2 * LANES)) for half in halves))
        even, odd = (
            builder.shuffle_vector(products, products, INTS(list(range(start, 2 * LANES, 2))))
            for start in (0, 1)
        )
        added = builder.add(builder.bitcast(args[0], INTS), builder.add(even, odd))
        return builder.bitcast(added, args[0].type)

    return vector(vector, vector, vector), emit


@intrinsic
def _numbered(typing: Any, sums: Any, numbers: Any, mask: Any) -> Any:
    """32-bit sums as floats, whose bits under `mask` are replaced by those of `numbers`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = builder.sitofp(builder.bitcast(args[0], INTS), args[0].type)
        keep = builder.insert_element(INTS(None), builder.not_(args[2]), ir.IntType(32)(0))
        keep = builder.shuffle_vector(keep, keep, INTS(None))
        kept = builder.and_(builder.bitcast(floats, INTS), keep)
        return builder.bitcast(builder.or_(kept, builder.bitcast(args[1], INTS)), args[0].type)

    return vector(vector, vector, types.int32), emit
