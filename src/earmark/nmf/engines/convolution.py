"""The convolution Ψ = A ∗ X and the two gradients of the KL divergence, by block FFT.

Everything is float32 and time-major, with atoms and bands padded to whole vectors. Time is
cut into blocks that overlap by T − 1 frames. Two blocks share one complex FFT, as its real
and imaginary parts; atoms are real, so the two never mix.

The spectra of Y / Ψ are stored with real and imaginary parts swapped. That conjugates them up
to a factor i, which turns the plain product into the correlation that both gradients need.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.simd import (
    LANES,
    aligned_zeros,
    load,
    log,
    maximum,
    padded,
    splat,
    store,
    total,
)
from earmark.nmf.engines.spectra import PAIR, ROWS, fft, multiply, twiddles
from earmark.threads import parallel_map, thread_count

# For data that peaks near 1. Below this, Ψ is the FFT's round-off and may be negative.
SMALLEST_MODEL = 1e-7
_WORTH_A_THREAD = 4_000_000  # complex multiplications in one product


class Convolution:
    """Buffers for F `frames`, B `bands`, L `atoms` and T `lags`.

    Fill `data` (F × B) and `activations` (F × L) in place.
    """

    def __init__(self, frames: int, bands: int, atoms: int, lags: int) -> None:
        wide_bands, wide_atoms = padded(bands), padded(atoms)
        size = _cheapest_size(frames, wide_bands, wide_atoms, lags)
        self._lags, self._hop = lags, size - lags + 1
        self._pairs = _pairs(frames, size, lags)
        self.blocks = size, self._pairs  # the FFT's size, and the pairs of blocks
        length = 2 * self._pairs * self._hop
        self._signal = aligned_zeros(lags - 1 + length, wide_atoms)
        self.activations = self._signal[lags - 1 :]
        self.data = aligned_zeros(length, wide_bands)
        self.inside = aligned_zeros(length)  # 1 for the frames that count towards the cost
        self._gradient = aligned_zeros(length, wide_atoms)
        self._overhang = aligned_zeros(2 * self._pairs, lags - 1, wide_atoms)
        self._costs = np.zeros(self._pairs)

        self._turns = twiddles(size)
        self._x = aligned_zeros(size, self._pairs, 2, wide_atoms)
        self._x_gradient = aligned_zeros(size, self._pairs, 2, wide_atoms)
        self._ratio = aligned_zeros(size, self._pairs, 2, wide_bands)
        self._a = aligned_zeros(size, atoms, 2, wide_bands)
        self._a_transposed = aligned_zeros(size, bands, 2, wide_atoms)
        self._a_gradient = aligned_zeros(size, padded(atoms, ROWS), 2, wide_bands)
        work = size * self._pairs * atoms * bands
        self._threads = min(thread_count(), 1 + work // _WORTH_A_THREAD)

    def set_atoms(self, atoms: np.ndarray) -> None:
        """Take L × T × B `atoms`."""
        scaled = atoms / len(self._a)
        for spectra, filters in ((self._a, scaled), (self._a_transposed, scaled.T)):
            wide = np.zeros((len(filters), self._lags, spectra.shape[3]), np.float32)
            wide[..., : filters.shape[2]] = filters
            self._share(_transform_filters, len(wide), wide, spectra, self._turns)

    def take_activations(self) -> None:
        """Call this after changing `activations`."""
        self._share(_transform_blocks, self._pairs, self._signal, self._x, self._hop, self._turns)

    def compare(self, with_cost: bool) -> float:
        """Work out Y / Ψ for the next gradient. Returns the KL divergence, if `with_cost`."""
        self._share(multiply, len(self._x), self._x, self._a, self._ratio, False)
        arrays = self.data, self.inside, self._ratio, self._costs
        self._share(_divide, self._pairs, *arrays, with_cost, self._hop, self._turns)
        return float(self._costs.sum())

    def activation_numerator(self) -> np.ndarray:
        """Σₜ Aₜᵀ (Y / Ψ) shifted left by t, as F × L."""
        spectra, turns = self._x_gradient, self._turns
        self._share(multiply, len(spectra), self._ratio, self._a_transposed, spectra, False)
        self._share(_restore_blocks, self._pairs, spectra, self._gradient, self._overhang, turns)
        blocks = self._gradient.reshape(2 * self._pairs, self._hop, -1)
        blocks[:-1, self._hop - self._lags + 1 :] += self._overhang[1:]
        return self._gradient

    def atom_numerator(self, atoms: int) -> np.ndarray:
        """(Y / Ψ) Xᵀ at each lag, for the first `atoms` atoms, as L × T × B."""
        self._share(multiply, len(self._x), self._x, self._ratio, self._a_gradient, True)
        out = np.empty((atoms, self._lags, self.data.shape[1]), np.float32)
        self._share(_restore_filters, atoms, self._a_gradient, out, self._turns)
        return out[..., : self._a_transposed.shape[1]]

    def _share(self, job: Callable[..., None], count: int, *arguments: Any) -> None:
        if self._threads == 1:
            job(*arguments, 0, count)
            return
        cuts = [count * part // self._threads for part in range(self._threads + 1)]
        list(parallel_map(lambda i: job(*arguments, cuts[i], cuts[i + 1]), range(self._threads)))


def _pairs(frames: int, size: int, lags: int) -> int:
    return padded(math.ceil(frames / (2 * (size - lags + 1))), ROWS)


def _cheapest_size(frames: int, bands: int, atoms: int, lags: int) -> int:
    """Long blocks waste less on their overlap, but the atoms' own spectra grow with them."""
    shortest = max(16, 1 << (2 * lags - 1).bit_length())
    return min(
        (shortest << doublings for doublings in range(4)),
        key=lambda size: (
            size * (_pairs(frames, size, lags) * (atoms * bands + 12 * (atoms + bands)))
            + size * 8 * atoms * bands
        ),
    )


@kernel
def _buffers(turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One block in time, and the FFT's scratch space."""
    size = len(turns) // 2
    memory = np.zeros(3 * size * PAIR, np.float32)
    return memory[: size * PAIR], memory[size * PAIR :]


@kernel
def _transform_filters(
    filters: np.ndarray, spectra: np.ndarray, turns: np.ndarray, first: int, last: int
) -> None:
    block, scratch = _buffers(turns)
    _, lags, width = filters.shape
    flat, step = spectra.reshape(-1), spectra[0].size
    for row in range(first, last):
        for lane in range(0, width, LANES):
            for lag in range(lags):
                store(block, lag * PAIR, load(filters, (row * lags + lag) * width + lane))
            at = 2 * row * width + lane
            fft(block, (0, LANES, PAIR), flat, (at, at + width, step), turns, scratch)


@kernel
def _restore_filters(
    spectra: np.ndarray, filters: np.ndarray, turns: np.ndarray, first: int, last: int
) -> None:
    block, scratch = _buffers(turns)
    _, lags, width = filters.shape
    flat, step, scale = spectra.reshape(-1), spectra[0].size, splat(1 / len(spectra))
    for row in range(first, last):
        for lane in range(0, width, LANES):
            at = 2 * row * width + lane
            fft(flat, (at, at + width, step), block, (LANES, 0, PAIR), turns, scratch)
            for lag in range(lags):
                store(filters, (row * lags + lag) * width + lane, load(block, lag * PAIR) * scale)


@kernel
def _transform_blocks(
    signal: np.ndarray, spectra: np.ndarray, hop: int, turns: np.ndarray, first: int, last: int
) -> None:
    _, scratch = _buffers(turns)
    width = signal.shape[1]
    source, flat, step = signal.reshape(-1), spectra.reshape(-1), spectra[0].size
    for pair in range(first, last):
        for lane in range(0, width, LANES):
            start, at = 2 * pair * hop * width + lane, 2 * pair * width + lane
            source_at = (start, start + hop * width, width)
            fft(source, source_at, flat, (at, at + width, step), turns, scratch)


@kernel
def _restore_blocks(
    spectra: np.ndarray,
    signal: np.ndarray,
    overhang: np.ndarray,
    turns: np.ndarray,
    first: int,
    last: int,
) -> None:
    """The first T − 1 frames of a block belong to the one before, and go to `overhang`."""
    block, scratch = _buffers(turns)
    _, lead, width = overhang.shape
    flat, step, hop = spectra.reshape(-1), spectra[0].size, len(spectra) - lead
    for pair in range(first, last):
        for lane in range(0, width, LANES):
            at = 2 * pair * width + lane
            fft(flat, (at, at + width, step), block, (LANES, 0, PAIR), turns, scratch)
            for half in range(2):
                number = 2 * pair + half
                for row in range(lead):
                    value = load(block, row * PAIR + half * LANES)
                    store(overhang, (number * lead + row) * width + lane, value)
                for row in range(hop):
                    value = load(block, (lead + row) * PAIR + half * LANES)
                    store(signal, (number * hop + row) * width + lane, value)


@kernel
def _divide(
    data: np.ndarray,
    inside: np.ndarray,
    spectra: np.ndarray,
    costs: np.ndarray,
    with_cost: bool,
    hop: int,
    turns: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Turn the spectra of Ψ into those of Y / Ψ, while each block is in the cache."""
    block, scratch = _buffers(turns)
    width, lead = data.shape[1], len(spectra) - hop
    flat, step, floor = spectra.reshape(-1), spectra[0].size, splat(SMALLEST_MODEL)
    for pair in range(first, last):
        costs[pair] = 0
        for lane in range(0, width, LANES):
            at = 2 * pair * width + lane
            fft(flat, (at + width, at, step), block, (LANES, 0, PAIR), turns, scratch)
            block[: lead * PAIR] = 0
            cost = splat(0)
            for half in range(2):
                for row in range(hop):
                    frame, point = (2 * pair + half) * hop + row, (lead + row) * PAIR + half * LANES
                    observed, model = load(data, frame * width + lane), load(block, point)
                    ratio = observed / maximum(model, floor)
                    store(block, point, ratio)
                    if with_cost:
                        excess = (model - observed) * splat(inside[frame])
                        cost = cost + (observed * log(ratio) + excess)
            costs[pair] += total(cost)
            fft(block, (0, LANES, PAIR), flat, (at + width, at, step), turns, scratch)
