import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import logm
from scipy.ndimage import gaussian_filter1d

from earmark.detector import texture
from earmark.detector.front_end import BANDS


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 400), st.floats(1e-6, 1e6))
def test_the_statistics_are_finite_and_ignore_the_gain(frames, gain):
    event = np.random.default_rng(frames).lognormal(size=(frames, BANDS)).astype(np.float32)
    plain, louder, silent = texture.statistics([event, gain * event, 0 * event])
    assert len(plain) == sum(texture.PARTS) and np.isfinite(silent).all()
    np.testing.assert_allclose(louder, plain, atol=0.02)


def test_the_filters_are_differences_of_gaussians():
    signals = np.random.default_rng(0).normal(size=(90, 3))
    smooth = [signals, *(gaussian_filter1d(signals, width, 0, truncate=8) for width in (2, 6))]
    expected = -np.diff(np.stack(smooth, axis=1), axis=1)
    np.testing.assert_allclose(texture._band_passed(signals, (0, 2, 6)), expected, atol=1e-5)


def test_distances_between_covariances_are_log_euclidean():
    rng = np.random.default_rng(0)
    pair, weights = rng.normal(size=(2, 4, 50)), rng.dirichlet(np.ones(50))
    exact = [logm(np.cov(one, aweights=weights, ddof=0) + 0.01 * np.eye(4)) for one in pair]
    vectors = [texture._log_covariance(one, weights, 0.01) for one in pair]
    np.testing.assert_allclose(*(np.linalg.norm(a - b) for a, b in (vectors, exact)))
