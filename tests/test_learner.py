"""The parts of the method earmark, each against a direct version or planted data."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from earmark.detector import cutting, naming, network, sharing, tracks
from earmark.detector.description import describe, distances
from earmark.detector.hearing import hear
from earmark.events.switching import switch
from earmark.labels.annotation import Annotation

quick = settings(max_examples=40, deadline=None, derandomize=True)


def noise(rng, frames):
    return rng.gamma(10, 0.1, (frames, 48)).astype(np.float32)


def test_the_gradient_is_the_slope_of_the_loss():
    rng = np.random.default_rng(0)
    lesson = network.Lesson(rng.normal(size=(32, 5)), rng.random((32, 3)), rng.random((32, 3)))
    weights = rng.normal(0, 0.07, network._size(5, 3))

    def loss(at):
        logits = network.logits(at, lesson.inputs, 3)
        return np.sum(lesson.weights * (np.logaddexp(0, logits) - lesson.targets * logits))

    slope = network.gradient(weights, lesson)
    for direction in 1e-8 * rng.normal(size=(3, len(weights))):
        change = (loss(weights + direction) - loss(weights - direction)) / 2
        assert slope @ direction == pytest.approx(change, rel=1e-4)


def test_the_held_out_matrix_equals_training_without_the_group():
    rng = np.random.default_rng(1)
    points, targets, groups = rng.normal(size=(20, 3)), rng.random(20), rng.integers(5, size=20)
    kernel = np.exp(-distances(points, points))
    predicted = naming.held_out(kernel, groups, 0.3) @ targets
    for rest in (groups != group for group in range(5)):
        fitted = np.linalg.solve(kernel[rest][:, rest] + 0.3 * np.eye(rest.sum()), targets[rest])
        np.testing.assert_allclose(predicted[~rest], kernel[~rest][:, rest] @ fitted)


@quick
@given(scores=arrays(float, 7, elements=st.floats(0.01, 0.99)), penalty=st.floats(0, 4))
def test_switching_equals_brute_force(scores, penalty):
    def worth(on):
        switches = np.count_nonzero(np.diff(on, prepend=0, append=0))
        return np.log(scores / (1 - scores) / (0.3 / 0.7)) @ on - penalty * switches

    best = max(worth(np.array(on)) for on in product((0, 1), repeat=7))
    assert worth(switch(scores[None], 0.3, penalty)[0].astype(int)) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize(("listed", "complete"), [(3, True), (3, False), (1, False)])
def test_sharing_recovers_planted_classes(listed, complete):
    rng = np.random.default_rng(2)
    rows = np.array([[i, *rng.permutation(np.delete(range(6), i))[:2]] for i in np.arange(36) % 6])
    points = rng.normal(0, 0.2, (6, 12))[rows.ravel()] + rng.normal(0, 0.06, (rows.size, 12))
    bag, lists = np.arange(36).repeat(3), np.eye(6, dtype=bool)[rows[:, :listed]].any(axis=1)
    bags = sharing.Bags(points.astype(np.float32), bag, bag, lists, np.zeros(36, bool))
    found = sharing.share(bags, sharing.graphs(bags), sharing.Assumption(complete, 0.02), 0, 2)
    assert np.mean(found.probabilities.argmax(axis=1) == rows.ravel()) > 0.95


@quick
@given(frames=st.integers(1, 80), gain=st.sampled_from([1e-6, 1e6]))
def test_descriptions_and_inputs_ignore_the_gain(frames, gain):
    event, embedded = noise(np.random.default_rng(frames), frames), np.zeros((frames, 0))
    np.testing.assert_allclose(
        describe(event * gain, embedded, 0), describe(event, embedded, 0), atol=0.02
    )
    np.testing.assert_allclose(hear(event * np.float32(gain)), hear(event), atol=0.02)
    assert (
        np.isfinite(describe(0 * event, embedded, 0)).all() and np.isfinite(hear(0 * event)).all()
    )


def test_cutting_joins_like_bursts_and_parts_unlike_ones():
    frames = noise(np.random.default_rng(3), 600)
    frames[100:120, :10] = frames[130:150, :10] = frames[160:200, 30:] = frames[400:450, :10] = 100
    assert cutting.Outline(frames).candidates() == [(100, 150), (160, 200), (400, 450)]


def test_trimming_drops_background_and_keeps_a_steady_sound():
    frames = noise(np.random.default_rng(4), 300)
    assert cutting.trim(frames) == (0, 300) and cutting.is_steady(frames)
    frames[100:150] *= 100
    assert cutting.trim(frames) == pytest.approx((100, 150), abs=5)


@quick
@given(start=st.integers(0, 50), length=st.integers(1, 3000), longest=st.sampled_from([50, 400]))
def test_windows_cover_their_span(start, length, longest):
    found = cutting.windows((start, start + length), longest)
    assert {t for a, b in found for t in range(a, b)} == set(range(start, start + length))
    assert max(stop - start for start, stop in found) <= longest


def track(rng, frames, annotation):
    embedded = rng.random((tracks.embedding_rows(frames), 2)).astype(np.float16)
    return tracks.as_track(noise(rng, frames), annotation, ["a", "b"], 0.01, embedded)


def test_the_memory_keeps_levels_to_half_a_decibel_and_all_labels():
    rng = np.random.default_rng(5)
    known = [Annotation.of_labels("ab", "somewhere"), Annotation.of_events([(0.1, 0.2, "b")])]
    before = [track(rng, frames, one) for frames, one in zip((33, 50), known, strict=True)]
    for old, new in zip(before, tracks.unpack(*tracks.pack(before)), strict=True):
        np.testing.assert_allclose(new.frames, old.frames / old.frames.max(), rtol=0.03)
        assert (new.kind, new.listed, new.fingerprint) == (old.kind, old.listed, old.fingerprint)
        assert np.array_equal(new.events, old.events) and np.array_equal(new.embedded, old.embedded)


def test_condensing_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr(tracks, "_MOST_FRAMES", 3000)
    events = (*((at, at + 1, "a") for at in range(0, 400, 5)), (333.2, 333.7, "b"))
    rng = np.random.default_rng(6)
    kept = tracks.condensed([track(rng, 40_000, Annotation.of_events(events))], rng)
    assert sum(len(excerpt.frames) for excerpt in kept) < 4100
    assert [stop - start for t in kept for start, stop, row in t.events if row == 1] == [50]
