import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from earmark_study.classification.segments import plan_fold
from earmark_study.classification.trial import join
from earmark_study.folds import split

quick = settings(derandomize=True, deadline=None, max_examples=60)


def labels_for(sizes):
    return [f"class {c}" for c, size in enumerate(sizes) for _ in range(size)]


def check_what_always_holds(labels, plan):
    classes = len(set(labels))
    events = min(5, classes - 1)
    used = [clip for segment in plan["segments"] for clip in segment]
    assert len(used) == len(set(used))
    assert set(used) <= set(plan["train"])
    assert sorted(plan["train"] + plan["test"]) == list(range(len(labels)))
    assert all(len({labels[clip] for clip in s}) == len(s) == events for s in plan["segments"])
    sizes = Counter(labels[clip] for clip in plan["train"]).values()
    one_more = len(plan["segments"]) + 1
    assert sum(min(size, one_more) for size in sizes) < one_more * events
    assert len(plan["labelled"]) == events
    for n, named in enumerate(plan["labelled"], 1):
        assert all(len(set(named) & set(segment)) == n for segment in plan["segments"])


@quick
@given(st.integers(2, 24), st.integers(3, 45), st.integers(0, 99))
@example(7, 25, 0)  # exactly as many segments as there are combinations
@example(8, 59, 0)
@example(200, 20, 0)
def test_the_rules_hold_for_any_class_count(classes, clips, seed):
    labels = labels_for([clips] * classes)
    plan = plan_fold(labels, seed, 1)
    check_what_always_holds(labels, plan)
    uses = Counter(frozenset(labels[clip] for clip in segment) for segment in plan["segments"])
    unused = math.comb(classes, min(5, classes - 1)) - len(uses)
    assert max(uses.values()) - (0 if unused else min(uses.values())) <= 1
    for named in plan["labelled"]:
        counts = [sum(labels[clip] == name for clip in named) for name in set(labels)]
        assert max(counts) - min(counts) <= 1


@quick
@given(st.lists(st.integers(3, 60), min_size=2, max_size=12), st.integers(0, 99))
def test_classes_of_unequal_size_fill_as_many_segments_as_they_can(sizes, seed):
    labels = labels_for(sizes)
    check_what_always_holds(labels, plan_fold(labels, seed, 1))


def test_nar_has_48_segments_that_use_every_training_clip():
    plan = plan_fold(labels_for([21] * 10 + [20] * 10), 0, 1)
    assert np.shape(plan["segments"]) == (48, 5)
    assert (len(plan["train"]), len(plan["test"])) == (240, 170)


def test_folds_are_independent_splits_that_a_new_class_leaves_alone():
    labels = labels_for([20] * 3)
    tests = [set(split(labels, 0, fold)[1]) for fold in (1, 2)]
    assert tests[0] != tests[1]
    assert tests[0] & tests[1]
    assert tests[0] < set(split(labels_for([20] * 4), 0, 1)[1])
    assert tests[0] != set(split(labels, 1, 1)[1])


@pytest.mark.parametrize(
    ("overlap", "onsets"), [(0, [0, 14, 32]), (25, [0, 3, 9]), (50, [0, 2, 6]), (100, [0, 0, 0])]
)
def test_overlap_is_a_share_of_the_shorter_event(overlap, onsets):
    events = [np.tile(np.eye(3)[band], (4 + 4 * band, 1)) for band in (2, 0, 1)]
    segment = join(events, overlap, 10, np.random.default_rng(0))
    assert (segment > 0.5).argmax(axis=0).tolist() == onsets
    assert len(segment) == onsets[-1] + 12
    assert segment.round().sum(axis=0).tolist() == [4, 8, 12]
    if not overlap:
        assert 0 < segment[4:14].min() < segment[4:14].max() < 1e-4
