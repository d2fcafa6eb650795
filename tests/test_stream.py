"""`Model.stream`, on the kept models and synthetic audio."""

import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kept_models import FILES, recording

import earmark
from earmark.audio.chunks import Chunks
from earmark.audio.reading import from_array, sample_blocks
from earmark.detector import network
from earmark.detector.decoding import Decoder, Durations
from earmark.detector.settings import Settings

RATE = 16_000
SAMPLES = recording(24, RATE)[0]
INTEGERS = (SAMPLES * 2**15).astype(np.int16)
load = cache(earmark.load)


@pytest.fixture(scope="module")
def model():
    return load(FILES[-1])


def streamed(model, chunks, rate=RATE, threshold=None):
    stream = model.stream(rate, threshold)
    tables = [table for table in [*map(stream.push, chunks), stream.flush()] if len(table)]
    return pd.concat(tables).sort_values(["onset", "offset", "event_label"], ignore_index=True)


def assert_same(found, expected):
    """Matrix products of other sizes round otherwise, which can tip a score's last digit."""
    assert len(expected) > 3
    pd.testing.assert_frame_equal(
        found.drop(columns="score"), expected.drop(columns="score"), check_exact=True
    )
    np.testing.assert_allclose(found.score, expected.score, rtol=0, atol=0.0011)
    assert (found.score != expected.score).sum() <= 1


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    cuts=st.lists(st.integers(0, len(SAMPLES)), max_size=60),
    singles=st.integers(0, len(SAMPLES)),
    threshold=st.sampled_from([None, 0, 0.9, {"beep": 0.99, "knock": 0.1}]),
)
def test_any_chunks_give_the_events_of_detect(model, cuts, singles, threshold):
    chunks = np.split(SAMPLES, sorted([*cuts, *cuts[:3], *range(singles, singles + 200)]))
    assert_same(streamed(model, chunks, RATE, threshold), model.detect((SAMPLES, RATE), threshold))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(0, 1500), max_size=80))
def test_the_decoder_of_short_and_long_classes_takes_any_blocks(seed, cuts):
    rng, usual = np.random.default_rng(seed), np.array([5, 60, 900])
    logits = rng.normal(-3, 4, (60, 2, 3)).repeat(25, axis=0) + rng.normal(0, 1, (1500, 2, 3))

    def decoded(blocks):
        decoder = Decoder(Durations(usual, 0 * usual, usual > 500), Settings(longest_candidate=200))
        found = [one for block in blocks for one in decoder.push(block)]
        return sorted(one[:3] for one in found + decoder.push(logits[:0], last=True))

    assert decoded(np.split(logits, sorted(cuts))) == decoded([logits]) != []


def test_a_score_that_equals_the_threshold_is_kept(model):
    for score in model.detect((SAMPLES, RATE), 0).score.nlargest(6).iloc[[2, 5]]:
        assert streamed(model, np.array_split(SAMPLES, 9), RATE, score).score.min() == score


@pytest.mark.parametrize("file", FILES[:2], ids=["format 1", "lrm-nmd"])
def test_the_other_methods_stream_a_block_and_a_half_late(file, monkeypatch):
    monkeypatch.setattr("earmark.framewise.blocks.BLOCK_FRAMES", 800)
    monkeypatch.setattr("earmark.framewise.blocks.MARGIN_FRAMES", 100)
    model = load(file)
    chunks, stream = np.array_split(SAMPLES, 48), model.stream(RATE, 0.4)
    assert streamed(model, chunks, RATE, 0.4).equals(model.detect((SAMPLES, RATE), 0.4))
    delays = [n / 2 - end for n, one in enumerate(chunks, 1) for end in stream.push(one).offset]
    assert 4 <= min(delays) <= max(delays) <= 12.6


def test_an_event_is_given_within_three_seconds_of_its_end(model):
    stream, chunks = model.stream(RATE), np.array_split(SAMPLES, 1200)
    delays = [n / 50 - end for n, one in enumerate(chunks, 1) for end in stream.push(one).offset]
    assert len(delays) > 3 and max(delays) < 3
    assert (stream.flush().offset > 21).all()


def test_an_event_ends_with_the_audio_at_the_latest(model):
    last = model.detect((SAMPLES, RATE)).iloc[-1]
    cut = SAMPLES[: round((last.offset - 0.05) * RATE) - 30]
    found = streamed(model, np.array_split(cut, 7))
    assert_same(found, model.detect((cut, RATE)))
    assert found.offset.max() == pytest.approx(len(cut) / RATE, abs=1e-6)


def test_stereo_integers_in_a_buffer_that_is_used_again(model):
    stereo, buffer = np.stack([INTEGERS, INTEGERS // 3], axis=1), np.zeros((1000, 2), np.int16)

    def filled(chunk):
        buffer[:] = chunk
        return buffer

    assert_same(streamed(model, map(filled, np.split(stereo, 384))), model.detect((stereo, RATE)))


SHORT = INTEGERS[:3000].astype(np.int64) * 50
FORMS = [SHORT / 2**15, SHORT, SHORT.astype(np.int16), (SHORT << 16).astype(np.int32)]
FORMS += [(SHORT + 2**15).astype(np.uint32), np.pad(SHORT, (1500, 0)), SHORT.astype(np.float16)]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    samples=st.sampled_from(FORMS),
    layout=st.sampled_from([(0, 0), (1, 0), (2, 0), (6, 0), (1, 1), (2, 1)]),
    sizes=st.lists(st.sampled_from([0, 1, 2, 9, 100, 2000]), min_size=1, max_size=4),
)
def test_the_scale_and_the_axes_do_not_depend_on_the_chunks(samples, layout, sizes):
    channels, axis = layout
    if channels:
        samples = np.stack([np.roll(samples, shift) for shift in range(channels)], 1 - axis)
    if axis and max(sizes) < 9 and len(set(sizes) - {0}) == 1:
        sizes = [9, *sizes]  # or they would be taken for channels
    cuts = np.cumsum(sizes * 600)
    chunks = Chunks(1000)
    parts = np.split(samples, cuts[cuts < samples.shape[axis]], axis)
    blocks = [block for part in parts for block in chunks.push(part)] + chunks.flush()
    [whole] = sample_blocks(from_array(samples, RATE))
    np.testing.assert_array_equal(np.concatenate(blocks), whole)


def test_single_numbers_and_lists():
    chunks = Chunks(10)
    assert not any(map(chunks.push, [[], 0.5, np.float64(0.25), [-1.0, 0.0]]))
    assert np.concatenate(chunks.push(np.int16(2**14)) + chunks.flush()).T.tolist() == [
        [0.5, 0.25, -1, 0, 0.5]
    ]


def test_bad_input_is_refused_and_the_stream_goes_on(model):
    for rate in (0, 44_100.5, "fast", float("nan")):
        with pytest.raises(earmark.InputError, match="the rate must"):
            model.stream(rate)
    with pytest.raises(earmark.InputError, match="no such class"):
        model.stream(RATE, {"dog": 0.5})
    stream = model.stream(RATE)
    none = stream.push(SAMPLES[:100])
    assert none.empty and none.dtypes.equals(model.detect((SAMPLES, RATE)).dtypes)
    for bad in ([np.nan], b"bytes", np.zeros((2, 2, 2)), np.zeros((500, 2))):
        with pytest.raises(earmark.InputError):
            stream.push(bad)
    found = pd.concat([stream.push(SAMPLES[100:]), stream.flush()], ignore_index=True)
    assert_same(found, model.detect((SAMPLES, RATE)))
    assert stream.flush().empty and model.stream(RATE).flush().empty
    with pytest.raises(earmark.InputError, match="has been flushed"):
        stream.push(SAMPLES)


def test_an_endless_sound_is_one_event_in_flat_memory_with_no_drift(model, monkeypatch):
    def always_a_beep(members, frames):
        logits = np.full((len(frames), 2, 2), -9, np.float32)
        logits[:, network.ACTIVITY, 0] = np.where(frames.any(axis=1), 9, -9)
        return logits, np.zeros_like(frames)

    monkeypatch.setattr(network, "predict", always_a_beep)
    rate = 11_025  # a hop is no whole number of samples
    stream, tone, peaks = model.stream(rate, 0), np.sin(np.arange(10 * rate)), []
    tracemalloc.start()
    for seconds in (200, 1000):
        assert all(stream.push(tone).empty for _ in range(seconds // 10))
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    [(onset, offset)] = stream.push(0 * tone)[["onset", "offset"]].to_numpy()
    assert (onset, offset) == pytest.approx((0, 1200), abs=0.03)
    assert peaks[1] < 1.2 * peaks[0]


def test_a_model_shows_what_it_is(model):
    assert repr(model) == "<Model of method earmark, 50 to 7,360 Hz, 2 classes: 'beep', 'knock'>"


@pytest.mark.parametrize(
    ("chunk", "advice"),
    [(INTEGERS.tobytes(), "frombuffer"), ((SAMPLES, RATE), "without their")],
    ids=["bytes", "pair"],
)
def test_a_chunk_that_is_no_array_is_explained(model, chunk, advice):
    with pytest.raises(earmark.InputError, match=advice):
        model.stream(RATE).push(chunk)
