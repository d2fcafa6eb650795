"""The parts of `listen` that a short run cannot try: hours of a clock, and every cut of a pipe."""

import io
import os
import struct
from datetime import UTC, datetime
from itertools import cycle, islice
from unittest.mock import patch

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import wav_bytes

from earmark.errors import InputError
from earmark.listening import pieces
from earmark.listening.clips import Clips
from earmark.listening.clock import Clock
from earmark.listening.microphone import Losses
from earmark.listening.pipes import pipe_source

NOON = 1_800_000_000.0


def clock_after(arrivals, burst=5):
    """From the seconds of audio that have come, and the seconds after noon at which they came."""
    clock = Clock(NOON + arrivals[0][1], burst)
    for seconds, now in arrivals:
        clock.note(seconds, NOON + now, now - arrivals[0][1])
    return clock


@pytest.mark.parametrize("error", [-300e-6, 0, 300e-6])
def test_a_day_on_a_card_whose_clock_is_off_does_not_drift(error):
    seconds = np.r_[1:86_000:2.0, 86_000:86_400:0.1]
    late = np.random.default_rng(0).exponential(0.05, len(seconds))
    clock = clock_after(np.c_[seconds, seconds * (1 + error) + late].tolist())
    assert clock.start(86_398) + 86_398 == pytest.approx(NOON + 86_398 * (1 + error), abs=0.02)


def test_times_are_right_on_both_sides_of_audio_that_was_lost_unnoticed():
    clock = clock_after([(seconds, seconds + 7 * (seconds > 20)) for seconds in range(1, 24)])
    assert (clock.start(19), clock.start(21)) == (NOON, NOON + 7)


def test_a_burst_lies_in_the_past_but_a_recording_starts_now():
    burst = [(seconds, 0) for seconds in range(1, 21)]
    assert clock_after(burst, burst=60).start(10) == NOON - 20
    assert clock_after(burst).start(10) == NOON
    assert clock_after([*burst, (21, 1), (22, 2), (23, 3)]).start(21) == NOON - 20
    assert clock_after([(100, 0), (101, 1), (105, 5)]).start(101) == NOON


def test_lost_audio_is_told_from_audio_that_was_held_up():
    losses, ends = Losses(), np.arange(1, 600) / 10
    arrivals = np.where((ends > 10) & (ends < 18), 18, ends) + 2 * (ends > 40)
    assert [lost for now in arrivals if (lost := losses.after(0.1, now))] == [pytest.approx(2)]


def test_the_pauses_between_attempts_grow_to_a_limit(monkeypatch):
    pauses, works = [], iter([True])
    monkeypatch.setattr(pieces.time, "sleep", pauses.append)

    def connect():
        if next(works, False):
            yield pieces.Piece(np.zeros((1, 1)), 8000)
        raise InputError("is down")

    list(islice(pieces.reconnecting(connect), 10))
    assert pauses == [0.5, 1, 2, 4, 8, 16, 30, 30]


def read_in(parts):
    """The pieces of a pipe whose reads give these `parts`."""
    with patch.object(os, "read", lambda *_: next(parts, b"")):
        yield from pipe_source(os.devnull, None).read()


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.integers(1, 300), min_size=1, max_size=5),
    stated=st.sampled_from([None, 0, 7, 40, 0x7FFF_F000, 0x8000_0000, 0xFFFF_FFFF]),
    channels=st.integers(1, 3),
    subtype=st.sampled_from(["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW"]),
    tagged=st.booleans(),
)
def test_joined_wavs_of_any_stated_length_cut_anywhere(sizes, stated, channels, subtype, tagged):
    noise = np.random.default_rng(0).uniform(-1, 1, (101, channels))
    soundfile.write(buffer := io.BytesIO(), noise, 8000, subtype, format="WAV")
    wav = buffer.getvalue()
    expected = soundfile.read(io.BytesIO(wav), dtype="float32", always_2d=True)[0]
    if stated is None:
        wav += b"LIST\5\0\0\0INFO!\0" * tagged
    else:
        at = wav.index(b"data") + 4
        size = struct.unpack_from("<I", wav, at)[0]
        wav = wav[:at] + struct.pack("<I", stated) + wav[at + 4 :][:size]
    data = io.BytesIO(2 * wav)
    found = np.concatenate([piece.samples for piece in read_in(map(data.read, cycle(sizes)))])
    np.testing.assert_array_equal(found, np.tile(expected, (2, 1)))


def test_a_wav_goes_on_past_four_gigabytes(monkeypatch):
    monkeypatch.setattr(
        "earmark.listening.pipes.decode_pcm", lambda data, _: np.frombuffer(data, np.int16)
    )
    header, block = wav_bytes([], 8000)[:40] + b"\xfe\xff\xff\xff", bytes(1 << 18)
    parts = iter([header, *[block] * 16_400])
    assert sum(len(piece.samples) for piece in read_in(parts)) == 16_400 << 17


def test_clips_keep_minutes_of_audio_at_most_and_the_end_of_a_long_event(tmp_path):
    clips = Clips(tmp_path, 100, 0.01)
    for second in range(1000):
        clips.add(np.full((100, 1), second, np.float32))
    assert len(clips._blocks) < 125
    clip = soundfile.read(clips.write(5, 910, "fan", datetime.now(UTC)))[0]
    assert (len(clip), clip[0], clip[-1]) == (3100, 879, 910)
