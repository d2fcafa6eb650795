import os

import av
import numpy as np
import pytest
import soundfile
from sounds import write

from earmark.audio.finding import find_audio
from earmark.audio.reading import from_array, measure, read_mono, trimmed
from earmark.audio.stream import BLOCK_SAMPLES
from earmark.errors import InputError

NOISE = np.random.default_rng(0).normal(0, 0.1, 80_000)
LOSSLESS = [
    *[("WAV", "wav", depth) for depth in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT")],
    *[(kind, "wav", "PCM_24") for kind in ("WAVEX", "RF64")],
    *[(kind, kind.lower(), "PCM_16") for kind in ("FLAC", "AIFF", "W64", "AU", "CAF", "NIST")],
]


@pytest.mark.parametrize(("kind", "suffix", "depth"), LOSSLESS)
def test_lossless_formats_give_the_samples_back(tmp_path, kind, suffix, depth):
    path = write(tmp_path / f"a.{suffix}", NOISE, 22_050, format=kind, subtype=depth)
    samples, rate = read_mono(path)
    assert rate == 22_050
    np.testing.assert_allclose(samples, NOISE, atol=0.01 if depth == "PCM_U8" else 1e-4)


@pytest.mark.parametrize(
    ("kind", "suffix", "depth"), [*LOSSLESS, ("OGG", "ogg", None), ("MP3", "mp3", None)]
)
def test_a_truncated_file_is_refused(tmp_path, kind, suffix, depth):
    path = write(tmp_path / f"a.{suffix}", NOISE, format=kind, subtype=depth)
    assert len(read_mono(path)[0]) == len(NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with pytest.raises(InputError, match=rf"a\.{suffix}: .*truncated"):
        read_mono(path)


def test_an_mp3_has_no_click_where_blocks_meet(tmp_path):
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(3 * BLOCK_SAMPLES) / 44_100)
    path = write(tmp_path / "a.mp3", tone, 44_100)
    with av.open(str(path)) as file:
        at_once = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    np.testing.assert_array_equal(read_mono(path)[0], at_once)
    assert len(at_once) == len(tone)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_impossible_samples_are_refused(tmp_path, value):
    path = write(tmp_path / "a.wav", np.append(NOISE, value), subtype="FLOAT")
    with pytest.raises(InputError, match=r"a\.wav: holds samples that are NaN"):
        read_mono(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.wav", b"", "not audio"),
        ("a.wav", b"words", "not audio"),
        ("a.m4a", bytes(99), "not audio"),
        ("a.wac", bytes(99), "convert it"),
        ("a.raw", bytes(99), "no header"),
    ],
)
def test_other_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        measure(tmp_path / name)


def test_no_samples_and_absurd_rates_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no samples"):
        measure(write(tmp_path / "a.wav", NOISE[:0]))
    with pytest.raises(InputError, match="rate of 1,"):
        measure(write(tmp_path / "a.wav", NOISE, 1))


@pytest.mark.parametrize("suffix", ["wav", "flac", "nist"])
def test_a_name_that_is_not_utf8_opens(tmp_path, suffix):
    name = os.fsdecode(b"T\xfcr.") + suffix
    path = write(tmp_path / f"a.{suffix}", NOISE).rename(tmp_path / name)
    assert measure(path) == (len(NOISE), 16_000)


def test_clutter_is_skipped_and_links_are_followed_once(tmp_path):
    wanted = ["A.WAV", "b.flac", "memo.m4a", "sub/b.flac"]
    clutter = ["._A.WAV", ".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX/b.flac", "b.m4a"]
    clutter += ["$RECYCLE.BIN/old.wav", ".Trashes/old.wav", "folder.wav/notes.txt"]
    for name in [*wanted, *clutter, "../elsewhere/c.wav"]:
        (path := tmp_path / "top" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "top/z").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "top/sub/loop").symlink_to(tmp_path / "top")
    found = [path.relative_to(tmp_path / "top").as_posix() for path in find_audio(tmp_path / "top")]
    assert found == [*wanted, "z/c.wav"]


@pytest.mark.parametrize(
    "samples",
    [
        (NOISE * 2**15).astype(np.int16),
        (NOISE * 2**31).astype(np.int32),
        (NOISE * 128 + 128.5).astype(np.uint8),
        *[(NOISE * 2**bits).astype(np.int64) for bits in (15, 23, 31, 63)],
        *[(NOISE * 2**bits).astype(">i4") for bits in (15, 23)],
        *[((NOISE + 1) * 2**15).astype(kind) for kind in (np.uint16, np.uint32, np.uint64)],
        ((NOISE + 1) * 2**31).astype(np.uint32),
        (NOISE * 2**15).astype(int).tolist(),
        np.stack([NOISE, NOISE]),
        np.stack([NOISE, NOISE], axis=1),
        NOISE.tolist(),
    ],
)
def test_arrays_of_any_type_and_layout_are_the_same_audio(samples):
    np.testing.assert_allclose(read_mono(from_array(samples, 8000.0))[0], NOISE, atol=0.005)


@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        (NOISE, 0),
        (NOISE, 8000.5),
        (NOISE[:0], 8000),
        (NOISE * 1j, 8000),
        (np.ones((2, 2, 9)), 8000),
    ],
)
def test_other_arrays_are_refused(samples, rate):
    with pytest.raises(InputError):
        from_array(samples, rate)


def test_trimming_takes_the_silence_around_a_clip_only():
    clip = np.concatenate([NOISE[:99], np.zeros(BLOCK_SAMPLES * 2), NOISE[:99]]).astype(np.float32)
    samples, _ = trimmed((np.pad(clip, (BLOCK_SAMPLES + 7, 1234)), 8000))
    np.testing.assert_array_equal(samples[:, 0], clip)


def test_a_quiet_file_that_was_read_as_int32_keeps_its_level(tmp_path):
    path = write(tmp_path / "a.wav", NOISE / 1000, subtype="PCM_24")
    np.testing.assert_array_equal(
        read_mono(soundfile.read(path, dtype="int32"))[0], read_mono(path)[0]
    )


def test_a_changed_file_is_measured_anew(tmp_path):
    lengths = [measure(write(tmp_path / "a.flac", NOISE[:length]))[0] for length in (9000, 20_000)]
    assert lengths == [9000, 20_000]
