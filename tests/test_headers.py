"""Uncompressed files whose headers are wrong, as recorders leave them."""

import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import guano, write

from earmark.audio.headers import id3_size, read_header
from earmark.audio.reading import Salvaged, expansion, measure, read_mono, sample_blocks
from earmark.errors import InputError

NOISE = np.random.default_rng(0).normal(0, 0.1, (3000, 2))
# Each format's size field: the bytes that it follows, how far after their start, and its type.
SIZES = {
    "WAV": (b"data", 4, "<I"),
    "WAVEX": (b"data", 4, "<I"),
    "RF64": (b"ds64", 16, "<Q"),
    "W64": (b"data", 16, "<Q"),
    "AIFF": (b"SSND", 4, ">I"),
    "CAF": (b"data", 4, ">Q"),
    "AU": (b".snd", 8, ">I"),
}
DEPTHS = ["PCM_U8", "PCM_S8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
ID3 = b"ID3\3\0\0\0\0\1\0" + bytes(128)
FUZZ = settings(derandomize=True, deadline=None, max_examples=300, database=None)


def encoded(form, samples=NOISE, depth="PCM_16", endian=None):
    soundfile.write(data := io.BytesIO(), samples, 8000, depth, endian, form)
    return data.getvalue()


def resized(data, form, change):
    name, after, kind = SIZES[form]
    data, at = bytearray(data), data.index(name) + after
    size = change(struct.unpack_from(kind, data, at)[0]) % 256 ** struct.calcsize(kind)
    struct.pack_into(kind, data, at, size)
    return bytes(data)


def chunk(form, name, body):
    if form == "W64":
        return name + bytes(12) + struct.pack("<Q", len(body) + 24) + body
    return name + struct.pack({"AIFF": ">I", "CAF": ">Q"}.get(form, "<I"), len(body)) + body


def decoded(data):
    return soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0]


@pytest.fixture
def read(tmp_path):
    def samples_and_fault(data):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.wav").write_bytes(data)
        samples = np.concatenate(list(sample_blocks(audio := Salvaged(path))))
        assert measure(path) == (len(samples), 8000)
        return samples, audio.fault

    return samples_and_fault


@pytest.mark.parametrize("form", SIZES)
def test_every_encoding_reads_as_in_libsndfile(read, form):
    for depth in DEPTHS:
        for endian in ("FILE", "LITTLE", "BIG"):
            if soundfile.check_format(form, depth, endian):
                data = encoded(form, NOISE, depth, endian)
                np.testing.assert_equal(read(data), (decoded(data), None), f"{depth} {endian}")


@pytest.mark.parametrize("form", SIZES)
@pytest.mark.parametrize("depth", ["PCM_16", "PCM_24"])
def test_a_wrong_size_loses_nothing_and_metadata_is_not_audio(read, form, depth):
    whole = encoded(form, depth=depth)
    tails = [b"", chunk(form, b"guan", b"Make: X ") + chunk(form, b"wxyz", bytes(5000)), ID3]
    wrong = [lambda _: 0, lambda _: -1, lambda size: size // 2, lambda size: size * 19 // 20]
    wrong += [lambda size, off=off: size + off for off in (-44, -1, 0, 1, 8, 44)]
    for tail in tails[:1] if form == "AU" else tails:
        for change in [*wrong, lambda _: 0x7FFF_F000]:
            data = resized(whole, form, change) + tail
            np.testing.assert_equal(read(data), (decoded(whole), None))


@pytest.mark.parametrize(
    "tail",
    [
        chunk("WAV", b"wxyz", b"odd") + b"\0",
        chunk("WAV", b"wxyz", b"odd") + chunk("WAV", b"abcd", b"unpadded"),
        chunk("WAV", b"LIST", bytes(99))[:30],
        chunk("WAV", b"LIST", b"INFO") + bytes(512),
        b"TAG" + b"x" * 125,
    ],
)
def test_nothing_that_follows_a_right_size_is_audio(read, tail):
    whole = encoded("WAV", NOISE[:999, 0], "PCM_U8")
    np.testing.assert_equal(read(whole + tail), (decoded(whole), None))


@pytest.mark.parametrize("size", [0, 1000, 10**9])
def test_the_size_of_the_whole_file_does_not_matter(read, size):
    whole = encoded("WAV")
    data = whole[:4] + struct.pack("<I", size) + whole[8:]
    np.testing.assert_equal(read(data), (decoded(whole), None))


@pytest.mark.parametrize("form", SIZES)
def test_a_file_that_is_cut_short_gives_what_it_has(read, form):
    whole = encoded(form)
    samples, fault = read(whole[:-401])
    np.testing.assert_array_equal(samples, decoded(whole)[:-101])
    assert "is truncated" in fault


def test_what_cannot_be_read_whole_is_named(read):
    assert "second file" in read(encoded("WAV") * 2)[1]
    adpcm = encoded("WAV", depth="IMA_ADPCM")
    np.testing.assert_equal(read(adpcm), (decoded(adpcm), None))
    assert "is truncated" in read(adpcm[:-1024])[1]
    assert "repair the header" in read(resized(adpcm, "WAV", lambda size: size - 1024))[1]


@pytest.mark.parametrize(
    ("text", "slower"),
    [
        ("TE: 10\nSamplerate: 80000", 10),
        ("  TE :  8.0\r\n", 8),
        ("TE: 10\nSamplerate: 8000", 1),  # the header has the true rate already
        ("Note: TE: 10\nWA|TE: 5", 1),
        ("TE: 0", 1),
        ("TE: ten", 1),
    ],
)
def test_guano_states_the_expansion(tmp_path, text, slower):
    after = guano(write(tmp_path / "after.wav", NOISE, 8000), text)
    data = after.read_bytes()
    at = data.index(b"guan")
    (before := tmp_path / "before.wav").write_bytes(data[:36] + data[at:] + data[36:at])
    (stale := tmp_path / "stale.wav").write_bytes(resized(data, "WAV", lambda _: 0))
    for path in after, before, stale:
        assert (expansion(path), measure(path)) == (slower, (len(NOISE), 8000 * slower))


@st.composite
def mangled(draw):
    form = draw(st.sampled_from(list(SIZES)))
    data = bytearray(encoded(form, NOISE[:40], draw(st.sampled_from(DEPTHS[2:]))))
    data += chunk(form, b"guan", b"TE: 10\nSamplerate: 80000")
    pieces = st.binary(min_size=1, max_size=8) | st.sampled_from([b"\xff" * 8, bytes(4), b"data"])
    for at, piece in draw(st.lists(st.tuples(st.integers(-40, 130), pieces), max_size=4)):
        data[at % len(data) : at % len(data) + len(piece)] = piece
    return bytes(data[: draw(st.none() | st.integers(0, len(data)))])


@FUZZ
@given(mangled())
def test_a_mangled_file_is_read_within_its_bytes_or_refused(tmp_path_factory, data):
    if header := read_header(io.BytesIO(data)):
        assert header.size == 0 or 0 < header.start < header.start + header.size <= len(data)
    (path := tmp_path_factory.mktemp("fuzz") / "a.wav").write_bytes(data)
    try:
        samples, rate = read_mono(Salvaged(path))
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
    else:
        assert np.isfinite(samples).all() and rate >= 100


@FUZZ
@given(st.sampled_from(list(SIZES)), st.binary(max_size=200), st.integers(0, 300))
def test_any_samples_survive_any_stale_size(form, content, stated):
    samples = np.frombuffer(content.ljust(200, b"\1"), "<i2")
    header = read_header(io.BytesIO(resized(encoded(form, samples), form, lambda _: stated % 200)))
    assert (header.size, header.fault) == (200, None)


@FUZZ
@given(st.binary(max_size=12))
def test_a_tags_length_is_in_range(head):
    assert 0 <= id3_size(b"ID3\3\0" + head) < 10 + 2**28


def test_au_samples_that_would_start_inside_the_header_are_not_read_as_pcm():
    header = b".snd" + struct.pack(">5I", 0, 160, 3, 8000, 1)
    assert read_header(io.BytesIO(header + bytes(160))) is None
