"""What the Python names promise, for every method."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import sounds
import soxr
from sounds import CLASSES, RATE, scene, sound, write

import earmark
from earmark import examples, training
from earmark.examples import Example
from earmark.framewise import estimate
from earmark.framewise import method as shared
from earmark.framewise.targets import by_kind
from earmark.labels.annotation import Annotation, Event, Mark, Recording
from earmark.labels.data import read_all
from earmark.model import Options
from earmark.registry import METHODS, method_class

trained = cache(earmark.train)


def assert_finds(found, events):
    """Each event is overlapped by one of its class, and little else is found."""
    for onset, offset, label in events:
        assert any((found.event_label == label) & (found.onset < offset) & (found.offset > onset))
    assert len(found) <= 1.5 * len(events)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("data", ["clips", "weak.csv", "events.tsv"])
def test_every_kind_of_data(method, data, clip_folder, recording_folder):
    path = clip_folder if data == "clips" else recording_folder / data
    if data == "weak.csv" and "somewhere" not in method_class(method).extents:
        with pytest.raises(earmark.InputError, match=r"cannot learn; use the method .*lrm-nmd"):
            earmark.train(path, method)
        return
    model = trained(path, method)
    assert model.classes == list(model.estimate) == list(CLASSES)
    assert min(model.estimate.values()) > 0.6
    samples, events = scene(CLASSES * 2, np.random.default_rng(5))
    assert_finds(model.detect((samples, RATE)), events)


@pytest.mark.parametrize("method", METHODS)
def test_rate_gain_channels_and_silence_keep_the_label(method, clip_folder):
    model, rng = trained(clip_folder, method), np.random.default_rng(6)
    for label in CLASSES:
        clip = sound(label, rng)
        clip += rng.normal(0, 0.002, len(clip)).astype(np.float32)
        forms = [clip, clip * 1e-3, (clip * 2**15).astype(np.int16), np.pad(clip, 3 * RATE + 77)]
        forms += [np.stack([clip, -clip]), np.stack([0 * clip, clip, clip], axis=1)]
        audio = [(form, RATE) for form in forms]
        audio += [(soxr.resample(clip, RATE, rate), rate) for rate in (8000, 44_100, 192_000)]
        assert model.classify(audio).event_label.tolist() == [label] * len(audio)


@pytest.mark.parametrize("method", METHODS)
def test_silence_and_a_single_sample_have_a_class_and_no_events(method, clip_folder):
    model, audio = trained(clip_folder, method), [(np.zeros(RATE), RATE), (np.ones(1), RATE)]
    assert model.classify(audio).score.between(0, 1).tolist() == [True, True]
    found = model.detect(audio[0])
    assert found.empty and found.onset.dtype == float


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", [8000, 250_000])
def test_one_example_a_class_at_any_rate(method, rate, tmp_path, short_training):
    rng = np.random.default_rng(7)
    time = np.arange(rate // 5) / rate

    def call(share):
        return np.sin(2 * np.pi * share * rate * time) * 0.3 + rng.normal(0, 0.002, len(time))

    shares = {"high": 0.4, "low": 0.25}
    for name, share in shares.items():
        write(tmp_path / f"{name}1.wav", call(share), rate)
    model = earmark.train(tmp_path, method)
    found = model.classify([(call(share), rate) for share in shares.values()])
    assert found.event_label.tolist() == list(shares)


@pytest.mark.parametrize("method", METHODS)
def test_block_borders_and_a_bang_cost_no_event(method, clip_folder, monkeypatch):
    model = trained(clip_folder, method)
    samples, events = scene(CLASSES * 6, np.random.default_rng(8))
    whole = model.detect((samples, RATE))
    border = round((events[7][0] + 0.2) / model.features.hop)
    monkeypatch.setattr("earmark.framewise.blocks.BLOCK_FRAMES", border)
    monkeypatch.setattr("earmark.detector.streaming.BLOCK_FRAMES", border)
    in_blocks = model.detect((samples, RATE))
    assert_finds(in_blocks, events)
    assert in_blocks.event_label.tolist() == whole.event_label.tolist()
    np.testing.assert_allclose(in_blocks.onset, whole.onset, atol=0.1)
    samples[:800] += np.random.default_rng(0).normal(0, 30, 800).astype(np.float32)
    assert_finds(model.detect((samples, RATE)), events[1:])


def test_a_long_recording_streams_and_its_times_do_not_drift(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # or the peak depends on how the threads overlap
    model, rate = earmark.load(model_file), 11_025  # a hop is 110.25 samples
    model.fitted.scores = lambda frames: np.outer([1, 0, 0], frames.sum(axis=1) > 0).astype(
        np.float32
    )
    peaks = []
    for minutes in (4, 20):
        samples = np.zeros(60 * minutes * rate, np.int16)
        samples[-2 * rate : -rate] = 9999 * np.sin(np.arange(rate))
        path = write(tmp_path / "long.wav", samples, rate)
        model.detect((samples[-rate:], rate))
        tracemalloc.start()
        [(onset, offset)] = model.detect(path)[["onset", "offset"]].to_numpy()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (onset, offset) == pytest.approx((60 * minutes - 2, 60 * minutes - 1), abs=0.02)
    assert peaks[1] < 1.3 * peaks[0]


def test_a_bad_file_raises_with_the_results_of_the_others(model_file, clip_folder):
    with pytest.raises(earmark.InputError, match=r"gone\.wav") as error:
        earmark.load(model_file).classify(["gone.wav", clip_folder / "beep"])
    assert error.value.results.event_label.tolist() == ["beep"] * 4


@pytest.mark.parametrize("audio", [np.zeros(99), 7, None, [0.1, 0.2, 0.3], (8000, np.zeros(99))])
def test_what_is_not_audio_is_refused(model_file, audio):
    with pytest.raises(earmark.InputError, match=r"\(samples, rate\)"):
        earmark.load(model_file).detect(audio)


def test_several_data_add_up_and_lookalike_labels_are_named(tmp_path, caplog):
    clips = sounds.write_clips(tmp_path / "clips", 1, classes=["beep", "knock"])
    (clips / "beep").rename(clips / "Beep")
    recordings = sounds.write_recordings(tmp_path / "recordings", 2)
    header, first, *rest = (recordings / "events.tsv").read_text().splitlines(keepends=True)
    (recordings / "events.tsv").write_text(header + first)
    (recordings / "rest.tsv").write_text(header + "".join(rest))
    tables = [recordings / name for name in ("events.tsv", "rest.tsv", "weak.csv")]
    model = earmark.train([str(clips), *tables], "lrm-nmd")
    assert model.training["recordings"] == {"clip": 2, "timed": 2}
    assert model.training["examples"] == {"Beep": 1, "beep": 2, "chirp": 2, "knock": 5}
    assert "'Beep' and 'beep' differ only in letter case" in caplog.text
    with pytest.raises(earmark.InputError, match="is an input"):
        model.save(recordings / "events.tsv")


def test_the_bands_follow_the_slowest_labelled_recording(tmp_path, caplog):
    for rate in (8000, 96_000, 250_000):
        write(tmp_path / f"{rate}.wav", sound("beep", np.random.default_rng(0), rate), rate)
    (tmp_path / "t.csv").write_text("filename,event_labels\n8000.wav,\n96000.wav,a\n250000.wav,a")
    assert earmark.train(tmp_path / "t.csv", "lrm-nmd").features.high == 0.46 * 96_000
    assert "8000.wav is left out" in caplog.text and "96000.wav is sampled at" in caplog.text


def test_all_bad_clips_are_named_before_training(tmp_path):
    write(tmp_path / "dog1.wav", np.zeros(999))
    write(tmp_path / "dog2.wav", np.full(999, np.inf), subtype="FLOAT")
    with pytest.raises(earmark.InputError, match=r"(?s)dog1\.wav: is silent.*dog2\.wav: holds"):
        earmark.train(tmp_path, "lrm-nmd")


@pytest.mark.parametrize(
    ("limit", "value"), [("MOST_HOURS", 0.001), ("MOST_CLASSES", 2), ("MOST_RECORDINGS", 11)]
)
def test_data_past_a_limit_is_refused_unread(clip_folder, monkeypatch, limit, value):
    monkeypatch.setattr(training, limit, value)
    monkeypatch.delattr(shared, "read_each")
    with pytest.raises(earmark.InputError, match=f"at most {value}"):
        earmark.train(clip_folder, "lrm-nmd")


def test_data_past_the_limit_on_frames_is_refused(clip_folder, monkeypatch):
    monkeypatch.setattr(examples, "MOST_FRAMES", 100)
    with pytest.raises(earmark.InputError, match="hours of audio"):
        earmark.train(clip_folder, "lrm-nmd")
    monkeypatch.setattr("earmark.detector.intake.MOST_FRAMES", 100)
    with pytest.raises(earmark.InputError, match="minutes of marked audio"):
        earmark.train(clip_folder)


def test_an_update_adds_a_class_without_the_old_audio(cli, tmp_path, short_training):
    sounds.write_clips(tmp_path / "old", classes=CLASSES[:2])
    sounds.write_clips(tmp_path / "new", classes=CLASSES[2:])
    assert cli("train", "old", "-o", "first").status == 0
    (tmp_path / "old").rename(tmp_path / "moved")
    assert cli("train", "new", "--update", "first", "-o", "second").status == 0
    rows = cli("classify", "second", "moved", "new").rows
    assert [row["event_label"] for row in rows] == sorted(CLASSES * 4)
    assert earmark.load("second").training["examples"] == dict.fromkeys(CLASSES, 4)
    sounds.write_clips(tmp_path / "slow", 1, rate=8000)
    assert "cannot update" in cli("train", "slow", "--update", "first", "-o", "third").err


def test_options_that_a_method_lacks_are_refused(clip_folder, model_file):
    for options, message in [
        ({"method": "svm"}, "choose from"),
        ({"method": "lrm-nmd", "encoder": "x"}, "only the method earmark"),
        ({"update": model_file}, "cannot be updated"),
    ]:
        with pytest.raises(earmark.InputError, match=message):
            earmark.train(clip_folder, **options)


def test_the_estimate_does_not_test_on_what_it_trained_on(tmp_path):
    rng = np.random.default_rng(9)
    for number in range(24):  # every clip has a pitch of its own, and a label that means nothing
        tone = np.sin(np.arange(4000) * rng.uniform(0.2, 2.8)) * 0.3
        write(tmp_path / f"{'abc'[number % 3]}{number}.wav", tone + rng.normal(0, 0.002, 4000))
    assert np.mean(list(earmark.train(tmp_path, "exemplar-nmf").estimate.values())) < 0.6


def test_one_long_recording_is_cut_between_its_events():
    events = tuple(Event(onset, onset + 2, "a") for onset in (1, 2, 9, 500, 505, 900))
    frames = np.arange(100_000, dtype=np.float32)[:, None]
    pieces = list(estimate._pieces(Example(frames, Annotation.of_events(events)), 0.01))
    kept = np.concatenate([piece.spectrogram for piece in pieces])
    assert len(pieces) >= 3 and len(np.unique(kept)) == len(kept) < 10_000
    onsets = [
        piece.spectrogram[round(event.onset * 100), 0]
        for piece in pieces
        for event in piece.annotation.events
    ]
    assert onsets == [100 * event.onset for event in events]


def test_timed_and_weak_labels_of_one_recording_add_up(tmp_path):
    write(tmp_path / "take.wav", np.ones(3 * RATE))
    (tmp_path / "timed.csv").write_text("filename,onset,offset,event_label\ntake.wav,1,1.5,a")
    (tmp_path / "weak.csv").write_text("filename,event_labels\ntake.wav,a,b")
    [(_, annotation)] = read_all([tmp_path / "timed.csv", tmp_path / "weak.csv"])
    assert (annotation.events, annotation.weak_labels) == (((1, 1.5, "a"),), ("b",))
    # No example holds the whole recording without b.
    whole, event = by_kind(Example(np.ones((300, 4)), annotation), 0.01)
    assert (whole.annotation.weak_labels, len(whole.spectrogram)) == (("a", "b"), 300)
    assert (event.annotation.labels, len(event.spectrogram)) == (("a",), 50)


@pytest.mark.parametrize("method", ["lrm-nmd", "exemplar-nmf"])
def test_point_labels_on_samples_in_memory(method):
    rng = np.random.default_rng(10)
    samples, events = scene(CLASSES * 3, rng)
    points = Annotation.of_events((onset, onset, label) for onset, _, label in events)
    model = training.fit([Recording((samples, RATE), points)], method, Options(estimate=False))
    assert (model.training["examples"], model.estimate) == (dict.fromkeys(CLASSES, 3), {})
    samples, events = scene(CLASSES * 2, rng)
    assert_finds(model.detect((samples, RATE)), events)


@pytest.mark.parametrize("method", METHODS)
def test_rejected_and_unsure_rows_are_not_learned(method, tmp_path, short_training):
    samples, events = scene(["beep", "knock", "chirp"] * 2, np.random.default_rng(11))
    write(tmp_path / "take.wav", samples)
    write(tmp_path / "doubted.wav", samples[::-1])
    verdicts = {"beep": "yes", "knock": "no", "chirp": "unsure"}
    rows = [f"take.wav,{a},{b},{label},{verdicts[label]}" for a, b, label in events]
    rows += [f"take.wav,{events[1][0]},{events[1][1]},beep,no", "doubted.wav,1,2,beep,no"]
    (tmp_path / "t.csv").write_text("\n".join(["filename,onset,offset,event_label,present", *rows]))
    model = earmark.train(tmp_path / "t.csv", method)
    assert (model.classes, model.training["examples"]) == (["beep"], {"beep": 2})
    [template] = model.fitted.templates()
    assert model.features.edges()[1 + template.sum(axis=0).argmax()] == pytest.approx(1200, rel=0.1)


@pytest.mark.parametrize(
    ("mark", "heard"), [(Mark("a", 0, 0.1), [1, 0, 1]), (Mark("a", extent="somewhere"), [1, 0, 0])]
)
def test_an_unsure_stretch_is_hidden_and_a_rejected_one_gets_no_weak_label(mark, heard):
    marks = [mark, Mark("a", 0.1, 0.2, "unknown"), Mark("a", 0.2, 0.3, "absent")]
    [example] = by_kind(Example(np.ones((30, 1)), Annotation(marks)), 0.01)
    assert example.spectrogram.ravel().tolist() == np.repeat(heard, 10).tolist()


def test_unlabelled_audio_and_complete_reach_the_method(cli, clip_folder, model_file, monkeypatch):
    given, fitted = [], earmark.load(model_file).fitted
    monkeypatch.setattr(type(fitted), "fit", lambda *arguments: given.append(arguments) or fitted)
    extra = [write(name, np.ones(RATE)) for name in ("more/a.wav", "b.wav")]
    command = ["train", clip_folder, "--method", "lrm-nmd", "-o", "m", "--complete"]
    unlabelled = ["--unlabelled", "more", "--unlabelled", "b.wav", "--unlabelled", clip_folder]
    assert cli(*command, *unlabelled).status == 0
    recordings, options = given.pop()
    assert [audio for audio, known in recordings if not known] == extra
    assert (len(recordings), options.complete) == (14, True)
    assert "12 clips, 2 unlabelled" in cli("info", "m").out
    earmark.train(clip_folder, "lrm-nmd", unlabelled=(np.ones(99), RATE))
    recordings, options = given.pop()
    assert (recordings[-1].annotation, len(recordings), options.complete) == (set(), 13, False)
    assert "gone.wav: No such file" in cli(*command, "--unlabelled", "gone.wav").err


def test_unlabelled_audio_is_not_taken_for_background(clip_folder, recording_folder, caplog):
    model = earmark.train(clip_folder, "exemplar-nmf", unlabelled=recording_folder)
    alone = trained(clip_folder, "exemplar-nmf")
    np.testing.assert_array_equal(model.fitted.frames, alone.fitted.frames)
    assert "Left out 9 recording(s)" in caplog.text
