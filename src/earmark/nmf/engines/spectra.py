"""Kernels on block spectra: an FFT across eight channels at once, and products per frequency.

Spectra have the shape frequencies × rows × 2 × channels: real parts, then imaginary parts.
Kernels that take `first` and `last` do that share of the job, so that threads can split it.
"""

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.simd import LANES, load, load_splat, splat, store

ROWS = 4  # a product handles this many rows at once, which fills the registers
PAIR = 2 * LANES  # floats per point in the FFT's own buffers


def twiddles(size: int) -> np.ndarray:
    """The roots of unity for an FFT of `size` points, as real and imaginary parts in turn."""
    return np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)


@kernel
def fft(
    source: np.ndarray,
    source_at: tuple[int, int, int],
    target: np.ndarray,
    target_at: tuple[int, int, int],
    turns: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Stockham's radix-4 FFT. Swapping real and imaginary on both sides inverts it, less 1 / size.

    Args:
        source, target: Flat arrays.
        source_at, target_at: In each, (first real, first imaginary, step between points).
        turns: The `twiddles`.
        scratch: Room for twice the points.
    """
    size = len(turns) // 2
    length, repeats, side = size, 1, 0
    while length > 1:
        out, out_at = scratch, (side, side + LANES, PAIR)
        if length <= 4:
            out, out_at = target, target_at
        (re, im, step), (out_re, out_im, out_step) = source_at, out_at
        if length == 2:
            far, out_far = repeats * step, repeats * out_step
            for q in range(repeats):
                for at, out_to in ((re, out_re), (im, out_im)):
                    a, b = load(source, at + q * step), load(source, at + q * step + far)
                    store(out, out_to + q * out_step, a + b)
                    store(out, out_to + q * out_step + out_far, a - b)
            return
        far, out_far = size // 4 * step, repeats * out_step
        for p in range(length // 4):
            turn = 2 * p * repeats
            w1r, w1i = load_splat(turns, turn), load_splat(turns, turn + 1)
            w2r, w2i = load_splat(turns, 2 * turn), load_splat(turns, 2 * turn + 1)
            w3r, w3i = load_splat(turns, 3 * turn), load_splat(turns, 3 * turn + 1)
            for q in range(repeats):
                r, i = re + (p * repeats + q) * step, im + (p * repeats + q) * step
                a, b = load(source, r), load(source, r + far)
                c, d = load(source, r + 2 * far), load(source, r + 3 * far)
                even_r, odd_r, low_r, high_r = a + c, b + d, a - c, b - d
                a, b = load(source, i), load(source, i + far)
                c, d = load(source, i + 2 * far), load(source, i + 3 * far)
                even_i, odd_i, low_i, high_i = a + c, b + d, a - c, b - d
                r = out_re + (4 * p * repeats + q) * out_step
                i = out_im + (4 * p * repeats + q) * out_step
                store(out, r, even_r + odd_r)
                store(out, i, even_i + odd_i)
                a, b = even_r - odd_r, even_i - odd_i
                store(out, r + 2 * out_far, a * w2r - b * w2i)
                store(out, i + 2 * out_far, a * w2i + b * w2r)
                a, b = low_r + high_i, low_i - high_r
                store(out, r + out_far, a * w1r - b * w1i)
                store(out, i + out_far, a * w1i + b * w1r)
                a, b = low_r - high_i, low_i + high_r
                store(out, r + 3 * out_far, a * w3r - b * w3i)
                store(out, i + 3 * out_far, a * w3i + b * w3r)
        source, source_at = out, out_at
        length, repeats, side = length // 4, repeats * 4, size * PAIR - side


@kernel
def multiply(
    left: np.ndarray, right: np.ndarray, out: np.ndarray, transpose: bool, first: int, last: int
) -> None:
    """At each frequency, `out` = `left` @ `right`, or leftᵀ @ right if `transpose`."""
    _, depth, _, width = right.shape
    rows, to_imaginary = out.shape[1], left.shape[3]
    across, along = (1, 2 * to_imaginary) if transpose else (2 * to_imaginary, 1)
    for frequency in range(first, last):
        for row in range(0, rows, ROWS):
            for lane in range(0, width, LANES):
                a = frequency * left.shape[1] * 2 * to_imaginary + row * across
                b = frequency * depth * 2 * width + lane
                r0 = r1 = r2 = r3 = i0 = i1 = i2 = i3 = splat(0)
                for _ in range(depth):
                    br, bi = load(right, b), load(right, b + width)
                    ar, ai = load_splat(left, a), load_splat(left, a + to_imaginary)
                    r0, i0 = r0 + ar * br - ai * bi, i0 + ar * bi + ai * br
                    at = a + across
                    ar, ai = load_splat(left, at), load_splat(left, at + to_imaginary)
                    r1, i1 = r1 + ar * br - ai * bi, i1 + ar * bi + ai * br
                    at += across
                    ar, ai = load_splat(left, at), load_splat(left, at + to_imaginary)
                    r2, i2 = r2 + ar * br - ai * bi, i2 + ar * bi + ai * br
                    at += across
                    ar, ai = load_splat(left, at), load_splat(left, at + to_imaginary)
                    r3, i3 = r3 + ar * br - ai * bi, i3 + ar * bi + ai * br
                    a, b = a + along, b + 2 * width
                at = (frequency * rows + row) * 2 * width + lane
                for part in (r0, i0, r1, i1, r2, i2, r3, i3):
                    store(out, at, part)
                    at += width
