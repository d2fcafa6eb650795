"""Compressed files as phones, taggers and `cat` leave them."""

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import write

from earmark.audio.finding import find_audio
from earmark.audio.reading import Salvaged, measure, read_mono
from earmark.errors import InputError

RATE = 16_000
COVER = b"ID3\3\0\0\0\2\0\0" + np.random.default_rng(0).bytes(1 << 15)
FORMATS = {
    "a.m4a": ("aac", {"movflags": "faststart"}),
    "alac.m4a": ("alac", {"movflags": "faststart"}),
    "a.mp4": ("aac", {"movflags": "faststart"}),
    "a.mkv": ("flac", {}),
    "a.webm": ("libopus", {}),
    "a.opus": ("libopus", {}),
    "a.aac": ("aac", {}),
    "a.flac": ("flac", {}),
}


def take(rate=RATE, seconds=4):
    """Faint noise, with a loud tone in the middle of each second."""
    time = np.arange(seconds * rate) / rate
    tone = 0.5 * np.sin(2 * np.pi * 900 * time) * (abs(time % 1 - 0.5) < 0.1)
    return (tone + np.random.default_rng(0).normal(0, 0.01, len(time))).astype(np.float32)


def encode(path, codec, options, sound=True):
    with av.open(str(path), "w", options=options) as file:
        streams = {}
        if path.suffix in (".mp4", ".mkv"):
            picture = file.add_stream("mpeg4", 2)
            picture.codec_context.width = picture.codec_context.height = 16
            black = np.zeros((16, 16, 3), np.uint8)
            streams[picture] = [av.VideoFrame.from_ndarray(black) for _ in range(12)]  # 6 s
        if sound:
            frame = av.AudioFrame.from_ndarray(take()[None], "flt", "mono")
            frame.rate, frame.pts = RATE, 0
            streams[file.add_stream(codec, RATE, layout="mono")] = [frame]
        for stream, frames in streams.items():
            for frame in [*frames, None]:
                file.mux(stream.encode(frame))
    return path


def tones(path):
    """When each tone starts, and the file's fault."""
    samples, rate = read_mono(audio := Salvaged(path))
    assert abs(measure(path)[0] - len(samples)) <= 2  # resampling rounds
    loud = np.flatnonzero(abs(samples) > 0.25) / rate
    return loud[np.diff(loud, prepend=-1) > 0.3], audio.fault


def assert_whole(path, seconds, within=0.01):
    starts, fault = tones(path)
    assert fault is None
    np.testing.assert_allclose(starts, np.arange(seconds) + 0.4, atol=within)


@pytest.mark.parametrize("name", FORMATS)
def test_what_phones_record_is_read_and_a_cut_is_noticed(tmp_path, name):
    path = encode(tmp_path / name, *FORMATS[name])
    assert find_audio(tmp_path) == [path]
    assert_whole(path, 4, 0.07 if name == "a.aac" else 0.01)  # raw AAC cannot state its delay
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    starts, fault = tones(path)
    assert 2 <= len(starts) <= 3 and "truncated" in fault
    with pytest.raises(InputError, match=f"{name}: .*truncated"):
        read_mono(path)


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "opus", "flac"])
@pytest.mark.parametrize(("rate", "channels"), [(RATE, 1), (24_000, 1), (RATE, 2)])
def test_joined_files_are_read_whole(tmp_path, suffix, rate, channels):
    options = {"format": "OGG", "subtype": "OPUS"} if suffix == "opus" else {}
    first = write(tmp_path / f"a.{suffix}", take(), **options)
    second = np.tile(take(rate, 3)[:, None], channels)
    second = write(tmp_path / f"b.{suffix}", second, rate, **options)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert_whole(first, 7, 0.2)  # each MP3 has a lead-in of its own


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (COVER, b""),
        (b"", bytes(5000)),
        (b"", b"TAG" + b"\xfc" * 125),
        (b"", COVER),
        (b"", b"x" * 999),
    ],
    ids=["cover", "padding", "tag", "late cover", "junk"],
)
def test_what_lies_around_an_mp3_is_no_damage(tmp_path, before, after):
    path = write(tmp_path / "a.mp3", take())
    data = before + path.read_bytes() + after
    path.write_bytes(data)
    assert_whole(path, 4)
    if not after.startswith(b"x"):
        path.write_bytes(data * 2)
        assert_whole(path, 8, 0.2)


def test_a_variable_rate_mp3_needs_no_stated_length(tmp_path):
    loud_first = np.concatenate([take()[: RATE // 4] * 3, take()[RATE // 4 :], np.zeros(9 * RATE)])
    path = write(tmp_path / "a.mp3", np.concatenate([loud_first, take()]), bitrate_mode="VARIABLE")
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], 4) :])
    starts, fault = tones(path)
    assert (np.floor(starts).tolist(), fault) == ([0, 1, 2, 3, 13, 14, 15, 16], None)


@pytest.mark.parametrize("stated", [0, RATE, 4096 * 5])
def test_a_flac_with_no_length_or_a_stale_one_is_whole(tmp_path, stated):
    data = (path := write(tmp_path / "a.flac", take())).read_bytes()
    path.write_bytes(data[:22] + stated.to_bytes(4) + data[26:])
    assert_whole(path, 4)


@pytest.mark.parametrize("suffix", ["flac", "ogg"])
def test_damage_in_the_middle_is_named_and_shifts_nothing(tmp_path, suffix):
    data = bytearray((path := write(tmp_path / f"a.{suffix}", take(seconds=12))).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 50] = bytes(50)
    path.write_bytes(data)
    starts, fault = tones(path)
    assert "is damaged" in fault
    np.testing.assert_allclose(starts[[0, -2, -1]], [0.4, 10.4, 11.4], atol=0.05)


def test_a_tag_in_an_old_encoding_does_not_matter(tmp_path):
    data = (path := write(tmp_path / "a.flac", take())).read_bytes()
    comment = b"\1\0\0\0x\1\0\0\0\x09\0\0\0TITLE=T\xfcr"
    at = data.index(b"reference") - 4  # the encoder's name opens the comments
    size = int.from_bytes(data[at - 3 : at])
    path.write_bytes(data[: at - 3] + len(comment).to_bytes(3) + comment + data[at + size :])
    assert_whole(path, 4)


def test_an_mp3_in_a_wav_file_is_read_whole(tmp_path):
    assert_whole(encode(tmp_path / "a.wav", "libmp3lame", {}), 4, 0.1)


def test_a_silent_film_is_named(tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4: has no sound track"):
        measure(encode(tmp_path / "a.mp4", None, {}, sound=False))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
def test_a_playlist_leads_to_no_other_file(tmp_path, monkeypatch, text, name):
    monkeypatch.chdir(tmp_path)
    write("other.mp3", take())
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not audio"):
        measure(tmp_path / name)


def test_a_name_is_never_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("other.mp3", take())
    assert_whole(write("a.mp3", take(seconds=2)).rename("concat:other.mp3"), 2)


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    paths = [encode(folder / name, *FORMATS[name]) for name in ("a.m4a", "a.webm", "a.aac")]
    return paths + [write(folder / f"a.{end}", take(seconds=1)) for end in ("mp3", "ogg", "flac")]


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.data())
def test_a_mangled_file_is_read_or_refused(whole_files, tmp_path_factory, data):
    whole = data.draw(st.sampled_from(whole_files))
    content = bytearray(whole.read_bytes())
    places = st.integers(0, 200) | st.integers(0, len(content) - 1)
    for at, piece in data.draw(st.lists(st.tuples(places, st.binary(max_size=6)), max_size=4)):
        content[at : at + len(piece)] = piece
    path = tmp_path_factory.mktemp("fuzz") / whole.name
    path.write_bytes(content[: data.draw(st.none() | places)])
    try:
        samples, _ = read_mono(Salvaged(path))
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.isfinite(samples).all()
