"""The random sample and its interval, on simulated finds whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from earmark.labels.annotation import NO_CLASS, Mark
from earmark.review.finds import FIND
from earmark.review.precision import Sample, hashes
from earmark.suggesting.answers import OPEN, RIGHT, UNSURE, WRONG, answers


def finds_at(onsets, length=0.2, **fields):
    finds = np.zeros(len(onsets), FIND)
    finds["onset"], finds["offset"] = onsets, np.add(onsets, length)
    for name, values in fields.items():
        finds[name] = values
    return finds


def judged(scores, keys, taught, truth, count):
    drawn = np.full(len(scores), OPEN)
    asked = Sample(scores, keys, taught, drawn).next_draws(count)
    drawn[asked] = truth[asked]
    return Sample(scores, keys, taught, drawn)


@pytest.mark.parametrize(
    ("size", "shape", "power", "count"),
    [
        (2000, (1, 1), 1, 48),
        (2000, (0.5, 3), 2, 24),
        (2000, (4, 0.5), 0.2, 36),
        (70, (1, 1), 1, 36),
    ],
)
def test_the_range_covers_the_truth_though_the_taught_finds_are_biased(size, shape, power, count):
    rng, hits, errors, widths = np.random.default_rng(0), [], [], []
    for run in range(300):
        scores = 0.1 + 0.9 * rng.beta(*shape, size)
        truth = np.where(rng.random(size) < scores**power, RIGHT, WRONG)
        # The user has answered half of the wrong finds, and hardly a right one.
        taught = np.where(rng.random(size) < np.where(truth == WRONG, 0.5, 0.05), truth, OPEN)
        keys = hashes(finds_at(np.arange(size) / 5), [f"{run}.wav"], "dog", 0.01)
        sample = judged(scores, keys, taught, truth, count)
        points = [sample.at(threshold) for threshold in (0.2, 0.5, 0.65)]
        true = [(truth[scores >= point.threshold] == RIGHT).mean() for point in points]
        hits.append([p.low - 1e-9 <= t <= p.high + 1e-9 for p, t in zip(points, true, strict=True)])
        errors.append(points[1].value - true[1])
        widths.append(points[1].high - points[1].low)
    assert np.mean(hits, axis=0).min() >= 0.94
    assert abs(np.mean(errors)) < 0.015
    assert np.mean(widths) < 0.45


def test_one_stratum_of_many_finds_gives_clopper_and_pearsons_interval():
    size = 200_000
    truth = np.where(np.arange(size) % 5, RIGHT, WRONG)
    point = judged(np.full(size, 0.9), np.arange(size), np.full(size, OPEN), truth, 30).at(0.5)
    assert (point.sampled, point.value) == (30, pytest.approx(0.8))
    np.testing.assert_allclose(
        [point.low, point.high], binomtest(24, 30).proportion_ci(), atol=1e-3
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.floats(0.1, 1), st.sampled_from([RIGHT, WRONG, UNSURE]), st.booleans()),
        min_size=1,
        max_size=30,
    ),
    st.integers(0, 30),
)
def test_the_value_lies_in_its_range_and_a_census_is_exact(finds, count):
    scores, truth, is_taught = map(np.array, zip(*finds, strict=True))
    given = scores, np.arange(len(finds)), np.where(is_taught, truth, OPEN), truth
    point = judged(*given, count).at(0.1)
    assert 0 <= point.low <= point.high <= 1 + 1e-9
    assert point.value is None or point.low - 1e-9 <= point.value <= point.high + 1e-9
    point = judged(*given, len(finds)).at(0.1)
    assert (point.low, point.high) == pytest.approx(
        [np.mean(truth == RIGHT), np.mean(truth != WRONG)]
    )


def test_a_card_that_was_skipped_holds_back_the_verdicts_after_it():
    drawn = np.array([RIGHT, OPEN, RIGHT, RIGHT, OPEN])
    sample = Sample(np.full(5, 0.9), np.arange(5), np.full(5, OPEN), drawn)
    assert (sample.at(0.5).sampled, sample.dormant, sample.next_draws(9)) == (1, 2, [1, 4])


def test_most_of_a_sample_is_drawn_again_from_the_next_models_finds():
    rng = np.random.default_rng(0)
    onsets = rng.uniform(1, 3600, 1500)
    first, second = (
        set(np.argsort(hashes(finds_at(times), ["a.wav"], "dog", 0.01))[:100])
        for times in (onsets, onsets + rng.normal(0, 0.02, len(onsets)))
    )
    assert len(first & second) > 85


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([Mark("dog", 0.9, 1.3)], [OPEN, RIGHT, OPEN]),
        ([Mark("dog", 1.18, 2.0)], [OPEN, OPEN, OPEN]),
        ([Mark("dog", 3.05, 3.05, "unknown")], [UNSURE, OPEN, OPEN]),
        ([Mark("cat", 0.9, 1.3, "absent"), Mark("owl", 0, 9)], [OPEN, OPEN, WRONG]),
        ([Mark("dog", 1, 1.2), Mark(None, 0, 2, "absent")], [OPEN, RIGHT, WRONG]),
        ([Mark("dog", extent="somewhere")], [OPEN, OPEN, OPEN]),
        ([NO_CLASS], [WRONG, WRONG, WRONG]),
    ],
)
def test_what_marks_say_of_finds(marks, expected):
    assert answers(finds_at([3, 1, 1], row=[0, 0, 1]), marks, ["dog", "cat"]).tolist() == expected
