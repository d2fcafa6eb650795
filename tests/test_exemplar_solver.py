from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.special import kl_div

from earmark.events.viterbi import logarithm, transitions, viterbi
from earmark.nmf.engines.exemplar_screen import Screen
from earmark.nmf.engines.exemplars import Dictionary

seeds = st.integers(0, 2**32)


def smooth_windows(rng, count, bands=12, lags=10):
    """Overlapping windows of a smooth random spectrogram, at unit norm."""
    frames = np.exp(5 * gaussian_filter(rng.normal(size=(2 * count + lags, bands)), 1.2))
    windows = np.stack([frames[2 * i : 2 * i + lags].ravel() for i in range(count)])
    return (windows / np.linalg.norm(windows, axis=1, keepdims=True)).astype(np.float32)


def dense_updates(atoms, penalties, windows):
    """The paper's solver."""
    atoms, amounts = atoms.astype(float), np.ones((len(windows), len(atoms)))
    for _ in range(200):
        amounts *= (windows / (amounts @ atoms)) @ atoms.T / (atoms.sum(axis=1) + penalties)
    return amounts


def costs(atoms, penalties, windows, amounts):
    return kl_div(windows, amounts @ atoms.astype(float)).sum(axis=1) + amounts @ penalties


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seeds, st.integers(1, 300), st.integers(1, 13), st.sampled_from([0, 0.3, 3]), st.booleans())
def test_the_exact_solution_meets_the_optimality_conditions(seed, count, bands, sparsity, twins):
    rng = np.random.default_rng(seed)
    atoms, windows = smooth_windows(rng, count, bands), smooth_windows(rng, 3, bands)
    atoms = np.repeat(atoms, 1 + twins, axis=0)
    penalties = sparsity * rng.integers(1, 3, len(atoms))
    amounts = Dictionary(atoms, penalties).solve(windows, exact=True).toarray()
    whole = atoms.sum(axis=1) + penalties
    gradient = 1 - (windows / (amounts @ atoms)) @ atoms.T / whole
    assert amounts.min() >= 0
    assert gradient.min() > -3e-3
    assert np.abs(gradient[amounts > 1e-4]).max() < 3e-3


@pytest.mark.parametrize("sparsity", [0, 0.3])
def test_the_default_costs_no_more_than_200_dense_updates(sparsity):
    rng = np.random.default_rng(0)
    atoms, windows = smooth_windows(rng, 1500, 30), smooth_windows(rng, 200, 30)[::20]
    added = windows[:3] * rng.uniform(0.7, 1.3, windows[:3].shape)
    dictionary = Dictionary(atoms, np.full(len(atoms), sparsity)).extended(added, 0.5)
    problem = np.vstack([atoms, added]), np.append([sparsity] * len(atoms), [0.5] * 3), windows
    ours = costs(*problem, dictionary.solve(windows).toarray())
    assert ours.sum() <= costs(*problem, dense_updates(*problem)).sum()
    best = costs(*problem, dictionary.solve(windows, exact=True).toarray())
    assert np.all((best <= ours * 1.0001) & (ours < best * 1.02))


def test_planted_atoms_are_recovered_at_any_gain():
    atoms = smooth_windows(np.random.default_rng(1), 500)
    planted = np.zeros((4, 500))
    planted[:, [10, 200, 499]] = np.outer([1, 1e-20, 1e20, 0], [1, 2, 3])
    found = Dictionary(atoms, np.zeros(500)).solve(planted @ atoms).toarray()
    assert np.all(np.abs(found - planted) <= 0.01 * planted.max(axis=1, keepdims=True))


def test_what_no_atom_can_explain_does_no_harm():
    atoms = np.eye(20, dtype=np.float32)[:10]
    windows = np.array([np.arange(20.0), np.arange(20) >= 10])
    found = Dictionary(atoms, np.ones(10)).solve(windows, exact=True).toarray()
    assert found == pytest.approx(windows[:, :10] / 2, abs=0.02)


@pytest.mark.parametrize("count", [1, 37, 3000])
def test_the_screen_puts_the_steepest_atom_first(count):
    rng = np.random.default_rng(count)
    atoms, penalties = smooth_windows(rng, count), rng.uniform(0, 2, count).astype(np.float32)
    residuals = rng.normal(0.5, 1, (7, atoms.shape[1])).astype(np.float32)
    slopes = residuals @ atoms.T - penalties
    first = Screen(atoms, penalties).steepest(residuals, 256, 5)[:, 0]
    assert slopes[np.arange(7), first] == pytest.approx(slopes.max(axis=1), abs=0.01)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(seeds, st.integers(1, 3), st.integers(1, 5), st.floats(0.01, 0.999), st.floats(0.001, 1))
def test_viterbi_equals_brute_force(seed, classes, frames, stay, to_background):
    evidence = logarithm(np.random.default_rng(seed).dirichlet([0.2] * (classes + 1), frames))
    moves = transitions(classes, stay, to_background)

    def value(path):
        return evidence[range(frames), path].sum() + moves[[classes, *path], [*path, classes]].sum()

    best = max(map(value, product(range(classes + 1), repeat=frames)))
    assert value(viterbi(evidence, moves)) == pytest.approx(best)
    assert np.exp(moves).sum(axis=1) == pytest.approx(1)


def test_transitions_are_the_papers():
    moves = np.exp(transitions(3, 0.9, 0.2))
    assert moves[0] == pytest.approx([0.9, 0.04, 0.04, 0.02])
    assert moves[3] == pytest.approx([0.1 / 3] * 3 + [0.9])
