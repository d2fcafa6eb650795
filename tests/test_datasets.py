import hashlib
from collections import Counter

import numpy as np
import pytest
import soundfile
from loopback import server, wav_bytes, zipped  # noqa: F401

from earmark.errors import InputError
from earmark_study.corpus import survey
from earmark_study.datasets import nar
from earmark_study.datasets.dataset import Source
from earmark_study.datasets.demo import DEMO
from earmark_study.datasets.noise import generated_noise, recorded_noise

CLIP = wav_bytes(np.linspace(-0.5, 0.5, 100), 48_000)


def nar_members(top="NAR_dataset/"):
    counts = nar.CLASSES | {"eat": 21, "water": 21, "hello": 20}
    members = {f"{top}{c}/{c}{n + 1}.wav": CLIP for c in counts for n in range(counts[c])}
    return members | {f"{top}tap/.DS_Store": b"x", f"__MACOSX/{top}tap/._tap1.wav": b"x"}


@pytest.fixture
def fetch(server, tmp_path):  # noqa: F811
    def fetch(body, checksum=None, into="nar"):
        if body is not None:
            server.files["/nar.zip"] = body
        nar.fetch(tmp_path / into, Source(tmp_path / "cache", f"{server.url}/nar.zip", checksum))
        return Counter(clip.annotation.labels[0] for clip in nar.NAR.clips(tmp_path / into))

    fetch.server = server
    return fetch


@pytest.mark.parametrize("top", ["", "NAR_dataset/"])
def test_nar_keeps_the_papers_classes_and_is_downloaded_once(fetch, top):
    body = zipped(nar_members(top))
    counts = fetch(body, hashlib.sha256(body).hexdigest())
    assert (len(counts), counts.total(), counts["tap"], counts["zipone"]) == (20, 410, 21, 20)
    assert fetch(body, into="again") == counts
    assert len(fetch.server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("missing", "404"),
        ("cut", "Incomplete"),
        ("page", "not a whole, safe zip"),
        ("short", "21 clips in tap/, this has 20"),
        ("checksum", "does not match"),
        ("../../../outside.wav", "points outside"),
        ("..\\outside.wav", "points outside"),
        ("absolute", "points outside"),
    ],
)
def test_a_failed_download_says_what_to_do_and_is_tried_again(fetch, tmp_path, fault, cause):
    members = nar_members()
    if fault == "short":
        del members["NAR_dataset/tap/tap3.wav"]
    if cause == "points outside":
        members[str(tmp_path / "outside.wav") if fault == "absolute" else fault] = CLIP
    if fault == "cut":
        fetch.server.cut.add("/nar.zip")
    body = {"missing": None, "page": b"<html>We have moved</html>"}.get(fault, zipped(members))
    with pytest.raises(InputError, match=f"(?s){cause}.*--config source=PATH"):
        fetch(body, "0" * 64 if fault == "checksum" else None)
    assert not list(tmp_path.rglob("*.wav"))
    fetch.server.cut.clear()
    assert fetch(zipped(nar_members()), into="again").total() == 410


def test_a_download_outlasts_passing_failures(fetch):
    fetch.server.faults += [503, "hang up", "cut"]
    assert fetch(zipped(nar_members())).total() == 410
    assert len(fetch.server.requests) == 4


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (403, 1), (429, 4), (502, 4)])
def test_only_a_failure_that_may_pass_is_tried_again(fetch, status, requests):
    fetch.server.faults += [status] * 9
    with pytest.raises(InputError, match=f"(?s){status}.*--config source=PATH"):
        fetch(b"")
    assert len(fetch.server.requests) == requests


@pytest.mark.parametrize("unpacked", [False, True])
def test_a_local_copy_is_used_and_left_whole(tmp_path, unpacked):
    copy = tmp_path / "my copy"
    files = nar_members() if unpacked else {"": zipped(nar_members())}
    for name, content in files.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)
    nar.fetch(tmp_path / "nar", Source(tmp_path / "cache", str(copy)))
    assert len(nar.NAR.clips(tmp_path / "nar")) == 410
    assert all((copy / name).read_bytes() == content for name, content in files.items())


def test_the_demo_has_nars_shape(tmp_path):
    DEMO.fetch(tmp_path / "demo", Source(tmp_path))
    corpus = survey(DEMO.clips(tmp_path / "demo"), "demo", DEMO.description, DEMO.synthetic)
    assert sorted(Counter(corpus.labels).values()) == sorted(nar.CLASSES.values())
    assert (corpus.rate, corpus.title) == (48_000, "demo (synthetic)")
    assert len(set(corpus.checksums)) == 410


def test_generated_wind_is_lower_than_rain_and_hail_is_spikier():
    noise = generated_noise(16_000)
    crossings = {name: np.mean(np.diff(one > 0)) for name, one in noise.items()}
    kurtosis = {name: np.mean(one**4) / np.mean(one**2) ** 2 for name, one in noise.items()}
    assert crossings["wind"] < crossings["rain"] / 2
    assert kurtosis["hail"] > 2 * kurtosis["rain"]


def test_recorded_noise_is_resampled_and_rid_of_digital_silence(tmp_path):
    tone = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(66_000) / 22_000)
    soundfile.write(
        tmp_path / "hum.flac", np.c_[tone, tone] * (np.arange(66_000) >= 22_000)[:, None], 22_000
    )
    [hum] = recorded_noise(tmp_path, 8000).values()
    assert len(hum) == 16_000
    assert np.abs(np.fft.rfft(hum)).argmax() == 2000


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(None, "no audio files"), (np.zeros(24_000), "bad.wav.*silent"), ([0.1], "bad.wav.*2 s")],
)
def test_unusable_noise_is_named(tmp_path, samples, cause):
    if samples is not None:
        soundfile.write(tmp_path / "bad.wav", samples, 8000)
    with pytest.raises(InputError, match=cause):
        recorded_noise(tmp_path, 8000)
