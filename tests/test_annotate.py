import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sounds
from matplotlib.image import imread

import earmark
from earmark import annotating
from earmark.applying import detect_each, find_sources
from earmark.monitoring.finds import draw_find, extremes
from earmark.monitoring.report import write_report

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"


def test_annotate_follows_a_changing_folder(tmp_path, clip_folder, recording_folder):
    folder, events = tmp_path / "my {audio}", tmp_path / "results/annotate/events.tsv"

    def record(name, seed):
        sounds.write(folder / name, sounds.scene(sounds.CLASSES, np.random.default_rng(seed))[0])

    def annotate():
        for log in tmp_path.glob("logs/annotate/**/*.log"):
            log.unlink()
        command = [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "--cores", "1", "annotate"]
        command += ["--config", f"labels={clip_folder}", "recordings=my {audio}", "method=lrm-nmd"]
        command += [f"unlabelled={recording_folder}", "complete=true"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        logs = "".join(log.read_text() for log in tmp_path.glob("logs/annotate/**/*.log"))
        lines = [line for line in logs.splitlines() if line.endswith(" events")]
        return run, sorted(line.split(":")[0].removeprefix("my {audio}/") for line in lines)

    def assert_events_in(*names):
        found = pd.read_csv(events, sep="\t")
        model = earmark.load(events.with_name("model.earmark"))
        assert model.training["recordings"] == {"clip": 12, "unlabelled": 9}
        expected = model.detect([folder / name for name in names])
        found["filename"] = [str((events.parent / name).resolve()) for name in found.filename]
        assert len(found) == 3 * len(names)
        pd.testing.assert_frame_equal(found, expected)
        summary = pd.read_csv(events.with_name("summary.tsv"), sep="\t")
        assert [name.split("}/")[1] for name in sorted(set(summary.filename))] == list(names)
        assert summary.events.tolist() == [1] * len(found)

    for seed, name in enumerate(["a/take.wav", "b/take.wav", "old.wav"]):
        record(name, seed)
    run, handled = annotate()
    assert (run.returncode, handled) == (0, ["a/take.wav", "b/take.wav", "old.wav"])
    assert_events_in(*handled)
    assert "Nothing to be done" in annotate()[0].stderr

    (folder / "old.wav").unlink()
    (folder / "bad.wav").write_text("words")
    record("b/take.wav", 7)
    record("new.wav", 8)
    run, handled = annotate()
    assert handled == ["b/take.wav", "new.wav"]
    assert run.returncode and "bad.wav: is damaged" in run.stderr
    assert "annotate_train" not in run.stderr
    assert_events_in("a/take.wav", "b/take.wav", "new.wav")
    assert "bad.wav: is damaged" in events.with_name("report.html").read_text()

    table = events.read_text()
    for path in folder.rglob("*.wav"):
        path.write_text("words")
    run, _ = annotate()
    assert run.returncode and "new.wav: is damaged" in run.stderr
    assert events.read_text() == table


def test_the_page_stands_alone(tmp_path, model_file):
    for hour, labels in [(5, ["beep"] * 12), (7, ["beep", "knock"])]:
        samples, _ = sounds.scene(labels, np.random.default_rng(hour))
        sounds.write(tmp_path / f"<i>site/20240501_0{hour}0000.wav", samples)
    model = earmark.load(model_file)
    outcomes = detect_each(model.fitted, find_sources(tmp_path))
    table, page = tmp_path / "summary.tsv", tmp_path / "report.html"
    write_report(model, "the <b>estimate", outcomes, table, page, timezone="UTC+2")
    summary, text = pd.read_csv(table, sep="\t"), page.read_text()
    assert summary.events.tolist() == [12, 0, 0, 1, 0, 1]
    assert summary.start[0] == "2024-05-01T07:00:00+02:00"
    sources = re.findall(r'(?:src|href)="(.{15})', text)
    assert sources == ["data:image/png;"] * (2 + 10 + 1)  # the two pictures, beeps and a knock
    assert "<i>" not in text and "the &lt;b&gt;estimate" in text and "Nothing was found" in text

    surest, least = extremes(outcomes, 5)["beep"]
    scores = sorted(row[3] for one in outcomes for row in one.rows if row[2] == "beep")
    assert [find.event.score for find in least + surest[::-1]] == scores[:5] + scores[-5:]
    picture = draw_find(surest[0], model.features)
    darkness = 1 - imread(io.BytesIO(picture.png))[..., 0].min(axis=0)
    loud = np.flatnonzero(darkness > 0.9) / len(darkness)
    np.testing.assert_allclose(loud[[0, -1]], [picture.left, picture.right], atol=0.08)


def test_a_batch_detects_in_each_recording_once(tmp_path, model_file, recording_folder, capsys):
    names = annotating.batch_names(recording_folder)
    members = [item for name in names for item in annotating.batch_members(recording_folder, name)]
    assert 1 < len(names) < len(members) == 9
    for some, threshold in [(members[:2], 0.5), (members[:3], 0.5), (members[:3], 0.6)]:
        annotating.detect_batch(
            model_file, some, threshold, "", tmp_path / "store", tmp_path / "out"
        )
    counts = [line[:6] for line in capsys.readouterr().out.splitlines() if "new or changed" in line]
    assert counts == ["2 of 2", "1 of 3", "3 of 3"]


def test_the_digest_of_the_labels_follows_their_meaning(tmp_path):
    table = sounds.write_recordings(tmp_path, 2) / "weak.csv"
    first = annotating.data_digest([table], None)
    table.write_text(table.read_text() + "\n\n")
    assert annotating.data_digest([table], None) == first
    table.write_text(table.read_text().replace("beep", "bleep"))
    second = annotating.data_digest([table], None)
    sounds.write(tmp_path / "take0.wav", np.zeros(99))
    assert len({first, second, annotating.data_digest([table], None)}) == 3


def test_the_digest_follows_the_unlabelled_audio(tmp_path, clip_folder):
    sounds.write(tmp_path / "a.wav", np.zeros(99))
    first = annotating.data_digest([clip_folder], None, [tmp_path])
    sounds.write(tmp_path / "b.wav", np.zeros(99))
    assert annotating.data_digest([clip_folder], None, [tmp_path]) != first
