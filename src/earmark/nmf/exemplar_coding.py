"""From a spectrogram to the activity of each class, through a dictionary of exemplars.

`frames` is the spectrogram. Activations are frames × atoms: an entry is an atom that starts there.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array, vstack

from earmark.nmf.engines.deconvolution import factorize
from earmark.nmf.engines.exemplars import Dictionary
from earmark.nmf.exemplar_atoms import LAGS, cut_atoms, windows_of

_WINDOWS_AT_ONCE = 2048
_CONVOLUTIVE_ATOMS, _CONVOLUTIVE_FRAMES, _CONVOLUTIVE_ITERATIONS = 1000, 600, 60


class Exemplars(NamedTuple):
    dictionary: Dictionary
    rows: np.ndarray  # each atom's class
    weights: np.ndarray  # lags × bands: the row normalisation
    sparsities: np.ndarray  # λ of each class, and of the background last

    @classmethod
    def cut(
        cls,
        sources: Sequence[np.ndarray],
        rows: np.ndarray,
        step: int,
        weights: np.ndarray,
        sparsities: np.ndarray,
        shifted: bool,
    ) -> Self:
        """The `cut_atoms` of `sources`, `step` and `shifted`, in as many bands as `weights` has.

        `rows` has each source's class, and `sparsities` each class's λ.
        """
        sources = [source[:, : weights.shape[1]] for source in sources]
        atoms, owners = cut_atoms(sources, step, shifted)
        atoms *= weights
        atoms, kept = _unit_rows(atoms.reshape(len(atoms), -1))
        rows = rows[owners[kept]]
        return cls(Dictionary(atoms, sparsities[rows]), rows, weights, sparsities)

    def with_background(self, frames: np.ndarray, starts: np.ndarray) -> Self:
        """A copy that also has the windows at `starts` as atoms of the background."""
        atoms = _unit_rows(self.windows(frames, starts))[0]
        return self._replace(
            dictionary=self.dictionary.extended(atoms, self.sparsities[-1]),
            rows=np.append(self.rows, np.full(len(atoms), len(self.sparsities) - 1)),
        )

    def windows(self, frames: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The windows at `starts`, one to a row, weighted like the atoms."""
        return (windows_of(frames)[starts] * self.weights).reshape(len(starts), self.weights.size)

    def slide(self, frames: np.ndarray, step: int) -> tuple[coo_array, np.ndarray]:
        """The activations of every `step`-th window, and how many windows cover each frame."""
        last = len(frames) - LAGS
        starts = np.append(np.arange(0, last, step), last)
        parts = np.array_split(starts, 1 + len(starts) // _WINDOWS_AT_ONCE)
        used = vstack([self.dictionary.solve(self.windows(frames, part)) for part in parts]).tocoo()
        shape = len(frames), len(self.rows)
        cover = np.bincount(np.add.outer(starts, range(LAGS)).ravel())
        return coo_array((used.data, (starts[used.row], used.col)), shape), cover

    def deconvolve(self, frames: np.ndarray) -> tuple[coo_array, np.ndarray]:
        """Convolutive decoding, which explains each frame once, at the events' λ.

        An atom may start at any frame here, so a tenth of the atoms will do.
        """
        chosen = np.arange(0, len(self.rows), 1 + len(self.rows) // _CONVOLUTIVE_ATOMS)
        chosen = np.union1d(chosen, np.unique(self.rows, return_index=True)[1])  # every class
        by_band = self.weights.mean(axis=0)
        atoms, parts = self._atoms(chosen) * (by_band / self.weights), []
        for start in range(0, len(frames), _CONVOLUTIVE_FRAMES):
            lead = min(start, LAGS)
            piece = frames[start - lead : start + _CONVOLUTIVE_FRAMES + LAGS] * by_band
            found = factorize(
                [piece / (piece.max() or 1)],
                atoms,
                sparsity=float(self.sparsities[0]),
                learn=False,
                iterations=_CONVOLUTIVE_ITERATIONS,
            ).activations[0][lead:][:_CONVOLUTIVE_FRAMES]
            kept = found > 1e-3 * found.max(axis=1, keepdims=True)
            parts.append(coo_array(found * kept * piece.max()))
        used, shape = vstack(parts).tocoo(), (len(frames), len(self.rows))
        return coo_array((used.data, (used.row, chosen[used.col])), shape), np.ones(len(frames))

    def overlap_add(self, activations: coo_array, scales: np.ndarray | None) -> np.ndarray:
        """Classes and background × frames: the `activations`, each over its atom's frames.

        It counts alike in all of them or, given `scales` for the bands, by each frame's norm.
        """
        used, places = np.unique(activations.col, return_inverse=True)
        envelopes = np.ones((LAGS, len(used)))
        if scales is not None:
            atoms = self._atoms(used)
            envelopes = np.sqrt(np.square(atoms, out=atoms) @ np.square(scales)).T.copy()
        frames = activations.shape[0]
        cells = self.rows[activations.col] * (frames + LAGS) + activations.row
        totals = np.zeros(len(self.sparsities) * (frames + LAGS))
        for lag in range(LAGS):
            np.add.at(totals, cells + lag, activations.data * envelopes[lag, places])
        return totals.reshape(-1, frames + LAGS)[:, :frames]

    def _atoms(self, numbers: np.ndarray) -> np.ndarray:
        return self.dictionary.atoms[numbers, : self.weights.size].reshape(-1, *self.weights.shape)


def _unit_rows(atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The atoms that are not silent, scaled to unit norm in place, and which those are."""
    norms = np.sqrt(np.einsum("ij,ij->i", atoms, atoms))
    kept = norms > 0
    atoms = atoms if kept.all() else atoms[kept]
    atoms /= norms[kept, None]
    return atoms, kept
