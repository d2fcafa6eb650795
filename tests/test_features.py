import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.audio import features, stream
from earmark.audio.features import MelSettings, spectrogram
from earmark.audio.mixing import add_noise, rms


@settings(max_examples=25, deadline=None, derandomize=True)
@given(rate=st.integers(2000, 384_000), bands=st.integers(8, 64))
def test_any_rate_fills_every_band(rate, bands):
    mel = MelSettings(bands=bands).for_rate(rate)
    noise = np.random.default_rng(0).standard_normal(rate // 5, np.float32)
    frames = spectrogram((noise, rate), mel)
    assert frames.shape == (20, bands) and frames.min() > 0
    window, size, _ = features._analysis(mel, rate)
    assert size >= len(window)


def test_the_filters_are_librosas_htk_ones():
    mel = MelSettings()
    _, size, ours = features._analysis(mel, 44_100)
    theirs = librosa.filters.mel(
        sr=44_100, n_fft=size, n_mels=mel.bands, fmin=mel.low, fmax=mel.high, htk=True
    ).T
    np.testing.assert_allclose(ours, (theirs / theirs.sum(axis=0))[: len(ours)], atol=1e-5)


def test_batches_change_nothing_and_nor_does_the_number_of_threads(monkeypatch):
    audio = np.random.default_rng(0).standard_normal((40_000, 2), np.float32), 16_000
    mel = MelSettings().for_rate(16_000)
    whole = spectrogram(audio, mel)
    for batch in 1, 5000:
        monkeypatch.setattr(features, "_BATCH_SAMPLES", batch)
        results = []
        for threads in "1", "3":
            monkeypatch.setenv("OMP_NUM_THREADS", threads)
            results.append(spectrogram(audio, mel))
        np.testing.assert_array_equal(*results)
        np.testing.assert_allclose(results[0], whole, rtol=1e-5)


def test_blocks_leave_no_seams(monkeypatch):
    audio = np.random.default_rng(1).standard_normal((30_000, 2), np.float32), 22_050
    whole = spectrogram(audio, MelSettings().for_rate(22_050))
    monkeypatch.setattr(stream, "BLOCK_SAMPLES", 1000)
    np.testing.assert_allclose(spectrogram(audio, MelSettings().for_rate(22_050)), whole, rtol=1e-5)


@pytest.mark.parametrize("samples", [np.zeros(3000), np.ones(1), np.ones(100)])
def test_silence_and_clips_shorter_than_a_window_are_finite(samples):
    frames = features.unit_norm(spectrogram((samples, 48_000), MelSettings()))
    assert len(frames) and np.isfinite(frames).all()


@given(snr=st.floats(-20, 40))
@settings(deadline=None, derandomize=True)
def test_a_mix_has_the_snr_asked_for(snr):
    clip, noise = np.random.default_rng(2).normal(0, [[0.1], [3]], (2, 500))
    added = add_noise(clip, noise, snr) - clip
    assert 20 * np.log10(rms(clip) / rms(added)) == pytest.approx(snr, abs=1e-3)
