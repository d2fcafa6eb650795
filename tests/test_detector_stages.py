"""The default method's stages, each on planted data."""

import math
from itertools import pairwise

import numpy as np
import pytest
import sounds
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.audio.features import spectrogram
from earmark.detector import assignment, segmentation, weak_labels
from earmark.detector.bags import BagMaker
from earmark.detector.decoding import Decoder, Durations
from earmark.detector.folds import make_folds
from earmark.detector.intake import read_takes, whole_take
from earmark.detector.memory import CHUNK, MAGNITUDES, Memory
from earmark.detector.resolution import USUAL_FEATURES, check_update, choose_features
from earmark.detector.settings import Settings
from earmark.detector.targets import State, stated
from earmark.detector.training_set import TrainingSet
from earmark.detector.updating import for_known_classes, updated
from earmark.errors import InputError
from earmark.examples import Example
from earmark.labels.annotation import NO_CLASS, Annotation, Mark, Recording

quick = settings(max_examples=40, deadline=None, derandomize=True)
SETTINGS = Settings()


def noise(rng, frames):
    return rng.gamma(10, 0.1, (frames, 48)).astype(np.float32)


def training_set(*annotations, frames=3000):
    rng = np.random.default_rng(0)
    examples = [Example(noise(rng, frames), Annotation(marks)) for marks in annotations]
    takes = [whole_take(example, number) for number, example in enumerate(examples)]
    return TrainingSet(Memory.of(takes), ["a", "b"], USUAL_FEATURES)


@pytest.mark.parametrize(("listed", "complete"), [(3, True), (3, False), (1, False)])
def test_assignment_recovers_planted_classes(listed, complete):
    rng = np.random.default_rng(2)
    rows = np.array([[i, *rng.permutation(np.delete(range(6), i))[:2]] for i in np.arange(36) % 6])
    points = rng.normal(0, 0.2, (6, 12))[rows.ravel()] + rng.normal(0, 0.06, (rows.size, 12))
    bag, lists = np.arange(36).repeat(3), np.eye(6, dtype=bool)[rows[:, :listed]].any(axis=1)
    bags = assignment.Bags(points.astype(np.float32), bag, bag, lists, np.zeros(36, bool))
    graphs, assumption = assignment.graphs(bags, SETTINGS), assignment.Assumption(complete, 0.02)
    found = assignment.assign(bags, graphs, assumption, SETTINGS, 0, effort=2)
    assert np.mean(found.chances.argmax(axis=1) == rows.ravel()) > 0.95


def test_most_of_one_very_long_recording_keeps_its_class():
    rng = np.random.default_rng(2)
    short = np.array([rng.permutation(4)[:2].repeat(3) + 1 for _ in range(12)])
    rows, bag = np.append(np.zeros(190, int), short), np.repeat(range(13), [190] + [6] * 12)
    points = rng.normal(0, 0.2, (5, 12))[rows] + rng.normal(0, 0.06, (len(rows), 12))
    lists = np.array([np.isin(range(5), rows[bag == number]) for number in range(13)])
    bags = assignment.Bags(points.astype(np.float32), bag, bag, lists, np.zeros(13, bool))
    graphs, assumption = assignment.graphs(bags, SETTINGS), assignment.Assumption(False, 0.02)

    def share_kept(settings):
        found = assignment.assign(bags, graphs, assumption, settings, 0, effort=2)
        return np.mean(found.chances[:190].argmax(axis=1) == 0)

    assert share_kept(SETTINGS) > 0.5 > share_kept(Settings(outsized_bag=math.inf))


def test_segmentation_joins_like_bursts_and_parts_unlike_ones():
    frames = noise(np.random.default_rng(3), 600)
    frames[100:120, :10] = frames[130:150, :10] = frames[160:200, 30:] = frames[400:450, :10] = 100
    assert segmentation.Segmenter(frames).segments() == [(100, 150), (160, 200), (400, 450)]


def test_faint_tones_and_sounds_that_run_together_have_cuts_of_their_own():
    rng = np.random.default_rng(3)
    faint, hits = noise(rng, 600), noise(rng, 600)
    faint[200:230, 20] *= 5
    hits[100:] *= 1 + 100 * np.exp(-(np.arange(500, dtype=np.float32) % 50) / 30)[:, None]
    assert segmentation.Segmenter(faint).segments() == [(0, 600)]
    [tone] = segmentation.Segmenter(faint).segments(segmentation.Cut(4, kind="tones"))
    assert tone == pytest.approx((200, 230), abs=4)
    found = segmentation.Segmenter(hits).segments(segmentation.Cut(12, kind="onsets"))
    assert [start for start, _ in found] == pytest.approx(range(100, 600, 50), abs=3)


def test_trimming_drops_background_and_keeps_a_steady_sound():
    frames = noise(np.random.default_rng(4), 300)
    assert segmentation.trim(frames) == (0, 300) and segmentation.is_steady(frames)
    frames[100:150] *= 100
    assert segmentation.trim(frames) == pytest.approx((100, 150), abs=5)


@quick
@given(start=st.integers(0, 50), length=st.integers(1, 3000), longest=st.sampled_from([50, 400]))
def test_windows_cover_their_span(start, length, longest):
    found = segmentation.windows((start, start + length), longest)
    assert {t for a, b in found for t in range(a, b)} == set(range(start, start + length))
    assert max(stop - start for start, stop in found) <= longest


def decoded(logits, cuts=(), **changes):
    decoder = Decoder(
        Durations(np.array([20, 90]), np.zeros(2), np.zeros(2, bool)), Settings(**changes)
    )
    found = [one for block in np.split(logits, sorted(cuts)) for one in decoder.push(block)]
    found += decoder.push(logits[:0], last=True)
    return sorted((*one[:3], one.activity[one.row], one.onset, one.goes_on) for one in found)


def test_touching_and_overlapping_events_are_decoded_apart():
    logits, events = np.full((300, 2, 2), -8, np.float32), [(40, 60, 0), (50, 140, 1), (60, 80, 0)]
    for start, stop, row in events:
        logits[start:stop, 0, row] = logits[start : start + 5, 1, row] = 8
    np.testing.assert_allclose([one[:3] for one in decoded(logits)], events, atol=1)


@quick
@given(seed=st.integers(0, 99), cuts=st.lists(st.integers(0, 600), max_size=30))
def test_decoding_does_not_depend_on_the_blocks(seed, cuts):
    logits = np.random.default_rng(seed).normal(-1, 4, (60, 2, 2)).repeat(10, axis=0).astype("f4")
    whole = decoded(logits, longest_candidate=35)
    assert whole and decoded(logits, cuts, longest_candidate=35) == whole


def test_the_memory_keeps_levels_to_half_a_decibel_and_peoples_marks_alone():
    marks = [Mark("a", 0.1, 0.2, low_freq=0.0, high_freq=900.0, sampled=True), NO_CLASS]
    marks += [Mark("b", extent="somewhere"), Mark("c", 0.3, 0.4, "unknown")]
    frames, guess = noise(np.random.default_rng(5), 50), Mark("a", 0.2, 0.3, source="method")
    takes = [whole_take(Example(frames, Annotation(own)), 7) for own in ([], [*marks, guess])]
    empty, take = Memory.of(takes)
    np.testing.assert_allclose(MAGNITUDES[take.levels], frames / frames.max(), rtol=0.06)
    assert (list(empty.annotation), list(take.annotation), take.fingerprint) == ([], marks, 7)


def test_long_audio_is_thinned_but_keeps_every_mark_and_its_sounds():
    rng, rate = np.random.default_rng(6), 4000
    samples, marked, unmarked = rng.normal(0, 0.002, 600 * rate), (3.0, 333.2, 599.0), (100, 450)
    for onset in (*marked, *unmarked):
        samples[int(onset * rate) :][: rate // 2] += np.sin(np.arange(rate // 2))
    known = Annotation(Mark("a", onset, onset + 0.5) for onset in marked)
    features, few = USUAL_FEATURES.for_rate(rate), Settings(unmarked_frames=4 * CHUNK)
    takes, _ = read_takes([Recording((samples, rate), known)], [], features, False, None, few)
    data, whole = (
        TrainingSet(Memory.of(takes), ["a"], features),
        spectrogram((samples, rate), features),
    )
    assert len(takes[0].levels) <= 10 * CHUNK
    assert {onset * 100 // CHUNK for onset in unmarked} <= set(takes[0].chunks)
    for event, onset in zip(data.marks, marked, strict=True):
        original = whole[round(onset * 100) :][:50] / whole.max()
        np.testing.assert_allclose(data.magnitudes(event), original, rtol=0.06, atol=1e-6)


def test_verdicts_become_states():
    checked, unsure = Mark(None, 0, 10, "absent"), Mark("b", 5, 6, "unknown")
    weak = [Mark("a", extent="somewhere"), NO_CLASS]
    states = stated(training_set([checked, unsure, Mark("a", 20, 21, "absent")], weak))
    absent, unmarked, unknown = State.ABSENT, State.UNMARKED, State.UNKNOWN
    expected = [[absent, absent], [absent, unknown], [unmarked, unmarked], [absent, unmarked]]
    assert states[[100, 550, 1500, 2050, 3500]].tolist() == [*expected, [unmarked, absent]]


def test_a_listed_class_is_absent_only_where_a_stretch_says_so():
    whole = for_known_classes(Annotation([Mark("a", extent="somewhere"), NO_CLASS]), ["a", "b"])
    states = stated(training_set([*whole, Mark(None, 0, 10, "absent")]))
    assert states[[500, 1500]].tolist() == [[State.ABSENT] * 2, [State.UNMARKED, State.ABSENT]]


def test_folds_keep_recordings_whole_unless_one_holds_a_class():
    a, b = ([Mark(label, onset, onset + 1) for onset in range(1, 29, 4)] for label in "ab")
    data = training_set(a, a, a, a, b)
    folds = make_folds(data, data.marks, SETTINGS)
    by_take = folds.fold_of(data.marks).reshape(5, -1)
    assert sorted(by_take[:4].mean(axis=1)) == [0, 0, 1, 1] and 2 <= by_take[4].sum() <= 5
    assert not any(start < edge < stop for start, stop, _ in data.marks for edge in folds.edges)
    assert all(start < stop for start, stop in pairwise(folds.edges))


OLD = Mark("a", 1, 2)


@pytest.mark.parametrize(
    ("new", "is_replaced"),
    [
        (Mark("a", 1.1, 2.1), True),
        (Mark("a", 1.1, 2.1, "absent"), True),
        (Mark("a", 1.2, 1.2), True),
        (Mark("a", 1.7, 2.7), False),
        (Mark("a", 5, 6), False),
        (Mark("b", 1, 2), False),
        (Mark("b", 1, 2, "absent"), False),
        (Mark(None, 1, 2, "absent"), False),
        (Mark("a", extent="somewhere"), False),
    ],
)
def test_a_new_row_replaces_only_its_own_class_at_its_own_place(new, is_replaced):
    assert set(updated(Annotation([OLD]), Annotation([new]), 60)) == {new, *[OLD][is_replaced:]}


def test_rows_given_together_stay_and_an_absence_does_not_cover_a_later_class():
    both = Annotation([OLD, Mark("a", 1.1, 2.1)])
    assert list(updated(Annotation(), both, 60)) == list(updated(both, both, 60)) == list(both)
    spelled_out = for_known_classes(Annotation([NO_CLASS]), ["a"])
    assert list(spelled_out) == [Mark("a", 0, math.inf, "absent")]


def tone_at(hertz, seconds, rate, **box):
    samples = np.random.default_rng(7).normal(0, 0.01, int(30 * seconds * rate))
    time = np.arange(int(seconds * rate)) / rate
    samples[10 * len(time) :][: len(time)] += np.sin(2 * np.pi * hertz * time) * np.hanning(
        len(time)
    )
    return Recording((samples, rate), Annotation([Mark("a", 10 * seconds, 11 * seconds, **box)]))


@pytest.mark.parametrize(
    ("recording", "hertz", "hops", "highs"),
    [
        (tone_at(2000, 0.5, sounds.RATE), 2000, (0.01, 0.01), (7000, 8000)),
        (tone_at(2000, 0.03, sounds.RATE), 2000, (0.002, 0.004), (7000, 8000)),
        (tone_at(60_000, 0.001, 384_000), 60_000, (5e-5, 2e-4), (170_000, 180_000)),
        (tone_at(17, 2, 8000), 17, (0.05, 0.3), (30, 200)),
        (tone_at(400, 1, 48_000, low_freq=300, high_freq=500), 400, (0.01, 0.01), (1000, 1000)),
    ],
)
def test_the_hop_and_the_bands_follow_the_marks(recording, hertz, hops, highs):
    features = choose_features([recording], SETTINGS)
    assert hops[0] <= features.hop <= hops[1] and highs[0] <= features.high <= highs[1]
    assert features.low < hertz


@pytest.mark.parametrize("box", [{}, {"low_freq": 1900, "high_freq": 2100}])
def test_an_update_with_sounds_that_the_model_cannot_hear_is_refused(box):
    features = choose_features([tone_at(17, 2, 8000)], SETTINGS)
    check_update([tone_at(25, 2, 8000)], features)
    with pytest.raises(InputError, match="train afresh"):
        check_update([tone_at(2000, 2, 8000, **box)], features)


@pytest.mark.parametrize(
    ("loss_of_windows", "chosen"), [(1, [False, False]), (0.2, [True, False]), (0, [True, True])]
)
def test_windows_that_win_narrowly_teach_the_classifier_only(loss_of_windows, chosen, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    gather, kinds = BagMaker.gather, []
    monkeypatch.setattr(
        BagMaker,
        "gather",
        lambda own, cut, *rest: kinds.append(cut.kind) or gather(own, cut, *rest),
    )
    losses = {"crowded": loss_of_windows}
    monkeypatch.setattr(assignment, "ranking_loss", lambda *_: losses.get(kinds[-1], 1))
    lists = [Annotation.of_labels([label], "somewhere") for label in "ab" * 8]
    guesses = weak_labels.guess_events(training_set(*lists, frames=200), SETTINGS, 0)
    assert [one.longest == 50 for one in guesses] == chosen
