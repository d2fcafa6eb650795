"""The convolution Ψ = A ∗ X and the two gradients of the KL divergence, by block FFT.

Everything is float32 and time-major, with atoms and bands padded to whole vectors. Time is
cut into blocks that overlap by T − 1 frames (overlap-save). A tile is as many blocks as fit in the
cache: it goes all the way from activations to gradient before the next one starts. Threads share
the tiles in parts that depend on the shape alone, so their number does not change a result.

Y / Ψ is transformed backwards in time. That conjugates its spectra, which turns the plain product
into the correlation that both gradients need.
"""

import math
from functools import partial

import numpy as np

from earmark.jit import kernel
from earmark.nmf.engines.simd import (
    LANES,
    aligned_zeros,
    as_complex,
    imaginary,
    load,
    load_splat,
    log,
    maximum,
    padded,
    real,
    splat_both,
    store,
    total,
)
from earmark.nmf.engines.spectra import (
    ROWS,
    Plan,
    analyse,
    backwards,
    multiply,
    new_block,
    plan,
    synthesise,
)
from earmark.threads import parallel_map, thread_count

# For data that peaks near 1. Below this, Ψ is the FFT's round-off and may be negative.
SMALLEST_MODEL = 1e-7
_WORTH_A_THREAD = 4_000_000  # complex multiplications in one product
_MOST_PARTS = 8
_TILE_BYTES = 500_000


class Convolution:
    """Buffers for F `frames`, B `bands`, L `atoms` and T `lags`.

    Fill `data` (F × B), `activations` (F × L) and `atoms` (L × T × B) in place.
    """

    def __init__(self, frames: int, bands: int, atoms: int, lags: int) -> None:
        wide_bands, wide_atoms, atom_rows = padded(bands), padded(atoms), padded(atoms, ROWS)
        self.size = size = _cheapest_size(frames, wide_bands, wide_atoms, lags)  # of the FFT
        self.blocks = blocks = _blocks(frames, size, lags)
        rows, tiles, parts = _tiling(size, blocks, wide_bands, wide_atoms)
        self._threads, hop = min(thread_count(), parts), size - lags + 1
        self._plan, self._counts = plan(size), (atoms, bands)

        signal = aligned_zeros(lags - 1 + blocks * hop, wide_atoms)
        self.activations = signal[lags - 1 :]
        self.data = aligned_zeros(blocks * hop, wide_bands)
        self.inside = aligned_zeros(blocks * hop)  # 1 for the frames that count towards the cost
        self.atoms = aligned_zeros(atom_rows, lags, wide_bands)
        self._gradient = aligned_zeros(blocks, hop, wide_atoms)
        self._overhang = aligned_zeros(blocks, lags - 1, wide_atoms)
        self._atom_gradient = aligned_zeros(*self.atoms.shape)
        self._costs = np.zeros(tiles)

        def spectra(count: int, rows: int, width: int) -> np.ndarray:
            return aligned_zeros(count, size // 2 + 1, rows, width, dtype=np.complex64)

        [self._a] = spectra(1, atom_rows, wide_bands)
        [self._a_transposed] = spectra(1, padded(bands, 2), wide_atoms)
        self._a_gradients = spectra(parts, atom_rows, wide_bands)
        self._sweep = partial(
            _sweep,
            *(signal, self.data, self.inside, self._gradient, self._overhang, self._costs),
            *(self._a, self._a_transposed, self._a_gradients, spectra(tiles, rows, wide_atoms)),
            *(spectra(self._threads, rows, wide_bands), spectra(self._threads, rows, wide_atoms)),
            *(self._plan, self._counts),
        )
        self._stale = True  # whether the activations' spectra are out of date

    def take_atoms(self) -> None:
        """Call this after changing `atoms`."""
        _transform_atoms(self.atoms, self._a, self._a_transposed, self._plan, self._counts)

    def take_activations(self) -> None:
        """Call this after changing `activations`."""
        self._stale = True

    def activation_numerator(self) -> tuple[np.ndarray, float]:
        """Σₜ Aₜᵀ (Y / Ψ) shifted left by t, as F × L; and the KL divergence."""
        self._run(for_atoms=False)
        cost = _join_blocks(self._gradient, self._overhang, self._costs)
        return self._gradient.reshape(self.activations.shape), cost

    def atom_numerator(self) -> np.ndarray:
        """(Y / Ψ) Xᵀ at each lag, in the shape of `atoms`."""
        self._run(for_atoms=True)
        _restore_atoms(self._a_gradients, self._atom_gradient, self._plan, self._counts[0])
        return self._atom_gradient

    def _run(self, for_atoms: bool) -> None:
        if self._threads == 1:
            self._sweep(self._stale, for_atoms, 0)
        else:
            list(parallel_map(partial(self._sweep, self._stale, for_atoms), range(self._threads)))
        self._stale = False


def _blocks(frames: int, size: int, lags: int) -> int:
    return padded(math.ceil(frames / (size - lags + 1)), 2)


def _tiling(size: int, blocks: int, bands: int, atoms: int) -> tuple[int, int, int]:
    """The blocks in a tile, the number of tiles, and the number of parts that threads can share."""
    work = size // 2 * blocks * atoms * bands
    parts = min(_MOST_PARTS, 1 << (work // (2 * _WORTH_A_THREAD)).bit_length())
    # Each tile reads all the atoms' spectra, so it is not made much smaller than those.
    most = max(ROWS, atoms // 2, _TILE_BYTES // (4 * size * (atoms + bands)))
    rows = padded(math.ceil(blocks / padded(math.ceil(blocks / most), parts)), ROWS)
    tiles = math.ceil(blocks / rows)
    return rows, tiles, min(parts, tiles)


def _cheapest_size(frames: int, bands: int, atoms: int, lags: int) -> int:
    """Long blocks waste less on their overlap, but the atoms' own spectra grow with them.

    The weights 12 and 16 are rough costs of a block's FFTs and of the atoms', beside a product's.
    """
    shortest = max(32, 1 << (2 * lags - 1).bit_length())
    return min(
        (shortest << doublings for doublings in range(4)),
        key=lambda size: (
            size * (_blocks(frames, size, lags) * (atoms * bands + 12 * (atoms + bands)))
            + size * 16 * atoms * bands
        ),
    )


@kernel
def _sweep(
    signal: np.ndarray,
    data: np.ndarray,
    inside: np.ndarray,
    gradient: np.ndarray,
    overhang: np.ndarray,
    costs: np.ndarray,
    a: np.ndarray,
    a_transposed: np.ndarray,
    a_gradients: np.ndarray,
    x: np.ndarray,
    ratios: np.ndarray,
    x_gradients: np.ndarray,
    tables: Plan,
    counts: tuple[int, int],
    stale: bool,
    for_atoms: bool,
    thread: int,
) -> None:
    """One `thread`'s share of a gradient. `ratios` and `x_gradients` are each thread's scratch."""
    (atoms, bands), (blocks, hop, _), size = counts, gradient.shape, len(tables[0])
    parts, ratio, x_gradient = len(a_gradients), ratios[thread], x_gradients[thread]
    no, yes = np.bool_(False), np.bool_(True)  # Numba would compile `multiply` for each literal
    for part in range(thread, parts, len(ratios)):
        first = part * len(x) // parts
        for tile in range(first, (part + 1) * len(x) // parts):
            block = tile * x.shape[2]
            rows, frame = min(x.shape[2], blocks - block), block * hop
            if stale:
                _transform(signal[frame:], x[tile], rows, hop, size, tables)
            multiply(x[tile], a, ratio, rows, atoms, no, no)
            cost = _divide(data[frame:], inside[frame:], ratio, rows, hop, tables, not for_atoms)
            if for_atoms:
                multiply(x[tile], ratio, a_gradients[part], atoms, rows, yes, tile > first)
            else:
                costs[tile] = cost
                multiply(ratio, a_transposed, x_gradient, rows, bands, no, no)
                _restore(x_gradient, overhang[block:], gradient[block:], rows, tables)


@kernel
def _join_blocks(gradient: np.ndarray, overhang: np.ndarray, costs: np.ndarray) -> float:
    """Add each block's first T − 1 frames to the block before. Returns the sum of the `costs`."""
    ends, length = gradient[0].size, overhang[0].size
    for block in range(1, len(gradient)):
        for at in range(0, length, LANES):
            to = block * ends - length + at
            store(gradient, to, load(gradient, to) + load(overhang, block * length + at))
    return costs.sum()


@kernel
def _transform_atoms(
    atoms: np.ndarray,
    a: np.ndarray,
    a_transposed: np.ndarray,
    tables: Plan,
    counts: tuple[int, int],
) -> None:
    (count, bands), lags = counts, atoms.shape[1]
    transposed = np.zeros((a_transposed.shape[1], lags, a_transposed.shape[2]), np.float32)
    for lag in range(lags):
        for atom in range(count):
            for band in range(bands):
                transposed[band, lag, atom] = atoms[atom, lag, band]
    _transform(atoms.reshape(-1, a.shape[2]), a, count, lags, lags, tables)
    _transform(transposed.reshape(-1, transposed.shape[2]), a_transposed, bands, lags, lags, tables)


@kernel
def _restore_atoms(parts: np.ndarray, atoms: np.ndarray, tables: Plan, count: int) -> None:
    """The first `count` `atoms`, from the sum of the spectra in `parts`."""
    spectra = parts[0]
    for part in parts[1:]:
        for at in range(0, spectra.size, LANES):
            store(spectra, at, load(spectra, at) + load(part, at))
    _restore(spectra, atoms, np.empty((0, 0, 0), np.float32), count, tables)


@kernel
def _transform(
    signal: np.ndarray, spectra: np.ndarray, rows: int, hop: int, length: int, tables: Plan
) -> None:
    """Row j of `spectra` gets the `length` frames of `signal` from j × `hop`, padded with zeros."""
    places, width = tables[1], signal.shape[1]
    block = new_block(len(places))
    for row in range(0, rows, 2):
        for lane in range(0, width, LANES):
            for point in range(length):
                at = (row * hop + point) * width + lane
                both = as_complex(load(signal, at), load(signal, at + hop * width))
                store(block, places[point], both)
            for place in places[length:]:
                store(block, place, splat_both(0))
            analyse(block, tables, spectra, row * width + lane)


@kernel
def _restore(
    spectra: np.ndarray, heads: np.ndarray, tails: np.ndarray, rows: int, tables: Plan
) -> None:
    """The first frames of each row's signal go to that row of `heads`, and the next to `tails`."""
    block, width = new_block(len(tables[0])), spectra.shape[2]
    for row in range(0, rows, 2):
        for lane in range(0, width, LANES):
            synthesise(block, tables, spectra, row * width + lane)
            for out, skip in ((heads, 0), (tails, heads.shape[1])):
                length = out.shape[1]
                for frame in range(length):
                    value = load(block, (skip + frame) * LANES)
                    at = (row * length + frame) * width + lane
                    store(out, at, real(value))
                    store(out, at + length * width, imaginary(value))


@kernel
def _divide(
    data: np.ndarray,
    inside: np.ndarray,
    spectra: np.ndarray,
    rows: int,
    hop: int,
    tables: Plan,
    with_cost: bool,
) -> float:
    """Turn the `spectra` of Ψ into those of Y / Ψ. Returns the KL divergence, if `with_cost`."""
    places, width = tables[1], data.shape[1]
    size, zero, floor = len(places), splat_both(0), splat_both(SMALLEST_MODEL)
    models, ratios, divergence = new_block(size), new_block(size), 0.0
    for row in range(0, rows, 2):
        for lane in range(0, width, LANES):
            synthesise(models, tables, spectra, row * width + lane)
            for point in range(size - hop):
                store(ratios, places[backwards(point, size)], zero)
            cost = zero
            for frame in range(row * hop, (row + 1) * hop):
                point, at = (row + 1) * hop - frame, frame * width + lane
                point &= size - 1  # only with one lag does it wrap around
                observed = as_complex(load(data, at), load(data, at + hop * width))
                model = load(models, point * LANES)
                ratio = observed / maximum(model, floor)
                store(ratios, places[point], ratio)
                if with_cost:
                    counts = as_complex(load_splat(inside, frame), load_splat(inside, frame + hop))
                    cost = cost + (observed * log(ratio) + (model - observed) * counts)
            divergence += total(cost)
            analyse(ratios, tables, spectra, row * width + lane)
    return divergence
