"""`earmark listen` on synthetic audio: files, pipes, a loopback server and a virtual card."""

import base64
import io
import json
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import sounds
from kept_models import FILES, recording
from loopback import over_http, over_rtsp, station, wav_bytes  # noqa: F401

import earmark

MODEL, RATE = FILES[-1], 16_000
SAMPLES = (recording(24, RATE)[0] * 2**15).astype(np.int16)
SLOW = (recording(24, 8000)[0] * 2**15).astype(np.int16)
WAV = wav_bytes(SAMPLES, RATE)
COLUMNS = ["onset", "offset", "event_label", "score"]
pytestmark = pytest.mark.filterwarnings("ignore:The demuxer did not use")
model = cache(lambda: earmark.load(MODEL))


def detected(samples=SAMPLES, rate=RATE, threshold=None):
    return model().detect((samples, rate), threshold)[COLUMNS].to_numpy().tolist()


def assert_events(rows, expected, after=0, within=2e-6):
    rows = sorted(rows, key=lambda row: (float(row["onset"]), float(row["offset"])))
    assert expected and [row["event_label"] for row in rows] == [one[2] for one in expected]
    times = [[float(row["onset"]) - after, float(row["offset"]) - after] for row in rows]
    np.testing.assert_allclose(times, [one[:2] for one in expected], rtol=0, atol=within)
    scores = [float(row["score"]) for row in rows]
    np.testing.assert_allclose(scores, [one[3] for one in expected], atol=0.0011 + within)


def unix(row):
    return datetime.fromisoformat(row["time"]).timestamp()


def unknown_length(wav, stated=0xFFFF_FFFF):
    return wav[:4] + struct.pack("<I", stated) + wav[8:40] + struct.pack("<I", stated) + wav[44:]


def encoded(form, subtype=None):
    soundfile.write(buffer := io.BytesIO(), SAMPLES, RATE, subtype, format=form)
    return buffer.getvalue()


@pytest.fixture
def piped(cli):
    """Runs `listen` in this process, with these bytes coming down a pipe."""

    def run(data, *arguments):
        (reading, writing), own = os.pipe(), os.dup(0)

        def write():
            with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
                pipe.write(data)

        os.dup2(reading, 0)
        os.close(reading)
        threading.Thread(target=write, daemon=True).start()
        try:
            return cli("listen", MODEL, *arguments)
        finally:
            os.dup2(own, 0)
            os.close(own)

    return run


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "earmark", "listen", MODEL, "--json", *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes | options) as process:
        limit = threading.Timer(120, process.kill)
        limit.start()
        try:
            yield process
        finally:
            limit.cancel()
            process.kill()


def test_a_file_gives_the_events_of_detect_at_times_from_the_start(cli):
    before, run = (
        time.time(),
        cli("listen", MODEL, sounds.write("a.wav", SAMPLES), "--threshold", 0.1),
    )
    assert run.status == 0 and list(run.rows[0]) == ["time", *COLUMNS]
    assert_events(run.rows, detected(threshold=0.1))
    starts = [unix(row) - float(row["onset"]) for row in run.rows]
    assert np.ptp(starts) < 0.002 and before - 0.002 < starts[0] < time.time()
    assert list(Path().iterdir()) == [Path("a.wav")]


def test_a_time_expanded_file_keeps_its_own_times(cli):
    path = sounds.guano(sounds.write("a.wav", SAMPLES, RATE // 10), "TE: 10")
    expected = model().detect(path)[COLUMNS].to_numpy().tolist()
    assert_events(cli("listen", MODEL, path).rows, expected)


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (WAV, []),
        (unknown_length(WAV), ["-"]),
        (unknown_length(WAV, 0), ["--rate", 8000]),
        (encoded("WAVEX", "PCM_24"), []),
        (encoded("FLAC"), []),
        (SAMPLES.repeat(2).tobytes(), ["--rate", RATE, "--channels", 2]),
        ((SAMPLES / 2**15).astype("<f4").tobytes(), ["--rate", RATE, "--encoding", "f32le"]),
    ],
    ids=["wav", "no length", "length 0", "24 bits", "flac", "raw stereo", "raw floats"],
)
def test_a_pipe_gives_the_events_of_detect(piped, data, arguments):
    run = piped(data, "--json", *arguments)
    assert run.status == 0 and len(run.err.splitlines()) == 1
    assert_events(map(json.loads, run.out.splitlines()), detected())


@pytest.mark.parametrize("form", [("MP3",), ("OGG", "VORBIS"), ("WAV", "IMA_ADPCM")], ids=str)
def test_lossy_audio_on_a_pipe(piped, form):
    Path("file").write_bytes(data := encoded(*form))
    expected = model().detect("file")[COLUMNS].to_numpy().tolist()
    assert_events(piped(data).rows, expected, within=0.03)


def test_a_second_header_may_change_the_rate(piped):
    run = piped(WAV + unknown_length(wav_bytes(SLOW, 8000)))
    first = len(detected())
    assert_events(run.rows[:first], detected())
    assert_events(run.rows[first:], detected(SLOW, 8000), after=24)
    assert np.ptp([unix(row) - float(row["onset"]) for row in run.rows]) < 0.002
    assert "changed to 8000 Hz" in run.err


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (b"", [], "standard input: holds no audio"),
        (WAV[:30], [], "damaged or cut short"),
        (SAMPLES.tobytes(), [], "Raw samples need --rate"),
        (WAV[:24] + bytes(4) + WAV[28:], [], "has a rate of 0"),
        (b"\xff" * 400, ["--rate", RATE, "--encoding", "f32le"], "NaN"),
        (b"", ["gone.wav"], "gone.wav: No such file"),
        (b"", ["--clips", MODEL], "a clip cannot be written"),
        (b"", ["-", "--device", "1"], "--device chooses a microphone"),
        (b"", ["."], "is a folder"),
        (b"", ["take.raw"], "raw samples need --rate"),
    ],
    ids=range(10),
)
def test_bad_input_is_explained(piped, data, arguments, message):
    assert (run := piped(data, *arguments)).status == 1 and message in run.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_events_come_while_the_pipe_is_open_and_a_signal_brings_the_last(number):
    samples = SAMPLES[: round((detected()[-1][1] + 0.5) * RATE)]
    expected = detected(samples)
    # Tests that run as a background job would pass on an ignored SIGINT.
    with started(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        process.stdin.write(unknown_length(wav_bytes(samples, RATE)))
        due = sum(offset < len(samples) / RATE - 3 for _, offset, *_ in expected)
        lines = [process.stdout.readline() for _ in range(due)]
        process.send_signal(number)
        lines += process.stdout.readlines()
        assert process.wait() == -number and process.stderr.read().endswith(b"\nStopped.\n")
    assert 0 < due < len(expected)
    assert_events(map(json.loads, lines), expected)


def test_a_closed_pipe_ends_it_quietly_without_another_event():
    with started() as process:
        process.stdin.write(unknown_length(WAV))
        assert process.stdout.readline()
        process.stdout.close()
        assert process.wait() == 0 and len(process.stderr.readlines()) == 1


def test_clips_hold_their_events_under_safe_new_names(cli):
    odd = earmark.load(MODEL)
    odd.fitted.classes, odd.fitted.estimate, odd.fitted.performance = ["../a/b", "=é" * 200], {}, {}
    odd.save("odd")
    sounds.write("a.wav", SAMPLES)
    lines = "".join(cli("listen", "odd", "a.wav", "--json", "--clips", "c").out for _ in range(2))
    rows = list(map(json.loads, lines.splitlines()))
    assert len(rows) == 2 * len(detected())
    assert sorted(Path("c").iterdir()) == sorted(Path(row["clip"]) for row in rows)
    for row in rows:
        start, stop = round((row["onset"] - 0.5) * RATE), round((row["offset"] + 0.5) * RATE)
        clip = soundfile.read(row["clip"], dtype="int16")[0]
        np.testing.assert_array_equal(clip, SAMPLES[max(0, start) : stop])


def test_a_full_disk_costs_the_clips_but_not_the_events(cli, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    run = cli("listen", MODEL, sounds.write("a.wav", SAMPLES), "--clips", "c")
    assert_events(run.rows, detected())
    assert "No space left" in run.err and not any(Path("c").iterdir())
    assert {row["clip"] for row in run.rows} == {""}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("earmark.listening.pieces.FIRST_PAUSE", 0.05)
    monkeypatch.setattr("earmark.listening.addresses.TIMEOUT", 1.5)


def test_a_stream_that_drops_or_stalls_is_reconnected(cli, station, impatient):  # noqa: F811
    station.answers += [over_http(unknown_length(WAV, 1000)), *[over_http(status=503)] * 2]
    station.answers += [over_http(unknown_length(wav_bytes(0 * SLOW, 8000)), then_stall=True)]
    station.answers += [over_http(encoded("FLAC"), as_file=True)]
    run = cli("listen", MODEL, f"http://me:s3cret@{station.host}/live?key=s3cret")
    assert run.status == 0 and not station.answers and "s3cret" not in run.out + run.err
    first = len(detected())
    assert_events(run.rows[:first], detected())
    gaps = [float(part.split()[0]) for part in run.err.split("a gap of ")[1:]]
    assert len(gaps) == 2 and gaps[0] >= 0.1 and gaps[1] >= 1
    assert_events(run.rows[first:], detected(), after=48 + sum(gaps), within=0.3)
    # Each connection sent its 24 s at once, which therefore count as having just ended.
    before, after = (unix(row) - float(row["onset"]) for row in (run.rows[0], run.rows[-1]))
    assert after + 48 - before == pytest.approx(0, abs=1)
    for news in ("lost the connection", "in 0.2 s", "sent nothing for 1.5 s", "changed to 8000"):
        assert news in run.err


def test_a_camera_with_a_password(cli, station):  # noqa: F811
    station.answers.append(over_rtsp(SAMPLES, RATE))
    with started(f"rtsp://me:s3%40cret@{station.host}/live") as process:
        news = [process.stderr.readline() for _ in range(2)]
        process.terminate()
        out, err = process.communicate()
    assert b"trying again" in news[1] and b"cret" not in b"".join([*news, err])
    assert base64.b64encode(b"me:s3@cret").decode() in station.requests[-1]
    assert_events(map(json.loads, out.splitlines()), detected())


@pytest.mark.parametrize(
    "words",
    [
        [MODEL, "http://me:s3cret@{}/"],
        [MODEL, "http://{}/user=me&password=a@s3cret"],
        [MODEL, "htp://me:s3cret@{}/"],
        [MODEL, "me:s3cret@{}/live"],
        [MODEL, "-", "http://me:s3cret@{}/"],
        ["http://me:s3cret@{}/"],
    ],
)
def test_a_wrong_address_fails_at_once_and_keeps_its_password(cli, station, words):  # noqa: F811
    station.answers.append(over_http(status=404))
    run = cli("listen", *(str(word).format(station.host) for word in words))
    assert run.status and "Error" in run.err and "s3cret" not in run.out + run.err


def test_a_playlist_cannot_name_a_local_file(cli, station):  # noqa: F811
    local = Path("own.mp3").absolute()
    local.write_bytes(encoded("MP3"))
    text = f"#EXTM3U\n#EXT-X-TARGETDURATION:24\n#EXTINF:24,\nfile://{local}\n#EXT-X-ENDLIST\n"
    station.answers.append(over_http(text.encode(), as_file=True))
    run = cli("listen", MODEL, f"http://{station.host}/live.m3u8")
    assert run.status == 1 and not run.rows


def test_an_overrun_is_reported(cli, monkeypatch):
    reads = iter([(SAMPLES, False), (SAMPLES, True)])

    def read(count):
        if not (step := next(reads, None)):
            raise OSError(5, "the end of the test")
        return step[0][:, None] / np.float32(2**15), step[1]

    card = SimpleNamespace(
        query_devices=lambda *_: {"index": 0, "name": "card", "default_samplerate": RATE},
        InputStream=contextmanager(lambda *_, **__: (yield SimpleNamespace(read=read))),
        PortAudioError=RuntimeError,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    run = cli("listen", MODEL, "mic")
    assert "had an overrun" in run.err and "after a gap of" in run.err
    assert_events(run.rows[len(detected()) :], detected(), after=24)


def test_without_a_pipe_it_hears_a_virtual_sound_card(tmp_path):
    """ALSA's `file` plug-in makes a card that records from a file, as fast as it is read."""
    from ctypes.util import find_library

    if sys.platform != "linux" or not find_library("portaudio"):
        pytest.skip("a virtual sound card needs ALSA and PortAudio (Debian's libportaudio2)")
    pytest.importorskip("sounddevice", reason="needs the extra `microphone`")
    samples = np.pad(SAMPLES, (0, 8 * RATE))
    (samples / 2**15).astype("<f4").tofile(tmp_path / "sound")
    card = f'type file slave.pcm {{ type null }} file "/dev/null" infile "{tmp_path}/sound"'
    (tmp_path / "alsa").write_text(f"pcm.default {{ {card} }}")
    environment = os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa")}
    expected = detected(samples)
    with started("--rate", str(RATE), stdin=subprocess.DEVNULL, env=environment) as process:
        assert b"the microphone 'default': listening" in process.stderr.readline()
        assert_events([json.loads(process.stdout.readline()) for _ in expected], expected)


def test_a_model_in_the_place_of_the_source_is_explained(cli):
    assert "MODEL, a file, comes before SOURCE" in cli("listen", "take.wav", MODEL).err
