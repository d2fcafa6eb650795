"""A stretch that is read by seeking holds the samples that reading in order gives."""

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import write
from test_compressed import COVER, FORMATS, RATE, encode, take

from earmark.audio import compressed
from earmark.audio.reading import Salvaged, read_stretch, sample_blocks
from earmark.errors import InputError

WRITTEN = {
    "a.wav": {"subtype": "PCM_24"},
    "ulaw.au": {"subtype": "ULAW"},
    "adpcm.wav": {"subtype": "IMA_ADPCM"},
    "gsm.wav": {"subtype": "GSM610"},
    "deep.flac": {"subtype": "PCM_24"},
    "a.mp3": {},
    "a.ogg": {},
}
ALTERED = ["joined.mp3", "joined.ogg", "joined.flac", "damaged.flac", "damaged.ogg", "cut.mp3"]


def make(folder, name):
    path = folder / name
    if name == "array":
        return (take() * 2**23).astype(np.int32), RATE
    if name in FORMATS:
        return encode(path, *FORMATS[name])
    samples = take(seconds=9)
    samples = samples if name == "gsm.wav" else np.stack([samples, samples[::-1]], axis=1)
    data = write(path, samples, **WRITTEN.get(name, {})).read_bytes()
    middle = len(data) // 2
    altered = {
        "joined": data + (COVER if name.endswith("mp3") else b"") + data,
        "damaged": data[:middle] + bytes(300) + data[middle + 300 :],
        "cut": data[:middle],
    }
    path.write_bytes(altered.get(path.stem, data))
    return path


@pytest.mark.parametrize("name", ["array", *WRITTEN, *FORMATS, *ALTERED])
def test_a_stretch_is_a_slice_of_the_whole(tmp_path, name):
    audio = make(tmp_path, name)
    whole = np.concatenate(list(sample_blocks(audio if name == "array" else Salvaged(audio))))
    # These decoders fill some bands with noise of their own. A shift by one sample errs by 0.17.
    tolerance = 0.06 if FORMATS.get(name, [""])[0] in ("aac", "libopus") else 0

    @settings(max_examples=25, deadline=None, derandomize=True)
    @given(st.integers(-1, 41), st.integers(0, 999), st.integers(0, 2 * RATE))
    def check(fortieths, more, length):
        start = len(whole) * fortieths // 40 + more
        expected = whole[max(0, start) : max(0, start + length)]
        stretch = read_stretch(audio, start, start + length)
        assert stretch.shape == expected.shape and stretch.dtype == np.float32
        np.testing.assert_allclose(stretch, expected, rtol=0, atol=tolerance)

    check()


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "deep.flac", *FORMATS])
def test_the_start_is_not_decoded_for_a_stretch_at_the_end(tmp_path, name, monkeypatch):
    path = make(tmp_path, name)
    length, decoded, seconds = sum(map(len, sample_blocks(path))), compressed.decode_frames, []

    def counted(*arguments):
        for frame in decoded(*arguments):
            seconds.append(frame.samples / frame.rate)
            yield frame

    monkeypatch.setattr(compressed, "decode_frames", counted)
    assert len(read_stretch(path, length - 100, length)) == 100
    assert sum(seconds) < 3.5


def test_a_seek_that_misses_still_gives_the_stretch(tmp_path, monkeypatch):
    path = make(tmp_path, "a.mp3")
    expected = read_stretch(path, 5 * RATE, 6 * RATE)
    monkeypatch.setattr(compressed, "_frames_from", lambda *_: iter(list[av.AudioFrame]()))
    np.testing.assert_array_equal(read_stretch(path, 5 * RATE, 6 * RATE), expected)


def test_a_stretch_with_samples_that_are_no_numbers_is_refused(tmp_path):
    path = write(tmp_path / "a.wav", np.array([0, 0, np.nan]), subtype="FLOAT")
    assert len(read_stretch(path, 0, 2)) == 2
    with pytest.raises(InputError, match=r"a\.wav: holds samples that are NaN"):
        read_stretch(path, 0, 3)
