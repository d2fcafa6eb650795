from dataclasses import replace

import numpy as np
import pytest
import soxr
from sounds import CLASSES, RATE, scene, sound

from earmark.audio.features import spectrogram
from earmark.errors import InputError
from earmark.examples import Example
from earmark.framewise.blocks import BLOCK_FRAMES
from earmark.labels.annotation import Annotation, Event
from earmark.model import Options
from earmark.nmf.exemplar_atoms import (
    LAGS,
    MOST_ATOMS,
    OWN_ATOMS,
    cut_atoms,
    filled_bands,
    quiet_windows,
)
from earmark.nmf.exemplar_nmf import ExemplarNmf

FEATURES = ExemplarNmf.default_features.for_rate(RATE)


def analyse(samples, rate=RATE):
    return spectrogram((np.asarray(samples, np.float32), rate), FEATURES)


def fit_to(examples, features):
    return ExemplarNmf.fit_spectrograms(examples, features, Options())


def fit(each=3, labels=CLASSES):
    rng = np.random.default_rng(0)
    clips = [
        Example(analyse(sound(c, rng)), Annotation.of_labels([c], "clip")) for c in labels * each
    ]
    return fit_to(clips, FEATURES)


@pytest.fixture(scope="module")
def model():
    return fit()


@pytest.fixture(scope="module")
def planted():
    return scene(CLASSES * 2, np.random.default_rng(1))


def detect(model, samples, rate=RATE, threshold=0.5):
    return [found[:3] for found in model.detect_in([analyse(samples, rate)], threshold)]


def assert_same(found, true, within=0.06):
    assert [event[2] for event in found] == [event[2] for event in true]
    assert np.abs(np.subtract([e[:2] for e in found], [e[:2] for e in true])).max() <= within


@pytest.mark.parametrize(
    ("settings", "within"),
    [
        ({}, 0.06),
        ({"window_step": 1}, 0.06),
        ({"convolutive": True}, 0.1),
        ({"published": True, "sparsity": 0.3, "background_sparsity": 0.3}, 0.2),
    ],
)
def test_planted_events_are_found_at_their_times(model, planted, settings, within):
    assert_same(detect(replace(model, **settings), planted[0]), planted[1], within)


def test_one_example_of_one_class_is_enough():
    samples, events = scene(["knock"] * 3, np.random.default_rng(2))
    assert_same(detect(fit(1, ("knock",)), samples), events)


@pytest.mark.parametrize("points", [False, True])
def test_learns_from_timed_events(planted, points):
    samples, events = scene(CLASSES * 3, np.random.default_rng(3))
    known = tuple(
        Event(a + 0.1, a + 0.1, label) if points else Event(a, b, label) for a, b, label in events
    )
    model = fit_to([Example(analyse(samples), Annotation.of_events(known))], FEATURES)
    assert_same(detect(model, planted[0]), planted[1])


@pytest.mark.parametrize("settings", [{}, {"published": True, "offset": 0}, {"convolutive": True}])
@pytest.mark.parametrize("length", [1, 500, 3 * RATE])
def test_digital_silence_gives_no_events_and_no_nan(model, settings, length):
    model = replace(model, **settings)
    assert not model.scores(analyse(np.zeros(length))).any()
    assert detect(model, np.zeros(length), threshold=0) == []
    assert model.classify_spectrogram(analyse(np.zeros(length)))[1] == 0


def test_tones_are_found_in_noise_that_outweighs_them_over_all_bands(model, planted):
    noise = np.random.default_rng(4).normal(0, 0.03, len(planted[0]))
    assert_same(detect(model, planted[0] + noise), planted[1])


def test_noise_alone_gives_no_events(model):
    assert detect(model, np.random.default_rng(4).normal(0, 0.1, 5 * RATE)) == []


@pytest.mark.parametrize("gain", [1e-6, 0.3, 3e4])
def test_gain_does_not_change_the_events(model, planted, gain):
    assert detect(model, gain * planted[0]) == detect(model, planted[0])


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_rate_does_not_change_the_events(model, planted, rate):
    assert_same(detect(model, soxr.resample(planted[0], RATE, rate), rate), planted[1])


def test_upsampled_audio_is_heard_in_the_bands_that_it_fills(model, planted):
    hiss = np.random.default_rng(4).normal(0, 0.1, RATE)
    narrow = soxr.resample(soxr.resample(hiss, RATE, 8000), 8000, RATE)
    assert filled_bands(analyse(narrow), FEATURES) == FEATURES.bands_at(8000)
    faint = np.concatenate([narrow * np.hanning(RATE), hiss / 50])
    for samples in (hiss, faint, planted[0]):
        assert filled_bands(analyse(samples), FEATURES) == FEATURES.bands


def test_events_at_the_very_ends_and_in_digital_silence_are_not_background(model):
    beep = sound("beep", np.random.default_rng(5))
    samples = np.concatenate([beep, np.zeros(2 * RATE), beep / 20, np.zeros(2 * RATE), beep])
    length = len(beep) / RATE
    true = [(i * (length + 2), i * (length + 2) + length, "beep") for i in range(3)]
    noise = np.random.default_rng(6).normal(0, 2e-4, len(samples))
    assert_same(detect(model, samples), true)
    assert_same(detect(model, samples + noise), true)
    assert_same(detect(model, beep), true[:1])
    assert_same(detect(model, np.pad(samples + noise, (0, 9 * RATE))), true)


def test_a_bang_hides_the_rest_only_as_published(model, planted):
    samples = np.concatenate([planted[0], planted[0][-RATE:], planted[0][-RATE:]])
    samples[-RATE // 2 :][:800] += np.random.default_rng(7).normal(0, 300, 800)
    assert_same(detect(model, samples)[: len(planted[1])], planted[1])
    assert len(detect(replace(model, published=True), samples)) <= 1


def test_an_event_across_a_block_border_is_found_once(model):
    rng = np.random.default_rng(8)
    border, chirp = BLOCK_FRAMES * FEATURES.hop, sound("chirp", rng)
    samples = rng.normal(0, 0.002, round(1.6 * border * RATE))
    samples[round((border - 0.2) * RATE) :][: len(chirp)] += chirp
    assert_same(detect(model, samples), [(border - 0.2, border - 0.2 + len(chirp) / RATE, "chirp")])


def test_a_higher_threshold_finds_less(model, planted):
    noisy = planted[0] + np.random.default_rng(9).normal(0, 0.05, len(planted[0]))
    scores = model.scores(analyse(noisy))
    frames = [model.decode(scores, threshold).sum() for threshold in (0.02, 0.5, 0.9, 1)]
    assert frames[0] > frames[1] > frames[2] >= frames[3] == 0


@pytest.mark.parametrize("label", CLASSES)
def test_classifies_clips_however_short_or_padded(model, label):
    clip = sound(label, np.random.default_rng(10))
    for samples in (clip, clip[:1500], np.pad(clip / 100, (3 * RATE, 777))):
        assert model.classify_spectrogram(analyse(samples))[0] == label


@pytest.mark.parametrize("each", [1, 300])
def test_calls_of_ten_milliseconds_at_250_khz(each):
    rng, rate = np.random.default_rng(12), 250_000
    features, hertz = ExemplarNmf.default_features.for_rate(rate), {"a": 3e4, "b": 5e4, "c": 8e4}

    def call(label):
        time = np.arange(int(rate * rng.uniform(0.008, 0.012))) / rate
        return np.hanning(len(time)) * np.sin(2 * np.pi * (hertz[label] - 4e5 * time) * time)

    clips = [
        Example(spectrogram((call(c), rate), features), Annotation.of_labels([c], "clip"))
        for c in hertz
    ]
    model, samples = fit_to(clips * each, features), rng.normal(0, 0.01, 4 * rate)
    true = [(0.5 + 0.113 * i, 0.51 + 0.113 * i, label) for i, label in enumerate("abcbbbaac")]
    for onset, _, label in true:
        wave = call(label)
        samples[round(onset * rate) :][: len(wave)] += wave
    assert_same(model.detect_in([spectrogram((samples, rate), features)]), true, 0.03)


def test_atoms_are_warped_and_padded():
    ramp = np.arange(1.0, 17)[:, None]
    atoms, owners = cut_atoms([ramp, np.ones((500, 1))], step=4, shifted=False)
    assert np.bincount(owners).tolist() == [1 + 1 + 1 + 2, 121]  # 5 s and more are not warped
    for atom, length in zip(atoms, (16, 12, 20, 24), strict=False):
        assert atom[:, 0] == pytest.approx(np.append(np.linspace(1, 16, length), [0] * 8)[:LAGS])


def test_a_large_training_set_gives_a_normalised_dictionary_of_the_papers_size():
    rng = np.random.default_rng(11)
    features, tilt = replace(FEATURES, bands=4), np.float32([1, 0.5, 0.2, 0.1])
    examples = [
        Example(
            rng.random((frames, 4), np.float32) * tilt + tilt, Annotation.of_labels([label], "clip")
        )
        for label, frames, count in (("many", 150, 2000), ("long", 200_000, 1), ("rare", 30, 1))
        for _ in range(count)
    ]
    model = fit_to(examples, features)
    dictionary, rows, *_ = model.exemplars(4)
    assert 0.8 * MOST_ATOMS < len(rows) <= MOST_ATOMS
    assert set(rows) >= {0, 1, 2}
    assert len(model.frames) < 60_000
    assert np.linalg.norm(dictionary.atoms, axis=1) == pytest.approx(1, abs=1e-5)
    by_row = np.linalg.norm(dictionary.atoms, axis=0)
    assert by_row == pytest.approx(by_row.mean(), rel=0.01)


def test_the_step_and_both_sparsity_weights_are_settings(planted):
    frames = analyse(planted[0])
    model = replace(fit().with_step(7), sparsity=1, background_sparsity=2, published=True)
    exemplars = model.exemplars(FEATURES.bands)
    dictionary, rows, *_ = exemplars.with_background(frames, model.background_windows(frames))
    assert len(rows) < len(fit().exemplars(FEATURES.bands).rows) / 3
    assert np.array_equal(dictionary.penalties, 1 + (rows == len(CLASSES)))
    assert np.all(rows[-OWN_ATOMS:] == len(CLASSES))
    starts = quiet_windows(frames)
    assert 0.9 * OWN_ATOMS <= len(starts) <= OWN_ATOMS
    assert not any(a - 0.15 < start / 100 < b - 0.05 for start in starts for a, b, _ in planted[1])


def test_silent_training_audio_is_refused():
    with pytest.raises(InputError, match="silent"):
        fit_to([Example(analyse(np.zeros(RATE)), Annotation.of_labels(["a"], "clip"))], FEATURES)
