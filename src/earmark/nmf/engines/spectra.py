"""Kernels on block spectra: a real FFT across eight channels at once, and products per frequency.

Spectra are complex64, frequencies × rows × channels, from 0 to the Nyquist frequency. Two rows
share one complex FFT, as its real and imaginary parts. A `block` holds that FFT's points, each
a complex vector.
"""

from functools import cache
from typing import Any

import numpy as np
from numba.core.codegen import get_host_cpu_features

from earmark.jit import kernel
from earmark.nmf.engines.simd import LANES, conjugate, load, load_parts, splat_both, store, times_i

ROWS = 4  # a product handles this many rows at once
# AVX-512 has the registers for two sums a row, and needs them to keep its multipliers busy.
_TWO_SUMS = "+avx512f" in get_host_cpu_features()


# The roots of unity, and where each point must lie in a block before the FFT.
Plan = tuple[np.ndarray, np.ndarray]


@cache
def plan(size: int) -> Plan:
    """The tables for an FFT of `size` points, a power of two."""
    bits = size.bit_length() - 1
    reversed_bits = np.array([int(f"{point:0{bits}b}"[::-1], 2) for point in range(size)])
    roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
    return roots, (LANES * reversed_bits).astype(np.uint32)


@kernel
def new_block(size: int) -> np.ndarray:
    """Room for `size` points, starting on a cache line."""
    memory = np.empty((size + 1) * LANES, np.complex64)
    return memory[-np.intp(memory.ctypes.data) % 64 // 8 :][: size * LANES]


@kernel
def backwards(point: int, size: int) -> int:
    """−`point` modulo `size`, a power of two."""
    return -point & (size - 1)


@kernel
def _fft(block: np.ndarray, roots: np.ndarray) -> None:
    """Cooley and Tukey's FFT in place, by radix 4, from points in bit-reversed order."""
    end, span = len(block), 4 * LANES
    if len(roots) & 0x55555555:  # a power of four
        for at in range(0, end, 4 * LANES):
            a, b = load(block, at), load(block, at + LANES)
            c, d = load(block, at + 2 * LANES), load(block, at + 3 * LANES)
            a, b, c, d = _butterfly(a, b, c, d)
            store(block, at, a)
            store(block, at + LANES, b)
            store(block, at + 2 * LANES, c)
            store(block, at + 3 * LANES, d)
    else:
        span = 2 * LANES
        for at in range(0, end, 2 * LANES):
            a, b = load(block, at), load(block, at + LANES)
            store(block, at, a + b)
            store(block, at + LANES, a - b)
    while span < end:
        turn, step = 0, end // (4 * span)
        for first in range(0, span, LANES):
            once, twice = load_parts(roots, turn), load_parts(roots, 2 * turn)
            thrice, at = load_parts(roots, 3 * turn), first
            while at < end:
                a, b = load(block, at), _times(load(block, at + span), twice)
                c = _times(load(block, at + 2 * span), once)
                d = _times(load(block, at + 3 * span), thrice)
                a, b, c, d = _butterfly(a, b, c, d)
                store(block, at, a)
                store(block, at + span, b)
                store(block, at + 2 * span, c)
                store(block, at + 3 * span, d)
                at += 4 * span
            turn += step
        span *= 4


@kernel
def _butterfly(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any, Any]:
    """The DFT of the four points a, c, b, d."""
    turned = times_i(c - d)
    return (a + b) + (c + d), (a - b) - turned, (a + b) - (c + d), (a - b) + turned


@kernel
def _times(value: Any, parts: tuple[Any, Any]) -> Any:
    return value * parts[0] + times_i(value) * parts[1]


@kernel
def analyse(block: np.ndarray, tables: Plan, spectra: np.ndarray, at: int) -> None:
    """Write the DFTs of the real and imaginary parts of `block`, divided by √size, to two rows.

    The points must lie at the `tables`' places. `at` is the flat index in `spectra` to start at.
    """
    (roots, _), (frequencies, rows, width) = tables, spectra.shape
    _fft(block, roots)
    half = splat_both(0.5 / np.sqrt(len(roots)))
    for k in range(frequencies):
        a, b = load(block, k * LANES), conjugate(load(block, (backwards(k, len(roots))) * LANES))
        store(spectra, at + k * rows * width, (a + b) * half)
        store(spectra, at + k * rows * width + width, times_i(b - a) * half)


@kernel
def synthesise(block: np.ndarray, tables: Plan, spectra: np.ndarray, at: int) -> None:
    """Fill `block` with the signals of two rows of `spectra`, reversed in time and times √size."""
    (roots, places), (frequencies, rows, width) = tables, spectra.shape
    for k in range(frequencies):
        a = load(spectra, at + k * rows * width)
        b = times_i(load(spectra, at + k * rows * width + width))
        store(block, places[backwards(k, len(roots))], conjugate(a - b))
        store(block, places[k], a + b)
    _fft(block, roots)


@kernel
def _add_product(sums: tuple[Any, Any], value: Any, parts: tuple[Any, Any]) -> tuple[Any, Any]:
    """`sums` stands for sums[0] + i sums[1]."""
    if _TWO_SUMS:
        return sums[0] + value * parts[0], sums[1] + value * parts[1]
    return sums[0] + value * parts[0] + times_i(value) * parts[1], sums[1]


@kernel
def multiply(
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
    rows: int,
    depth: int,
    transpose: bool,
    add: bool,
) -> None:
    """The matrix product at each frequency, `left` @ `right`, into the first `rows` rows of `out`.

    Args:
        left, right, out: Spectra. `out` has room for a multiple of `ROWS` rows.
        rows, depth: The size of the part of `left` that counts.
        transpose: Whether `left` is transposed first.
        add: Whether the product is added to what `out` holds.
    """
    width = out.shape[2]
    across, along = (1, left.shape[2]) if transpose else (left.shape[2], 1)
    zero = splat_both(0)
    for frequency in range(len(out)):
        for row in range(0, rows, ROWS):
            for lane in range(0, width, LANES):
                a = frequency * left.shape[1] * left.shape[2] + row * across
                b = frequency * right.shape[1] * width + lane
                at = (frequency * out.shape[1] + row) * width + lane
                s0 = s1 = s2 = s3 = zero, zero
                if add:
                    s0, s1 = (load(out, at), zero), (load(out, at + width), zero)
                    s2, s3 = (load(out, at + 2 * width), zero), (load(out, at + 3 * width), zero)
                for _ in range(depth):
                    value = load(right, b)
                    s0 = _add_product(s0, value, load_parts(left, a))
                    s1 = _add_product(s1, value, load_parts(left, a + across))
                    s2 = _add_product(s2, value, load_parts(left, a + 2 * across))
                    s3 = _add_product(s3, value, load_parts(left, a + 3 * across))
                    a, b = a + along, b + width
                store(out, at, s0[0] + times_i(s0[1]))
                store(out, at + width, s1[0] + times_i(s1[1]))
                store(out, at + 2 * width, s2[0] + times_i(s2[1]))
                store(out, at + 3 * width, s3[0] + times_i(s3[1]))
