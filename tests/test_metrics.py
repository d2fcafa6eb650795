import warnings
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.events.curves import Scored, class_curves
from earmark.events.matching import RULES
from earmark.events.metrics import METRICS, score_events
from earmark.labels.annotation import Event


def scores(references, estimates):
    return {row.metric: row[1:] for row in score_events(references, estimates)}


def random_events(rng, count, seconds=6):
    onsets = rng.uniform(0, seconds, count)
    return [Event(t, t + rng.uniform(0.05, 1), str(rng.choice(list("abc")))) for t in onsets]


def test_known_case():
    true = [Event(0, 1, "a"), Event(2, 3, "a"), Event(4, 5, "b")]
    found = [Event(0.1, 1, "a"), Event(2, 2.2, "a"), Event(6, 7, "c"), Event(8, 9, "a")]
    result = scores({"x": true}, {"x": found})
    assert tuple(result) == METRICS
    assert result["frame"] == pytest.approx((11000 / 310, 11000 / 300, 22000 / 610, 580 / 300))
    assert result["event"] == pytest.approx((50, 200 / 3, 400 / 7, 4 / 3))
    assert result["event-offset"] == pytest.approx((25, 100 / 3, 200 / 7, 7 / 3))
    # b is never found and counts as 0; c is not in the reference and does not count.
    assert result["class"] == pytest.approx((100 / 3, 50, 40, 0.75))
    assert result["class-offset"] == pytest.approx((50 / 3, 25, 20, 1.5))


def test_files_without_events():
    event = [Event(1, 2, "a")]
    assert set(scores({}, {}).values()) == {(0, 0, 0, 0)}
    assert set(scores({"x": event}, {}).values()) == {(0, 0, 0, 1)}
    assert scores({"x": []}, {"x": event})["event"] == (0, 0, 0, 1)
    assert scores({"x": event, "y": []}, {"x": event, "y": event})["event"][:2] == (50, 100)
    assert scores({"x": event}, {"y": event})["frame"][2] == 0


def test_overlapping_references_share_frames_but_not_estimates():
    result = scores({"x": [Event(1, 2, "a"), Event(1.05, 2, "a")]}, {"x": [Event(1, 2, "a")]})
    assert result["frame"] == (100, 100, 100, 0)
    assert result["event"][:2] == (100, 50)


def test_the_collar_includes_its_edge_at_any_time():
    for onset in (1.0, 0.7, 86_000.3):
        true = {"x": [Event(onset, onset + 1, "a")]}
        for shift, f in ((0.1, 100), (-0.1, 100), (0.101, 0)):
            found = {"x": [Event(round(onset + shift, 3), onset + 1.5, "a")]}
            assert scores(true, found)["event-offset"][2] == f


spans = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None)
@given(spans, spans)
def test_matching_is_the_largest_possible(true, found):
    def events(spans):
        return {"x": [Event(onset / 100, (onset + length) / 100, "a") for onset, length in spans]}

    def fit(a, b):
        return (
            bool(a and b) and abs(a[0] - b[0]) <= 10 and abs(sum(a) - sum(b)) <= max(10, a[1] / 2)
        )

    padded = found + [None] * (len(true) - len(found))
    best = max(sum(map(fit, true, order, strict=False)) for order in permutations(padded))
    recall = scores(events(true), events(found))["event-offset"][1]
    assert recall == pytest.approx(100 * best / len(true))
    assert set(scores(events(true), events(true[::-1])).values()) == {(100, 100, 100, 0)}


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_sed_eval(seed):
    with warnings.catch_warnings(action="ignore"):
        from sed_eval import sound_event

    rng = np.random.default_rng(seed)
    references = {name: random_events(rng, 25) for name in "xy"}
    estimates = {
        name: random_events(rng, 8)
        + [Event(abs(a + rng.normal(0, 0.07)), b + rng.uniform(0.3, 0.4), c) for a, b, c in true]
        for name, true in references.items()
    }
    labels, collars = list("abc"), {"t_collar": 0.1, "percentage_of_length": 0.5}
    peers = {
        "frame": sound_event.SegmentBasedMetrics(labels, time_resolution=0.01),
        "event": sound_event.EventBasedMetrics(labels, evaluate_offset=False, **collars),
        "event-offset": sound_event.EventBasedMetrics(labels, **collars),
    }
    ours = scores(references, estimates)
    for metric, peer in peers.items():
        for name in references:
            peer.evaluate(
                *(
                    [{"onset": a, "offset": b, "event_label": c} for a, b, c in side[name]]
                    for side in (references, estimates)
                )
            )
        results = {metric: peer.results_overall_metrics()}
        if metric != "frame":
            results[metric.replace("event", "class")] = peer.results_class_wise_average_metrics()
        for name, result in results.items():
            theirs = [100 * result["f_measure"][k] for k in ("precision", "recall", "f_measure")]
            assert ours[name][:3] == pytest.approx(theirs), name


def test_the_two_differences_from_sed_eval():
    with warnings.catch_warnings(action="ignore"):
        from sed_eval import sound_event

    def peer(true, found):
        metrics = sound_event.EventBasedMetrics(["a", "b"], evaluate_offset=False, t_collar=0.1)
        names = "onset", "offset", "event_label"
        metrics.evaluate(*([dict(zip(names, e, strict=True)) for e in x] for x in (true, found)))
        return 100 * metrics.results_class_wise_average_metrics()["f_measure"]["f_measure"]

    true = [Event(0, 1, "a"), Event(1, 2, "b")]
    for found, ours, theirs in [
        (true[:1], 50, 100),
        ([Event(0.1, 1, "a"), Event(1.1, 2, "b")], 100, 50),
    ]:
        assert (scores({0: true}, {0: found})["class"][2], peer(true, found)) == (ours, theirs)


def largest_matching(true, found, fits):
    """By trying every assignment."""
    places = [*range(len(found)), *[None] * len(true)]
    return max(
        sum(at is not None and fits(one, found[at]) for one, at in zip(true, choice, strict=True))
        for choice in permutations(places, len(true))
    )


def overlaps(one, other):
    first, second = (set(range(int(event[0]), int(event[1]))) for event in (one, other))
    return 10 * len(first & second) >= 3 * len(first | second)


WHOLE_SECONDS = st.tuples(st.integers(0, 8), st.integers(1, 10)).map(lambda x: (x[0], sum(x)))


@settings(deadline=None, derandomize=True)
@given(
    st.lists(WHOLE_SECONDS, min_size=1, max_size=3),
    st.lists(st.tuples(WHOLE_SECONDS, st.sampled_from([0.2, 0.5, 0.9])), min_size=1, max_size=5),
)
def test_each_point_of_a_curve_is_a_largest_matching_by_overlap(spans, scored):
    true = [Event(*span, "a") for span in spans]
    found = [Scored(*span, "a", score) for span, score in scored]
    curve = class_curves({0: true}, {0: found}, RULES["overlap"], 0.5)["a"]
    assert curve.scores.tolist() == sorted({one.score for one in found}, reverse=True)
    for place in range(len(curve.scores)):
        kept = [Event(*one[:3]) for one in found if one.score >= curve.threshold(place)]
        assert curve.found[place] == len(kept)
        assert curve.hits[place] == largest_matching(true, kept, overlaps)
        event = score_events({0: true}, {0: kept}, RULES["overlap"])[1]
        assert event[1:4] == pytest.approx(
            (curve.precision[place], curve.recall[place], curve.f[place])
        )


def test_overlap_ignores_onsets_except_for_a_point():
    def f(true, found):
        sides = ({0: [Event(*span, "a")]} for span in (true, found))
        return score_events(*sides, RULES["overlap"])[1].f

    assert f((1, 2), (1.7, 2)) == f((1.7, 2), (1, 2)) == f((1, 1), (1.05, 3)) == 100
    assert f((1, 2), (1, 1.29)) == f((1, 2), (1, 1)) == f((1, 1), (1.2, 3)) == 0
