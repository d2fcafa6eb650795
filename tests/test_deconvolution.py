from unittest.mock import patch

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st

import earmark
from earmark.nmf.engines import convolution
from earmark.nmf.engines.deconvolution import factorize


def planted(rng, bands=20, atoms=3, lags=8, frames=1500):
    A = reference.normalise(rng.gamma(0.5, 1, (bands, atoms, lags)))
    X = rng.gamma(4, 1, (atoms, frames)) * (rng.random((atoms, frames)) < 0.02)
    return reference.reconstruct(A, X) + 1e-4, A, X


def random_start(rng, A, X):
    return rng.uniform(0.1, 1, A.shape), rng.uniform(0.1, 1, X.shape)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    bands=st.integers(1, 19),
    classes=st.integers(1, 10),
    lags=st.integers(1, 45),
    lengths=st.lists(st.integers(1, 300), min_size=1, max_size=4),
    fixed=st.integers(0, 2),
    sparsity=st.sampled_from([0.0, 5.0]),
    weight=st.sampled_from([0.5, 5.0]),
)
def test_one_update_equals_the_equations(
    seed, bands, classes, lags, lengths, fixed, sparsity, weight
):
    rng = np.random.default_rng(seed)
    A = reference.normalise(rng.uniform(0.1, 1, (bands, classes + fixed, lags)))
    Ys = [rng.uniform(0.1, 1, (bands, length)) for length in lengths]
    Xs = [np.full((classes + fixed, length), 1 / (classes + fixed)) for length in lengths]
    labels = (rng.random((len(lengths), classes)) < 0.6).astype(float)
    expected_A, expected_Xs, expected_labelling = reference.iterate(
        Ys, A, Xs, np.eye(classes), labels, sparsity, weight, fixed, tie=25
    )
    atoms = A.transpose(1, 2, 0)
    found = factorize(
        [Y.T for Y in Ys],
        atoms[:classes],
        background=atoms[classes:],
        tie=25,
        labels=labels,
        label_weight=weight,
        sparsity=sparsity,
        iterations=1,
    )
    np.testing.assert_allclose(found.atoms.transpose(2, 0, 1), expected_A[:, :classes], rtol=1e-3)
    np.testing.assert_allclose(found.labelling, expected_labelling, rtol=1e-3)
    for X, expected in zip(found.activations, expected_Xs, strict=True):
        np.testing.assert_allclose(X.T, expected[:classes], rtol=1e-3)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    bands=st.integers(1, 19),
    atoms=st.integers(1, 19),
    lags=st.integers(1, 70),
    frames=st.integers(1, 4000),
    tile_bytes=st.sampled_from([1, 100_000]),
    worth_a_thread=st.sampled_from([1, 10**9]),
)
def test_the_gradients_equal_the_equations_however_the_work_is_cut(
    bands, atoms, lags, frames, tile_bytes, worth_a_thread
):
    rng = np.random.default_rng(frames)
    shapes = (bands, frames), (bands, atoms, lags), (atoms, frames)
    Y, A, X = (rng.uniform(0.1, 1, shape) for shape in shapes)
    with patch.multiple(convolution, _TILE_BYTES=tile_bytes, _WORTH_A_THREAD=worth_a_thread):
        model = convolution.Convolution(frames, bands, atoms, lags)
    model.data[:frames, :bands], model.inside[:frames] = Y.T, 1
    model.activations[:frames, :atoms], model.atoms[:atoms, :, :bands] = X.T, A.transpose(1, 2, 0)
    model.take_atoms()

    ratio = Y / reference.reconstruct(A, X)
    for_X = sum(A[:, :, t].T @ reference.left(ratio, t) for t in range(lags))
    for_A = np.stack([reference.right(X, t) @ ratio.T for t in range(lags)], axis=1)
    numerator, cost = model.activation_numerator()
    assert cost == pytest.approx(reference.cost(Y, A, X), rel=1e-4)
    np.testing.assert_allclose(numerator[:frames, :atoms].T, for_X, atol=2e-4 * for_X.max())
    found = model.atom_numerator()[:atoms, :, :bands]
    np.testing.assert_allclose(found, for_A, atol=2e-4 * for_A.max())


@pytest.mark.parametrize("sparsity", [0.0, 0.1])
def test_long_strides_beat_twice_as_many_plain_updates(sparsity):
    rng = np.random.default_rng(0)
    Y, A, X = planted(rng, frames=500)
    A, X = random_start(rng, A, X)
    A = reference.normalise(A)
    fast = reference.cost(Y, *earmark.deconvolve(Y, A, X, sparsity, 50), sparsity)
    for _ in range(100):
        A, (X,), _ = reference.iterate([Y], A, [X], np.eye(3), np.ones((1, 3)), sparsity, 0)
    assert fast < reference.cost(Y, A, X, sparsity)


def test_the_cost_falls_and_is_the_one_reported():
    rng = np.random.default_rng(1)
    Y, A, X = planted(rng)
    A, X = random_start(rng, A, X)
    costs = [reference.cost(Y, *earmark.deconvolve(Y, A, X, 1, n), 1) for n in (0, 1, 5, 20, 80)]
    assert costs == sorted(costs, reverse=True)
    found = factorize([Y.T], A.transpose(1, 2, 0), sparsity=1, iterations=1000)
    assert len(found.costs) < 1000
    final = reference.cost(Y, found.atoms.transpose(2, 0, 1), found.activations[0].T, 1)
    assert found.costs[-1] == pytest.approx(final, rel=1e-4)


def test_planted_atoms_are_recovered():
    rng = np.random.default_rng(2)
    Y, A, X = planted(rng)
    start = A + 2 * A.mean() * rng.random(A.shape)
    found, _ = earmark.deconvolve(Y, start, np.ones_like(X), sparsity=0.1)
    assert (found * A).sum(axis=(0, 2)).min() > 0.99


def test_zeros_in_the_start_stay_zero():
    rng = np.random.default_rng(8)
    Y, A, X = planted(rng, frames=300)
    A, X = (factor * (rng.random(factor.shape) < 0.8) for factor in random_start(rng, A, X))
    for start, found in zip((A, X), earmark.deconvolve(Y, A, X, iterations=20), strict=True):
        np.testing.assert_array_equal(found > 0, start > 0)


def test_an_empty_segment_changes_nothing():
    rng = np.random.default_rng(9)
    atoms, segment = rng.random((2, 10, 6)), rng.random((50, 6))
    alone, both = (factorize(s, atoms, iterations=5) for s in ([segment], [segment, segment[:0]]))
    np.testing.assert_allclose(both.atoms, alone.atoms, rtol=1e-3)


def test_an_activation_never_explains_the_next_segment():
    rng = np.random.default_rng(3)
    atoms, first = rng.random((2, 10, 6)), rng.random((30, 6))
    found = [
        factorize([first, other], atoms, learn=False, iterations=2).activations[0]
        for other in (np.zeros((20, 6)), rng.random((20, 6)))
    ]
    np.testing.assert_allclose(*found, rtol=1e-3)


@pytest.mark.parametrize("frames", [1, 3, 200])
@pytest.mark.parametrize("silent", [np.s_[:], np.s_[2], np.s_[:, :100]])
def test_silence_and_short_input_stay_finite(frames, silent):
    rng = np.random.default_rng(4)
    Y = rng.random((6, frames))
    Y[silent] = 0
    A, X = earmark.deconvolve(Y, rng.random((6, 3, 10)), rng.random((3, frames)), iterations=50)
    assert np.isfinite(A).all() and np.isfinite(X).all()
    assert reference.reconstruct(A, X)[silent].mean() < 1e-2


@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_gain_scales_only_the_activations(gain):
    rng = np.random.default_rng(5)
    Y, A, X = planted(rng, frames=300)
    A, X = random_start(rng, A, X)
    plain, scaled = (earmark.deconvolve(Y * g, A, X * g, iterations=5) for g in (1, gain))
    np.testing.assert_allclose(scaled[0], plain[0], rtol=1e-2)
    np.testing.assert_allclose(scaled[1] / gain, plain[1], rtol=1e-2, atol=1e-9)


def test_threads_do_not_change_the_result(monkeypatch):
    rng = np.random.default_rng(6)
    problem = rng.random((40, 20_000)), rng.random((40, 24, 20)), rng.random((24, 20_000))
    results = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(earmark.deconvolve(*problem, iterations=4))
    for one, many in zip(*results, strict=True):
        np.testing.assert_array_equal(one, many)


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        (np.ones((4, 9)), "shapes"),
        (-np.ones((4, 10)), "non-negative"),
        (np.full((4, 10), np.nan), "finite"),
    ],
)
def test_bad_input_is_refused(Y, message):
    with pytest.raises(earmark.InputError, match=message):
        earmark.deconvolve(Y, np.ones((4, 2, 3)), np.ones((2, 10)))


def test_without_sparsity_activations_at_segment_ends_stay_bounded():
    rng = np.random.default_rng(7)
    segments = [np.vstack([rng.gamma(0.3, 1, (60, 8)), np.zeros((5, 8))]) for _ in range(12)]
    atoms = rng.random((4, 10, 8)) * np.geomspace(1e-7, 1, 10)[:, None]
    labels = np.eye(4)[np.arange(12) % 4] + 1e-3
    found = factorize(segments, atoms, labels=labels, label_weight=5, tolerance=0)
    assert found.costs[-1] <= 1.01 * min(found.costs)
    assert max(activations.max() for activations in found.activations) < 1e4
