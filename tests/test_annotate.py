import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sounds

import earmark
from earmark import annotating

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

    table = events.read_text()
    for path in folder.rglob("*.wav"):
        path.write_text("words")
    run, _ = annotate()
    assert run.returncode and "new.wav: is damaged" in run.stderr
    assert events.read_text() == table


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
