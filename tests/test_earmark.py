"""The default method from files to events, on synthetic sounds."""

import shutil

import numpy as np
import pytest
import sounds
from scipy.signal import lfilter

import earmark
from earmark.detector.method import Earmark
from earmark.labels.annotation import Annotation, Event, Recording


@pytest.fixture(scope="module")
def model(recording_folder):
    return earmark.train(recording_folder / "weak.csv")


def test_weak_labels_give_times_overlaps_and_no_false_alarms(model):
    rng = np.random.default_rng(7)
    samples = 0.004 * lfilter([1], [1, -0.9], rng.normal(size=40 * sounds.RATE))
    assert model.detect((samples, sounds.RATE)).empty
    planted = [(2.0, "knock"), (5.0, "beep"), (8.0, "chirp"), (12.0, "beep"), (12.2, "knock")]
    for onset, label in planted:
        wave = sounds.sound(label, rng)
        samples[int(onset * sounds.RATE) :][: len(wave)] += wave
    found = model.detect((samples, sounds.RATE))
    assert list(found.event_label) == [label for _, label in planted]
    np.testing.assert_allclose(found.onset, [onset for onset, _ in planted], atol=0.1)
    quiet = model.detect((samples / 1000, sounds.RATE))
    np.testing.assert_allclose(quiet.onset, found.onset, atol=0.011)
    assert min(model.estimate.values()) > 0.8


def test_one_weak_recording_a_class_is_enough(tmp_path, short_rehearsal):
    rng, rows = np.random.default_rng(8), ["filename,event_labels"]
    for label in sounds.CLASSES:
        sounds.write(tmp_path / f"{label}.wav", sounds.scene([label] * 3, rng)[0])
        rows.append(f"{label}.wav,{label}")
    (tmp_path / "weak.csv").write_text("\n".join(rows))
    clips = [(sounds.sound(label, rng), sounds.RATE) for label in sounds.CLASSES]
    assert tuple(earmark.train(tmp_path / "weak.csv").classify(clips).event_label) == sounds.CLASSES


def test_new_labels_for_old_audio_replace_the_old(tmp_path, short_rehearsal):
    right = sounds.write_clips(tmp_path / "right", each=2)
    wrong = shutil.copytree(right, tmp_path / "wrong")
    (wrong / "beep").rename(wrong / "bleep")
    shutil.copytree(right / "beep", tmp_path / "correction" / "beep")
    model = earmark.train(tmp_path / "correction", update=earmark.train(wrong))
    assert model.classes == list(sounds.CLASSES)
    assert list(model.classify(right / "beep").event_label) == ["beep", "beep"]


@pytest.mark.parametrize(("seconds", "hop"), [(0.03, 0.0025), (0.5, 0.01)])
def test_short_events_get_short_frames(seconds, hop, tmp_path):
    path = sounds.write(tmp_path / "take.wav", np.zeros(sounds.RATE))
    known = Annotation.of_events([Event(0, seconds, "call")])
    assert Earmark.choose_features([Recording(path, known)]).hop == hop


def test_threads_do_not_change_the_model(recording_folder, monkeypatch, short_rehearsal):
    models = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        models.append(earmark.train(recording_folder / "weak.csv").fitted)
    np.testing.assert_array_equal(models[0].memory_labels, models[1].memory_labels)
    np.testing.assert_allclose(models[0].weights, models[1].weights, atol=1e-3)
