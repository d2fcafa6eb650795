"""The DCASE downloads, from a loopback server with the real layouts and generated audio."""

import hashlib
import json

import numpy as np
import pytest
import soundfile
from loopback import server, wav_bytes, zipped  # noqa: F401
from sounds import RATE, scene, sound

from earmark.errors import InputError
from earmark_study.datasets import dcase
from earmark_study.datasets.dataset import Source
from earmark_study.datasets.dcase import DCASE_2013, DCASE_2016
from earmark_study.datasets.dcase_scenes import SceneSet

NAMES = {"alert": "beep", "keys": "chirp", "knock": "knock"}
PREFIX = "dcase2013_event_detection_"


def stereo(samples):
    return wav_bytes(np.stack([samples, samples / 2], axis=1), RATE)


def labelled_scene(rng, shift=0.0):
    """The audio, and annotations whose rows are not in time order."""
    samples, events = scene(list(NAMES.values()), rng)
    rows = [(a, b, name) for (a, b, _), name in zip(events, NAMES, strict=True)]
    texts = ["".join(f"{a}\t{b + d:.3f}\t{c}\r\n" for a, b, c in rows[::-1]) for d in (0, shift)]
    return stereo(samples), *texts


def items_2013():
    rng, training, live, synthetic = np.random.default_rng(0), {}, {}, {}
    for name, label in NAMES.items():
        for stem in (f"{name}{number:02}" for number in range(1, 4)):
            samples, [(onset, offset, _)] = scene([label], rng)
            training[f"singlesounds_stereo/{stem}.wav"] = stereo(samples)
            training[f"Annotation1/{stem}_bdm.txt"] = f"{onset - 0.02:.3f}\t{offset}\n"
            training[f"Annotation2/{stem}_sid.txt"] = f"{onset}\t{offset + 0.03:.3f}\n"
    for stem in ("script01", "script02"):
        paths = f"stereo/{stem}.wav", f"annotation1/{stem}_bdm.txt", f"annotation2/{stem}_sid.txt"
        paths = [f"events_OL_development/{path}" for path in paths]
        live |= dict(zip(paths, labelled_scene(rng, 0.1), strict=True))
    for stem in ("office_snr-6_low", "office_snr0_med", "office_snr6_high"):
        audio, text, _ = labelled_scene(rng)
        synthetic |= {f"{stem}.wav": audio, f"{stem}_v2.txt": text, f"{stem}.txt": "0\t1\told\n"}
    test = zip(("test01.wav", "test01_bdm.txt", "test01_sid.txt"), labelled_scene(rng), strict=True)
    return {
        "training": {"singlesounds.zip": zipped(training), "singlesounds_bformat.zip": b"unused"},
        "development": {"events_OL_development.zip": zipped(live), "meta.xml": b"unused"},
        "development_OS": {"events_OS_development_v2.zip": zipped(synthetic)},
        "testset_OL": {n: one if isinstance(one, bytes) else one.encode() for n, one in test},
        "testset_OS": {f"{PREFIX}testset_OS.zip": zipped(dict(list(synthetic.items())[:2]))},
    }


def serve_2013(http, items):
    for part, files in items.items():
        listed = [{"name": n, "md5": hashlib.md5(body).hexdigest()} for n, body in files.items()]
        http.files[f"/metadata/{PREFIX}{part}"] = json.dumps({"files": listed}).encode()
        http.files |= {f"/download/{PREFIX}{part}/{n}": body for n, body in files.items()}


def serve_2016(http):
    rng, development, test = np.random.default_rng(0), {}, {}
    for name, label in NAMES.items():
        for number in range(3):
            path = f"dcase2016_task2_train/{name.replace('keys', 'keysDrop')}{number:03}.wav"
            development[path] = wav_bytes(sound(label, rng), RATE)
    for files, top, stem in (
        (development, "dcase2016_task2_dev/", "dev_1_ebr_-6_nec_1_poly_0"),
        (test, "", "test_2_ebr_6_nec_3_poly_1"),
    ):
        audio, text, _ = labelled_scene(rng)
        files |= {f"{top}sound/{stem}.wav": audio, f"{top}annotation/{stem}.txt": text}
    for item, files in (("train_dev", development), ("test_public", test)):
        http.files[f"/download/dcase2016_task2_{item}/dcase2016_task2_{item}.zip"] = zipped(files)


def fetched(dataset, folder, location):
    dataset.fetch(folder / "data", Source(folder / "cache", str(location)))
    return SceneSet.load(folder / "data")


def conditions(scenes):
    return [(*scene[1:4], len(scene.references)) for scene in scenes.scenes]


DEVELOPMENT_2013 = [
    ("development", -6, "low", 1),
    ("development", 0, "medium", 1),
    ("development", 6, "high", 1),
    *[("development", None, None, 2)] * 2,
]


def test_2013(server, tmp_path):  # noqa: F811
    serve_2013(server, items_2013())
    scenes = fetched(DCASE_2013, tmp_path, server.url)
    assert conditions(scenes) == [
        *DEVELOPMENT_2013,
        ("test", -6, "low", 1),
        ("test", None, None, 2),
    ]
    assert not any("bformat" in path or "xml" in path for path in server.requests)
    for one in scenes.scenes:
        assert all([event.label for event in events] == list(NAMES) for events in one.references)
    clips = DCASE_2013.clips(tmp_path / "data")
    assert [clip.annotation.labels[0] for clip in clips] == sorted(list(NAMES) * 3)
    # An event lasts from the earlier onset to the later offset, and its clip holds just that.
    samples, [(onset, offset, _)] = scene(["beep"], np.random.default_rng(0))
    path, known = scenes.training[0]
    assert known.events[0] == pytest.approx((onset - 0.02, offset + 0.03, "alert"))
    assert soundfile.info(path).frames == len(samples)
    assert soundfile.info(clips[0].audio).duration == pytest.approx(offset - onset + 0.05, abs=1e-3)


def test_2016(server, tmp_path):  # noqa: F811
    serve_2016(server)
    scenes = fetched(DCASE_2016, tmp_path, server.url)
    expected = [("development", -6, "nec_1_poly_0", 1), ("test", 6, "nec_3_poly_1", 1)]
    assert conditions(scenes) == expected
    assert {clip.annotation.labels[0] for clip in scenes.training} == set(NAMES)
    assert scenes.training == DCASE_2016.clips(tmp_path / "data")


def test_the_publishers_archives_must_have_their_md5(server, tmp_path, monkeypatch):  # noqa: F811
    serve_2016(server)
    monkeypatch.setattr(dcase, "ARCHIVE", server.url)
    with pytest.raises(InputError, match="MD5"):
        DCASE_2016.fetch(tmp_path / "data", Source(tmp_path / "cache"))


def test_a_mirror_or_a_local_copy_may_lack_the_test_scenes(server, tmp_path):  # noqa: F811
    items = {part: files for part, files in items_2013().items() if "test" not in part}
    serve_2013(server, items)
    assert conditions(fetched(DCASE_2013, tmp_path / "a", server.url)) == DEVELOPMENT_2013
    (copy := tmp_path / "my latest test copy").mkdir()
    for name, body in (pair for files in items.values() for pair in files.items()):
        (copy / name).write_bytes(body)
    assert conditions(fetched(DCASE_2013, tmp_path / "b", copy)) == DEVELOPMENT_2013
    assert len(list(copy.iterdir())) == 5


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/metadata/{}training", b"{}", "lists no files"),
        ("/metadata/{}training", b"<html>", "lists no files"),
        ("/metadata/{}training", b'{"files": [{"name": "../x.wav"}]}', "outside the folder"),
        ("/metadata/{}training", b'{"files": []}', "no isolated events"),
        ("/metadata/{}development", None, "404"),
        ("/download/{}development/events_OL_development.zip", b"changed", "MD5"),
    ],
)
def test_a_faulty_download_is_refused_and_can_be_repeated(server, tmp_path, path, body, message):  # noqa: F811
    serve_2013(server, items_2013())
    good, server.files[path.format(PREFIX)] = dict(server.files), body
    server.files = {name: body for name, body in server.files.items() if body}
    with pytest.raises(InputError, match=f"(?s){message}.*source=PATH"):
        fetched(DCASE_2013, tmp_path, server.url)
    server.files = good
    DCASE_2013.fetch(tmp_path / "again", Source(tmp_path / "cache", server.url))
    assert len(SceneSet.load(tmp_path / "again").scenes) == 7
