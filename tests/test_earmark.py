"""The default method from files to events, on synthetic sounds."""

import shutil

import kept_models
import numpy as np
import pytest
import sounds
import soxr
from scipy.signal import lfilter
from sounds import CLASSES, RATE

import earmark
from earmark.cli.describing import class_table
from earmark.streaming import find_events

COLUMNS = "filename,onset,offset,event_label,present"


def table(folder, rows, name="labels.csv", columns=COLUMNS):
    (folder / name).write_text("\n".join([columns, *(",".join(map(str, row)) for row in rows)]))
    return folder / name


def song(rng, count, labels=CLASSES):
    return sounds.scene(rng.permutation(list(labels) * count).tolist(), rng)


def assert_same_events(found, events, within=0.1):
    assert list(found.event_label) == [label for *_, label in events]
    np.testing.assert_allclose(found[["onset", "offset"]], [e[:2] for e in events], atol=within)


def marks_of(model):
    return [sorted(one.annotation) for one in model.fitted.recordings()]


@pytest.fixture(scope="module")
def weak_model(recording_folder):
    return earmark.train(recording_folder / "weak.csv")


@pytest.fixture(scope="module")
def sparse_model(tmp_path_factory):
    """Five of 25 beeps and five of 25 knocks are marked. The chirps are no class."""
    folder, (samples, events) = (
        tmp_path_factory.mktemp("sparse"),
        song(np.random.default_rng(1), 25),
    )
    sounds.write(folder / "take.wav", samples)
    marks = [[e for e in events if e[2] == label][::5] for label in ("beep", "knock")]
    return earmark.train(table(folder, [("take.wav", *e, "") for own in marks for e in own]))


def test_weak_labels_give_times_overlaps_and_no_false_alarms(weak_model):
    rng = np.random.default_rng(7)
    samples = 0.004 * lfilter([1], [1, -0.9], rng.normal(size=40 * RATE))
    assert weak_model.detect((samples, RATE)).empty
    planted = [(2.0, "knock"), (5.0, "beep"), (8.0, "chirp"), (12.0, "beep"), (12.2, "knock")]
    for onset, label in planted:
        wave = sounds.sound(label, rng)
        samples[int(onset * RATE) :][: len(wave)] += wave
    found = weak_model.detect((samples, RATE))
    assert list(found.event_label) == [label for _, label in planted]
    np.testing.assert_allclose(found.onset, [onset for onset, _ in planted], atol=0.1)
    quiet = weak_model.detect((samples / 1000, RATE))
    np.testing.assert_allclose(quiet.onset, found.onset, atol=0.011)
    assert min(weak_model.estimate.values()) > 0.8


def test_a_guess_is_not_stored_as_a_label(weak_model):
    assert {mark.extent for marks in marks_of(weak_model) for mark in marks} == {"somewhere"}
    assert "Counted by recording" in class_table(weak_model)


def test_unmarked_is_not_absent_and_another_sound_is_no_class(sparse_model):
    samples, events = song(np.random.default_rng(2), 8)
    assert_same_events(sparse_model.detect((samples, RATE)), [e for e in events if e[2] != "chirp"])


def test_a_few_marks_give_a_reason_in_place_of_an_estimate(sparse_model):
    assert sparse_model.estimate == {}
    assert "not known" in class_table(sparse_model) and "Label ten" in class_table(sparse_model)


def test_the_threshold_only_filters(sparse_model):
    samples, _ = song(np.random.default_rng(3), 5)
    audio = samples + np.random.default_rng(3).normal(0, 0.25, len(samples)), RATE
    everything = sparse_model.detect(audio, threshold=0)
    for threshold in everything.score.quantile([0.3, 0.8], "nearest"):
        expected = everything[everything.score >= threshold].reset_index(drop=True)
        assert sparse_model.detect(audio, threshold).equals(expected)
        assert 0 < len(expected) < len(everything)


def test_a_frequent_sound_is_found_like_a_rare_one_and_touching_ones_come_apart(weak_model):
    rng = np.random.default_rng(4)
    knocks = [np.pad(sounds.sound("knock", rng), (RATE // 10, 0)) for _ in range(100)]
    chirps = [sounds.sound("chirp", rng) for _ in range(4)]
    samples = np.pad(np.concatenate(knocks + chirps), RATE)
    found = weak_model.detect((samples + rng.normal(0, 0.002, len(samples)), RATE))
    assert found.event_label.tolist() == ["knock"] * 100 + ["chirp"] * 4


def test_a_stream_gives_the_files_events_soon_after_they_end(sparse_model):
    rng, method = np.random.default_rng(5), sparse_model.fitted
    samples, _ = song(rng, 6)
    stream, live, done = method.stream(RATE), [], 0
    for block in np.split(samples, np.sort(rng.integers(len(samples), size=1000))):
        ended, done = stream.push(block[:, None]), done + len(block)
        assert all(done / RATE - event.offset < 2.5 for event in ended)
        live += ended
    live, at_once = sorted(live + stream.flush()), method.stream(RATE, wait=len(samples))
    whole = sorted(at_once.push(samples[:, None]) + at_once.flush())
    assert len(whole) >= 12 and [e[:3] + e[4:] for e in live] == [e[:3] + e[4:] for e in whole]
    np.testing.assert_allclose([e.score for e in live], [e.score for e in whole], atol=1e-4)


def test_a_lower_rate_finds_what_the_same_audio_upsampled_does(sparse_model):
    samples, events = song(np.random.default_rng(6), 4, ("beep", "knock"))
    slow = soxr.resample(samples, RATE, 8000)
    for audio in (slow, 8000), (soxr.resample(slow, 8000, RATE), RATE):
        assert_same_events(sparse_model.detect(audio), events)


def test_each_event_has_its_own_frequencies(sparse_model):
    samples, _ = sounds.scene(["beep", "knock"], np.random.default_rng(7))
    beep, knock = find_events(sparse_model.fitted, None, (samples, RATE))
    assert 900 < beep.low_freq < 1200 and 2400 < beep.high_freq < 2900
    assert 100 < knock.low_freq < 380 and 690 < knock.high_freq < 1000


def test_one_mark_finds_infrasound(tmp_path):
    rng, rate = np.random.default_rng(8), 2000
    time = np.arange(2 * rate) / rate
    call = np.sin(2 * np.pi * (20 - 1.5 * time) * time) * np.sin(np.pi * time / 2) ** 0.5

    def recording(onsets):
        samples = rng.normal(0, 0.1, 200 * rate)
        for onset in onsets:
            samples[onset * rate :][: len(call)] += 0.2 * call
        return samples

    sounds.write(tmp_path / "sea.wav", recording(range(10, 190, 20)), rate)
    model = earmark.train(table(tmp_path, [("sea.wav", 30, 32, "whale", "")]))
    onsets = [15, 40, 52, 120, 171]
    assert_same_events(
        model.detect((recording(onsets), rate)), [(t, t + 2, "whale") for t in onsets], 0.6
    )


def test_a_sound_of_minutes_is_one_event(tmp_path):
    rng = np.random.default_rng(9)

    def recording(seconds, start, stop):
        samples = rng.normal(0, 0.002, seconds * 8000)
        time = np.arange((stop - start) * 8000) / 8000
        samples[start * 8000 : stop * 8000] += 0.05 * np.sign(np.sin(2 * np.pi * 110 * time))
        return samples

    sounds.write(tmp_path / "a.wav", recording(90, 20, 70), 8000)
    model = earmark.train(table(tmp_path, [("a.wav", 20, 70, "pump", "")]), complete=True)
    assert_same_events(model.detect((recording(200, 10, 180), 8000)), [(10, 180, "pump")], 1)


def test_a_rejection_teaches_what_a_class_is_not(tmp_path):
    rng, rows = np.random.default_rng(10), []
    samples, events = sounds.scene(["beep"] * 16, rng)
    for number, (onset, offset, _) in enumerate(events):
        if number % 2:  # the same beep with a third partial
            span = slice(int(onset * RATE), int(offset * RATE))
            samples[span] += 0.05 * np.sin(np.arange(span.stop - span.start) * 0.7)
        rows.append(("a.wav", onset, offset, "beep", "no" if number % 2 else "yes"))
    sounds.write(tmp_path / "a.wav", samples)
    assert_same_events(
        earmark.train(table(tmp_path, rows[:10])).detect(tmp_path / "a.wav"), events[::2]
    )


def test_the_estimate_is_low_for_labels_that_mean_nothing(tmp_path):
    rng = np.random.default_rng(11)
    samples, events = sounds.scene(["beep"] * 60, rng)
    sounds.write(tmp_path / "a.wav", samples)
    rows = [("a.wav", onset, offset, rng.choice(list("xyz")), "") for onset, offset, _ in events]
    model = earmark.train(table(tmp_path, rows), complete=True)
    recalls = [own.recall for own in model.performance.values()]
    assert np.mean([recall.value for recall in recalls]) < 0.6
    assert all(recall.low <= recall.value <= recall.high for recall in recalls)


def test_one_weak_recording_a_class_is_enough(tmp_path, short_training):
    rng = np.random.default_rng(8)
    for label in CLASSES:
        sounds.write(tmp_path / f"{label}.wav", sounds.scene([label] * 3, rng)[0])
    rows = [(f"{label}.wav", label) for label in CLASSES]
    model = earmark.train(table(tmp_path, rows, columns="filename,event_labels"))
    clips = [(sounds.sound(label, rng), RATE) for label in CLASSES]
    assert tuple(model.classify(clips).event_label) == CLASSES


def test_a_clip_that_is_filed_anew_loses_its_old_class(tmp_path, short_training):
    right = sounds.write_clips(tmp_path / "right", each=2)
    wrong = shutil.copytree(right, tmp_path / "wrong")
    (wrong / "beep").rename(wrong / "bleep")
    shutil.copytree(right / "beep", tmp_path / "correction" / "beep")
    model = earmark.train(tmp_path / "correction", update=earmark.train(wrong))
    assert model.classes == list(CLASSES)
    assert list(model.classify(right / "beep").event_label) == ["beep", "beep"]


def test_an_update_adds_and_removes_marks(tmp_path, short_training):
    samples, events = sounds.scene(["beep"] * 7, np.random.default_rng(12))
    rows = [("a.wav", *event, "") for event in events]
    sounds.write(tmp_path / "a.wav", samples)
    first = earmark.train(table(tmp_path, rows[:5]))
    second = earmark.train(table(tmp_path, rows[5:]), update=first)
    assert second.training["examples"] == {"beep": 7} and first.training["examples"] == {"beep": 5}
    (tmp_path / "a.wav").rename(tmp_path / "moved.wav")
    third = earmark.train(table(tmp_path, [("moved.wav", *events[0], "no")]), update=second)
    [recording] = third.fitted.recordings()
    assert list(recording.annotation.events) == events[1:]


def test_the_same_data_twice_changes_nothing(recording_folder, tmp_path, short_training):
    data = recording_folder / "events.tsv"
    earmark.train(data, update=earmark.train(data, output=tmp_path / "1"), output=tmp_path / "2")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_an_update_takes_a_slightly_lower_rate_and_any_background(tmp_path, short_training):
    old = earmark.train(sounds.write_clips(tmp_path / "old", 2, classes=CLASSES[:2]))
    slower = sounds.write_clips(tmp_path / "new", 2, classes=CLASSES[2:], rate=14_000)
    new = earmark.train(slower, update=old, unlabelled=(np.zeros(9000), 8000))
    assert new.classes == list(CLASSES) and new.training["recordings"] == {
        "clip": 6,
        "unlabelled": 1,
    }


def test_a_format_1_model_is_updated_with_all_that_it_knew(tmp_path, short_training):
    old = earmark.load(kept_models.KEPT / "earmark.earmark")
    clips = sounds.write_clips(tmp_path / "clips", each=2, classes=("beep", "knock"))
    chirps = sounds.write_clips(tmp_path / "chirps", each=2, classes=["chirp"])
    earmark.train(chirps, update=old, output=tmp_path / "new")
    new = earmark.load(tmp_path / "new")
    assert (
        new.classify([clips, chirps]).event_label.tolist()
        == ["beep"] * 2 + ["knock"] * 2 + ["chirp"] * 2
    )
    # These are the clips that it was trained on, so they are known again.
    assert earmark.train(clips, update=new).training["examples"] == dict.fromkeys(CLASSES, 2)


def test_threads_do_not_change_the_model(recording_folder, tmp_path, monkeypatch, short_training):
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        earmark.train(recording_folder / "weak.csv", output=tmp_path / threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_unlabelled_audio_teaches_the_sounds_that_clips_would_be_confused_with(tmp_path):
    rng = np.random.default_rng(13)
    clips = sounds.write_clips(tmp_path / "clips", 3, classes=["beep"])
    model = earmark.train(clips, unlabelled=(song(rng, 8)[0], RATE))
    samples, events = song(rng, 4)
    assert_same_events(model.detect((samples, RATE)), [e for e in events if e[2] == "beep"])
