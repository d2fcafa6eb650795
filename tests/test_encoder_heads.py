"""Judging with an encoder, on synthetic sounds. The encoder is a mock, and needs no extra."""

import copy
import shutil
import tracemalloc
from functools import partial

import kept_models
import numpy as np
import pandas as pd
import pytest
import sounds
import tiny_encoders
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import CLASSES, RATE

import earmark
from earmark.detector import event_features, event_head_training, heads, texture
from earmark.detector.intake import whole_take
from earmark.detector.judged_stream import JudgedStream
from earmark.detector.memory import Memory
from earmark.detector.resolution import USUAL_FEATURES
from earmark.detector.settings import Settings
from earmark.detector.training_set import TrainingSet
from earmark.encoders.encoder import Encoder
from earmark.examples import Example
from earmark.labels.annotation import Annotation, Detection
from earmark.labels.data import read_all
from earmark.model import Options
from earmark.training import fit


def fine_spectrum(waveform):
    """It tells apart pitches that share a mel band, as the detector cannot."""
    power = np.abs(np.fft.rfft(waveform, 32_000))[5800:6200].reshape(20, -1) ** 2
    return power.mean(axis=1) ** 0.5


def whistle(hertz, rng):
    time = np.arange(int(rng.uniform(0.3, 0.4) * RATE)) / RATE
    return np.sin(2 * np.pi * hertz * time) * np.sin(np.pi * time / time[-1]) * rng.uniform(0.1, 1)


def whistles(rng, count):
    """Wanted whistles take turns with ones that are 16 Hz higher. The wanted ones' times."""
    samples, times = rng.normal(0, 0.01, (2 * count + 1) * RATE), []
    for second in range(2 * count):
        wave, start = whistle(3016 if second % 2 else 3000, rng), second + rng.uniform(0.3, 0.5)
        samples[int(start * RATE) :][: len(wave)] += 0.3 * wave
        times.append((start, start + len(wave) / RATE))
    return samples.astype(np.float32), times[::2]


def whistle_table(folder, seed, files=3):
    rng, rows = np.random.default_rng(seed), []
    for number in range(files):
        samples, times = whistles(rng, 4)
        path = sounds.write(folder / f"{seed}-{number}.wav", samples)
        rows += [(str(path), *span, "whistle") for span in times]
    return pd.DataFrame(rows, columns=["filename", "onset", "offset", "event_label"])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Its training audio is deleted, as a user's may be."""
    folder = tmp_path_factory.mktemp("whistles")
    with pytest.MonkeyPatch.context() as patch:
        quick = partial(Settings, round_steps=(30, 15, 20), most_effort=1)
        patch.setattr("earmark.detector.method.Settings", quick)
        encoder = tiny_encoders.mock(patch, folder, fine_spectrum)
        table = whistle_table(folder / "audio", 0)
        earmark.train(table, encoder=encoder, complete=True, output=folder / "model")
    shutil.rmtree(folder / "audio")
    return folder


@pytest.fixture
def model(trained, monkeypatch):
    tiny_encoders.mock(monkeypatch, trained, fine_spectrum)
    return earmark.load(trained / "model")


def mistakes(model, samples, times):
    onsets, wanted = model.detect((samples, RATE)).onset.to_numpy(), np.array(times)[:, :1]
    near = np.abs(onsets - wanted) < 0.2
    return (~near.any(axis=0)).sum() + (~near.any(axis=1)).sum()


def test_an_encoder_tells_apart_what_the_detector_confuses(model):
    test = whistles(np.random.default_rng(9), 10)
    assert mistakes(model, *test) <= 1
    model.fitted.event_head = None
    assert mistakes(model, *test) >= 5


def pushed(stream, samples, cuts):
    events = []
    for block in np.split(samples[:, None].copy(), sorted(cuts)):
        events += stream.push(block)
        block[:] = 0  # as a sound card's buffer is used again
    return sorted(events + stream.flush())


def test_chunking_changes_nothing(model):
    samples = whistles(np.random.default_rng(9), 3)[0]
    whole = pushed(model.fitted.stream(RATE, 10_000), samples, [])
    assert len(whole) >= 3

    @settings(derandomize=True, deadline=None, max_examples=8)
    @given(st.lists(st.integers(0, len(samples)), min_size=5, max_size=60))
    def check(cuts):
        events = pushed(model.fitted.stream(RATE, 1), samples, cuts)
        assert [one[:3] for one in events] == [one[:3] for one in whole]
        np.testing.assert_allclose([e.score for e in events], [e.score for e in whole], atol=1e-3)

    check()


class Scripted:
    """A detector's stream that gives each event when the audio reaches its second."""

    def __init__(self, script):
        self.script, self.seconds = script, 0

    def push(self, samples):
        before, self.seconds = self.seconds, self.seconds + len(samples) / RATE
        return [event for due, event in self.script if before < due <= self.seconds]

    def flush(self):
        return []


def test_only_doubtful_events_cost_time_and_memory_stays_flat(model):
    def event(onset, offset, score):
        return Detection(onset, offset, "whistle", score, 0, 1)

    lengths, fitted = [], model.fitted
    encoder = Encoder(RATE, 2 * RATE, lambda x: lengths.append(len(x)) or fine_spectrum(x))
    script = [(2, event(1, 2, 0.999)), (4, event(3, 4, 0.001)), (6, event(5, 6, 0.5))]
    script.append((900 + 82, event(10, 900, 0.5)))  # as late as the decoder can be
    embedder = heads.Embedder(encoder, fitted.features)
    stream = JudgedStream(
        lambda _: Scripted(script), fitted.event_head, embedder, ["whistle"], Settings(), RATE, 1
    )
    second, events = np.random.default_rng(0).standard_normal((RATE, 1), "f4"), []
    tracemalloc.start()
    for _ in range(1000):
        events += stream.push(second)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * second.nbytes
    assert lengths == [2 * RATE] * 2
    assert [one.score for one in events[:2]] == [0.999, 0.001] and len(events) == 4


def test_audio_at_a_far_lower_rate_is_not_judged(model):
    model.fitted.event_head.band[:] = 0, 7000
    assert isinstance(model.fitted.stream(11_025, 1), JudgedStream)
    assert not isinstance(model.fitted.stream(8000, 1), JudgedStream)


def test_an_update_keeps_the_vectors_of_audio_that_is_gone(model, tmp_path, short_training):
    before = model.fitted
    after = earmark.train(whistle_table(tmp_path, 1, files=1), update=model, complete=True).fitted
    assert after.encoder_revision == before.encoder_revision
    assert len(after.clip_head.places) == len(before.clip_head.places) + 4
    for name in ("clip_head", "event_head"):
        old, new = (
            {tuple(place): vector for place, vector in zip(one.places, one.vectors, strict=True)}
            for one in (getattr(before, name), getattr(after, name))
        )
        assert len(kept := old.keys() & new.keys()) >= 12
        assert all((old[place] == new[place]).all() for place in kept)


def test_another_encoder_is_refused_and_a_moved_one_is_taken(
    model, tmp_path, monkeypatch, short_training
):
    audio = whistles(np.random.default_rng(9), 1)[0], RATE
    expected, moved = model.detect(audio), shutil.copy(model.fitted.encoder, tmp_path / "new.onnx")
    model.fitted.encoder = str(other := tmp_path / "old.onnx")
    with pytest.raises(earmark.InputError, match="which is missing"):
        model.detect(audio)
    other.write_text("other weights")
    for use in (model.detect, model.classify):
        with pytest.raises(earmark.InputError, match="is not the encoder that the model was"):
            use(audio)
    table = whistle_table(tmp_path, 1, files=1)
    with pytest.raises(earmark.InputError, match="an update keeps the model's encoder"):
        earmark.train(table, update=model, encoder=str(shutil.copy(other, tmp_path / "a.onnx")))
    assert earmark.train(table, update=model, encoder=str(moved)).fitted.encoder == str(moved)
    monkeypatch.setenv("EARMARK_ENCODER", str(moved))
    pd.testing.assert_frame_equal(model.detect(audio), expected)


def test_opening_a_model_needs_no_encoder(model, tmp_path):
    fitted = model.fitted = copy.copy(model.fitted)
    fitted.encoder, fitted.encoder_revision = "some/name", "0" * 40
    model.save(tmp_path / "model")
    assert earmark.load(tmp_path / "model").classes == ["whistle"]


def whistle_clips(folder, seed):
    rng = np.random.default_rng(seed)
    for number in range(20):
        wave = whistle(3007 + 6 * (number % 2), rng)
        wave += rng.normal(0, 0.1, len(wave))
        sounds.write(folder / f"kind{number % 2}" / f"{number}.wav", 0.5 * wave)
    return folder


def noise(waveform):
    return np.random.default_rng(waveform.view("u4")[:99]).normal(size=30)


@pytest.mark.parametrize(("forward", "counts"), [(fine_spectrum, True), (noise, False)])
def test_held_out_clips_decide_whether_an_encoder_counts(tmp_path, monkeypatch, forward, counts):
    clips, test = read_all([whistle_clips(tmp_path / "a", 0)]), whistle_clips(tmp_path / "b", 1)
    encoder = tiny_encoders.mock(monkeypatch, tmp_path, forward)
    plain, helped = (
        fit(clips, "earmark", Options(encoder=name, detector=False)).classify(test)
        for name in (None, encoder)
    )
    if counts:
        right = ["kind0"] * 10 + ["kind1"] * 10
        assert (helped.event_label == right).sum() >= 19 > (plain.event_label == right).sum() + 2
    else:
        pd.testing.assert_frame_equal(helped, plain)


@pytest.mark.parametrize(("bands", "is_narrow"), [(slice(20, 24), True), (slice(5, 40), False)])
def test_the_encoder_hears_only_a_narrow_band_that_tells_a_class(bands, is_narrow):
    rng, starts = np.random.default_rng(0), np.arange(40) * 100
    frames = rng.uniform(1, 2, (4000, 48)).astype(np.float32)
    for number, start in enumerate(starts):
        frames[start : start + 20, 44:] *= 30  # in true and false candidates alike
        frames[start : start + 20, bands] *= 10 if number % 2 else 1
    memory = Memory.of([whole_take(Example(frames, Annotation()), 0)])
    data, events = TrainingSet(memory, ["a"], USUAL_FEATURES), np.c_[starts, starts + 20, [0] * 40]
    gaps = event_head_training._gaps_by_band(data, events, np.arange(40) % 2, rng)
    expected = USUAL_FEATURES.edges()[[18, 27]] if is_narrow else (0, USUAL_FEATURES.high)
    np.testing.assert_allclose(event_head_training._telling_band(gaps, USUAL_FEATURES), expected)


def test_the_discriminant_is_flat_for_outputs_that_tell_nothing():
    rng, rows, true = np.random.default_rng(0), np.arange(4000) % 2, np.arange(4000) < 2000
    outputs = rng.normal(0, 0.3, 4000) + 0.3 * true * (rows == 0)
    slopes, bounds = event_head_training._discriminant(outputs, rows, 1.0 * true, 1.0 * ~true, 3)
    assert slopes[0] > 3 > 0.2 > slopes[1] >= slopes[2] == 0
    assert 0 < bounds[0, 0] < 0.3 < bounds[0, 1]


def test_a_head_does_not_reject_what_is_unlike_all_that_it_learned():
    vectors, slopes, bounds = np.eye(3, 4, dtype=np.float16), np.array([9]), np.array([[0.6, 0.7]])
    head = heads.EventHead(
        np.zeros((3, 3)), vectors, np.eye(3, 1), slopes, bounds, np.zeros(2), np.r_[0.2, 0.6]
    )
    true, false, _, new = (head.rescored(0, 0.6, vector) for vector in np.eye(4, dtype="f4"))
    assert true > 0.9 and false < 0.2 and new == pytest.approx(0.6)


def test_a_head_predicts_by_the_equation():
    rng = np.random.default_rng(0)
    vectors, coefficients = rng.normal(size=(9, 5)).astype(np.float16), rng.normal(size=(9, 2))
    exact, vector = vectors.astype(float), rng.standard_normal(5, "f4")
    squared = np.square(exact - vector).sum(axis=1) / (2 * exact.var(axis=0).sum())
    predicted = heads.Head(np.zeros((9, 3)), vectors, coefficients).predict(vector)
    np.testing.assert_allclose(predicted, np.exp(-0.7 * squared) @ coefficients, atol=1e-4)


def test_an_older_model_keeps_its_frame_encoder_through_an_update(
    tmp_path, monkeypatch, short_training
):
    monkeypatch.setattr("earmark.detector.frame_encoder._encode", tiny_encoders.frame_spectra)
    clips = sounds.write_clips(tmp_path / "clips", 2)
    earmark.train(clips, update=kept_models.WITH_ENCODERS[0], output=tmp_path / "model")
    model = earmark.load(tmp_path / "model")
    columns = event_features.COLUMNS + 16 + sum(texture.PARTS) * model.fitted.classifier.textured
    assert model.fitted.classifier.references.shape[1] == columns
    assert model.classify(clips).event_label.tolist() == sorted(CLASSES * 2)
