"""The default method's equations, each against a direct version in float64."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit
from scipy.stats import binomtest

from earmark.detector import calibration, estimate, front_end, kernel, network, optimizer, spans
from earmark.detector.calibration import Observations, Source
from earmark.detector.event_features import describe
from earmark.detector.settings import Settings
from earmark.detector.targets import State
from earmark.events.binary_viterbi import binary_viterbi

quick = settings(max_examples=40, deadline=None, derandomize=True)
SETTINGS = Settings()


def noise(rng, frames):
    return rng.gamma(10, 0.1, (frames, 48)).astype(np.float32)


def random_layers(rng, width=6, classes=2):
    return [rng.normal(0, shape[0] ** -0.5, shape) for shape in network.shapes(width, classes)]


def direct_network(layers, x):
    pairs = iter(zip(layers[::2], layers[1::2], strict=True))

    def block(x, level):
        (matrix, bias), lags = next(pairs), (-1, 0, 1) if level < 3 else (-2, -1, 0)
        y = np.tile(bias, (len(x), 1))
        for t, (lag, part) in product(range(len(x)), zip(lags, np.split(matrix, 3), strict=True)):
            y[t] += x[t + lag] @ part if 0 <= t + lag < len(x) else 0
        return x + y.clip(0)

    matrix, bias = next(pairs)
    downs = [block((x @ matrix + bias).clip(0), 0)]
    for level in range(1, 5):
        downs.append(block(downs[-1].reshape(-1, 2, len(bias)).max(axis=1), level))
    x = downs.pop()
    for level in (3, 2, 1, 0):
        x = block((downs[level] + x[np.arange(2 * len(x)) // 2]) / 2, level)
    matrix, bias = next(pairs)
    return (x @ matrix + bias).reshape(4 * len(x), 2, -1)


def test_the_network_and_its_gradient_follow_the_equations():
    rng = np.random.default_rng(0)
    layers, inputs = random_layers(rng), rng.normal(size=(32, front_end.INPUTS))
    states = rng.choice(len(State), (128, 2), p=[0.3, 0.3, 0.1, 0.29, 0.01])
    batch = optimizer.Batch(inputs, states, np.array([0.5, 2]), onset_reach=3)
    logits = direct_network(layers, inputs)
    np.testing.assert_allclose(network.forward(layers, inputs), logits, atol=1e-9)

    sounds, starts = states >= State.PRESENT, states == State.ONSET
    weights = np.ones(states.shape)
    for t, k in np.ndindex(states.shape):
        if states[t, k] == State.UNMARKED:
            weights[t, k] = max(
                (1 - expit(logits[t, 0, k])) ** SETTINGS.unmarked_focus, SETTINGS.unmarked_floor
            )
        weights[t, k] *= (states[t, k] != State.UNKNOWN) * (batch.class_weights[k] ** sounds[t, k])
        if starts[max(0, t - 3) : t + 4, k].any():
            weights[t, k] *= SETTINGS.onset_weight

    def loss(at):
        activity, onset = direct_network(at, inputs).transpose(1, 0, 2)
        of_onsets = batch.class_weights * sounds * (np.logaddexp(0, onset) - starts * onset)
        return np.sum(weights * (np.logaddexp(0, activity) - sounds * activity) + of_onsets)

    gradient = optimizer.gradient(layers, batch, SETTINGS)
    for _ in range(3):
        steps = [1e-7 * rng.normal(size=layer.shape) for layer in layers]
        ends = [loss([a + s * b for a, b in zip(layers, steps, strict=True)]) for s in (1, -1)]
        expected = sum(np.sum(a * b) for a, b in zip(gradient, steps, strict=True))
        assert expected == pytest.approx((ends[0] - ends[1]) / 2, rel=1e-4)


@pytest.mark.parametrize("scale", [1, 1e-25, 0])
def test_muon_evens_out_the_singular_values_at_any_scale(scale):
    matrix = (np.random.default_rng(1).normal(size=(90, 30)) * scale).astype(np.float32)
    values = np.linalg.svd(optimizer._orthogonalised(matrix), compute_uv=False)
    assert values.max() < 1.3 and (values.min() > 0.6 or scale < 1)


@quick
@given(at=st.integers(1200, 1263))
def test_a_logit_depends_on_no_frame_beyond_the_stated_reach(at):
    rng = np.random.default_rng(2)
    members, frames = [random_layers(rng), random_layers(rng)], noise(rng, 1600) ** 6
    changed = noise(rng, 1600) * np.float32(1e6 if at % 2 else 1e-3)
    near = slice(at - network.HISTORY, at + network.LOOKAHEAD + 1)
    changed[near] = frames[near]
    before, after = (network.predict(members, one)[0][at] for one in (frames, changed))
    np.testing.assert_allclose(before, after, atol=1e-9)


@quick
@given(frames=st.integers(1, 80), gain=st.sampled_from([1e-6, 1e6]))
def test_features_and_inputs_ignore_the_gain(frames, gain):
    event = noise(np.random.default_rng(frames), 8 * frames)
    for analyse in (lambda x: describe([x[:frames]]), lambda x: front_end.front_end(x[None])[0]):
        np.testing.assert_allclose(analyse(event * np.float32(gain)), analyse(event), atol=0.02)
        assert np.isfinite(analyse(0 * event)).all()


def test_events_have_the_same_features_alone_and_together():
    rng = np.random.default_rng(3)
    events = [noise(rng, frames) ** 4 for frames in [30] * 90 + [1, 7, 400]]
    alone = np.vstack([describe([event]) for event in events])
    np.testing.assert_allclose(describe(events), alone, atol=2e-3)


def test_holding_out_a_group_equals_training_without_it():
    rng = np.random.default_rng(1)
    points, targets, groups = rng.normal(size=(20, 3)), rng.random(20), rng.integers(5, size=20)
    gram = np.exp(-0.5 * np.square(points[:, None] - points).sum(axis=2))
    np.testing.assert_allclose(kernel.gaussian(kernel.distances(points, points), 0.5), gram)
    predicted, inverse = (
        kernel.held_out(gram, groups, 0.3) @ targets,
        np.linalg.inv(gram + 0.3 * np.eye(20)),
    )
    for rest in (groups != group for group in range(5)):
        fitted = np.linalg.solve(gram[rest][:, rest] + 0.3 * np.eye(rest.sum()), targets[rest])
        np.testing.assert_allclose(predicted[~rest], gram[~rest][:, rest] @ fitted)
        without = kernel.without(inverse @ targets, inverse, np.flatnonzero(~rest))
        np.testing.assert_allclose(gram @ without, gram[:, rest] @ fitted)


some_spans = st.lists(st.tuples(st.integers(0, 40), st.integers(1, 20)), max_size=8).map(
    lambda rows: np.array([(start, start + length) for start, length in rows], int).reshape(-1, 2)
)


@quick
@given(some=some_spans, others=some_spans)
def test_overlaps_equal_sets_of_frames(some, others):
    expected = {}
    for (i, one), (j, other) in product(enumerate(some), enumerate(others)):
        a, b = set(range(*one)), set(range(*other))
        expected |= {(i, j): len(a & b) / len(a | b)} if a & b else {}
    assert {
        (i, j): share for i, j, share in zip(*spans.overlaps(some, others), strict=True)
    } == expected


@quick
@given(
    logits=arrays(float, 4, elements=st.floats(-5, 5)),
    c=st.floats(0.01, 0.99),
    listed=st.booleans(),
)
def test_posteriors_equal_the_sum_over_all_cases(logits, c, listed):
    chances, total, true = expit(logits), 0, np.zeros(4)
    for case in map(np.array, product((0, 1), repeat=4)):
        label = c * case.any()
        weight = np.where(case, chances, 1 - chances).prod() * (label if listed else 1 - label)
        total, true = total + weight, true + weight * case
    seen = Observations(
        np.zeros(4, int), np.array([0]), np.array([Source.LISTS]), np.array([listed])
    )
    found = calibration.posteriors(logits, seen, np.full((len(Source), 1), c))
    np.testing.assert_allclose(found, true / total, rtol=1e-6)


@pytest.mark.parametrize("frequency", [0.1, 0.4, 1])
def test_calibration_recovers_the_label_frequency(frequency):
    rng, evidence = np.random.default_rng(4), np.zeros((4000, len(SETTINGS.evidence_weights)))
    evidence[:, 0], rows = rng.normal(-2, 6, 4000), np.arange(4000) % 2
    true = rng.random(4000) < expit(SETTINGS.evidence_weights[0] * evidence[:, 0] + 0.5)
    labelled = true & (rng.random(4000) < frequency)
    seen = Observations(np.arange(4000), rows, np.full(4000, Source.MARKS), labelled)
    fitted, found = calibration.calibrate(evidence, seen, 2, SETTINGS)
    np.testing.assert_allclose(found.frequencies[Source.MARKS], frequency, rtol=0.2)
    assert found.complete[Source.MARKS].tolist() == [frequency == 1] * 2
    assert expit(fitted.logits(evidence, rows)).sum() == pytest.approx(true.sum(), rel=0.15)


@quick
@given(hits=st.integers(0, 50), misses=st.integers(1, 50))
def test_the_range_is_wilsons(hits, misses):
    test = binomtest(hits, hits + misses)
    expected = test.statistic, *test.proportion_ci(SETTINGS.confidence, "wilson")
    np.testing.assert_allclose(estimate._share(hits, hits + misses, SETTINGS), expected, atol=1e-3)


@quick
@given(scores=arrays(float, 7, elements=st.floats(0.01, 0.99)), penalty=st.floats(0, 4))
def test_binary_viterbi_equals_brute_force(scores, penalty):
    def worth(on):
        switches = np.count_nonzero(np.diff(on, prepend=0, append=0))
        return np.log(scores / (1 - scores) / (0.3 / 0.7)) @ on - penalty * switches

    best = max(worth(np.array(on)) for on in product((0, 1), repeat=7))
    assert worth(binary_viterbi(scores[None], 0.3, penalty)[0].astype(int)) == pytest.approx(
        best, abs=1e-9
    )
