import os
import pty
import shutil
import signal
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pytest
import sounds
from sounds import CLASSES, scene, sound, write

import earmark
from earmark.labels.data import read_data

EARMARK = [sys.executable, "-m", "earmark"]


def take(name, labels=CLASSES, seed=1, rate=sounds.RATE):
    samples, events = scene(labels, np.random.default_rng(seed), rate)
    write(name, samples, rate)
    return events


def test_train_detect_score(cli, clip_folder, recording_folder):
    trained = cli("train", clip_folder, "-o", "new/m", "--method", "lrm-nmd")
    assert (trained.status, trained.out) == (0, "")
    assert ["beep", "4", "100%"] in [line.split() for line in trained.err.splitlines()]
    assert cli("detect", "new/m", recording_folder, "-o", "found.tsv") == (0, "", "")
    rows = cli("score", recording_folder / "events.tsv", "found.tsv").rows
    assert list(rows[0]) == ["metric", "precision", "recall", "f", "aeer"]
    assert [row["metric"] for row in rows] == [
        "frame",
        "event",
        "event-offset",
        "class",
        "class-offset",
    ]
    assert float(rows[1]["f"]) > 90
    assert cli("score", recording_folder, "found.tsv").rows == rows


def test_the_command_line_and_python_agree(cli, model_file):
    take("a.wav")
    model = earmark.load(model_file)
    for command, frame in [
        ("detect", model.detect("a.wav")),
        ("classify", model.classify("a.wav")),
    ]:
        rows = cli(command, model_file, "a.wav").rows
        assert len(rows) and list(rows[0]) == list(frame.columns)
        assert type(frame)(rows).astype(frame.dtypes).equals(frame)


@pytest.mark.parametrize("form", ["dcase", "audacity", "raven"])
def test_results_read_back_in(cli, tmp_path, form):
    names = {"beep": "=1+1", "chirp": '"Tür", zu', "knock": "007"}
    for label, name in names.items():
        sounds.write_clips(tmp_path / "clips", 1, classes=[label])
        (tmp_path / "clips" / label).rename(tmp_path / "clips" / name)
    trained = cli("train", "clips", "-o", "m", "--method", "lrm-nmd")
    assert "Too few examples" in trained.err and "no estimate" in trained.err
    truth = {"a/-take.wav": CLASSES, "b/-take.wav": CLASSES[::-1], "b/-take.flac": CLASSES[:1]}
    for name, labels in truth.items():
        take(f"audio/{name}", labels)
    output = "out/deep/events.tsv" if form == "dcase" else "audio"
    assert cli("detect", "m", "audio", "--format", form, "-o", output).status == 0
    model = earmark.load("m")
    found = {path.resolve(): known.events for path, known in read_data(output)}
    assert len(found) == len(truth)
    for name, labels in truth.items():
        rows = model.detect(f"audio/{name}")[["onset", "offset", "event_label"]]
        assert {names[label] for label in labels} <= set(rows.event_label)
        assert found[tmp_path / "audio" / name] == tuple(sorted(map(tuple, rows.to_numpy())))


def test_several_recordings_need_a_folder_for_their_label_files(cli, model_file, recording_folder):
    for more in [], ["-o", "one.txt"]:
        refused = cli("detect", model_file, recording_folder, "--format", "audacity", *more)
        assert refused.status == 1 and "name a folder" in refused.err
    alone = cli("detect", model_file, recording_folder / "take0.wav", "--format", "audacity")
    assert [len(line.split("\t")) for line in alone.out.splitlines()] == [3] * 4


@pytest.mark.parametrize("command", ["classify", "detect"])
def test_a_bad_file_is_named_and_the_others_are_finished(cli, model_file, command):
    take("in/good.wav")
    Path("in/cut.wav").write_bytes(Path("in/good.wav").read_bytes()[:50_000])
    Path("in/empty.flac").touch()
    Path("in/._good.wav").touch()
    Path("none").mkdir()
    write("in/nan.wav", np.full(999, np.nan), subtype="FLOAT")
    write("in/slow.wav", np.ones(999), 100)
    run = cli(command, model_file, "in", "gone.wav", "none", "in/good.wav")
    good = [row for row in run.rows if row["filename"] != "in/cut.wav"]
    assert run.status == 1 and good == cli(command, model_file, "in/good.wav").rows != []
    assert len(run.rows) == len(good) + 1
    named = [line.split(": ")[1] for line in run.err.splitlines()]
    assert named == ["in/cut.wav", "in/empty.flac", "in/nan.wav", "in/slow.wav", "gone.wav", "none"]


@pytest.mark.parametrize(
    "command",
    [
        "train audio/weak.csv -o audio/weak.csv",
        "train audio/weak.csv -o audio/take0.wav",
        "train audio -o audio/take0.txt",
        "train audio -o audio",
        "train audio --update m -o m",
        "classify m audio -o ./m",
        "classify m audio -o hard-link",
        "detect m audio -o soft-link",
        "detect m -o audio/take0.wav audio/take1.wav",
        "detect m audio --format audacity -o audio",
        "detect m audio/take0.wav --plot audio/take1.wav",
        "detect m audio/take0.wav --plot same.png -o same.png",
        "detect m audio -o m/below-a-file.tsv",
        "score audio audio/events.tsv -o audio/events.tsv",
        "info m --plot m",
    ],
)
def test_an_output_never_overwrites_an_input(cli, tmp_path, model_file, command):
    sounds.write_recordings(tmp_path / "audio", 2)
    shutil.copy(model_file, "m")
    os.link("m", "hard-link")
    Path("soft-link").symlink_to("audio/take0.wav")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    assert cli(*command.split()).status == 1
    assert contents() == before


def test_an_output_keeps_its_permissions_and_its_link(cli, model_file):
    take("a.wav")
    Path("private.tsv").touch(0o600)
    Path("link.tsv").symlink_to("private.tsv")
    cli("classify", model_file, "a.wav", "-o", "link.tsv")
    assert Path("private.tsv").read_text() == cli("classify", model_file, "a.wav", "-o", "-").out
    assert Path("private.tsv").stat().st_mode & 0o777 == 0o600


def test_a_higher_threshold_finds_less(cli, model_file):
    take("a.wav")

    def seconds(threshold):
        rows = cli("detect", model_file, "a.wav", "--threshold", threshold).rows
        return sum(float(row["offset"]) - float(row["onset"]) for row in rows)

    assert seconds(0.1) > seconds(0.5) > seconds(0.99)
    assert cli("detect", model_file, "a.wav", "--threshold", "nan").status != 0


def test_pictures_take_any_text(cli, model_file):
    model = earmark.load(model_file)
    model.classes[0] = "$\\oops^$ 犬"
    model.save("m")
    take("in/$x^$.wav")
    write("in/sub/silent.wav", np.zeros(99))
    assert cli("detect", "m", "in", "--plot", "plots").status == 0
    shown = cli("info", "m", "--plot", "plots/classes.png")
    assert all(fact in shown.out for fact in ["lrm-nmd", "12 clips", "16000 Hz", "mel bands", "犬"])
    for name in "$x^$.png", "sub/silent.png", "classes.png":
        assert Path("plots", name).read_bytes().startswith(b"\x89PNG")


def modules_after(*arguments):
    command = [sys.executable, "-X", "importtime", *EARMARK[1:], *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


def test_commands_import_only_what_they_need(model_file, clip_folder):
    assert "numpy" not in modules_after("--help")
    heavy = {
        "pandas",
        "matplotlib",
        "scipy.signal",
        "sklearn",
        "librosa",
        "snakemake",
        "torch",
        "av",
    }
    assert heavy & (loaded := modules_after("classify", model_file, clip_folder / "beep")) == set()
    assert "numpy" in loaded


def test_a_closed_pipe_is_no_error_to_report(recording_folder):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*EARMARK, "score", recording_folder, recording_folder]
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


def test_a_terminal_shows_progress_and_ctrl_c_leaves_nothing_half_written(tmp_path, model_file):
    clip = write(tmp_path / "clip.wav", sound("beep", np.random.default_rng(0)))
    (tmp_path / "in").mkdir()
    for number in range(40):
        (tmp_path / "in" / f"{number}.wav").symlink_to(clip)
    (tmp_path / "out.tsv").write_text("older")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = subprocess.Popen(
        [*EARMARK, "detect", model_file, "in", "-o", "out.tsv", "--plot", "plots"],
        cwd=tmp_path,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(terminal)
    shown = b""
    while b"Drawing" not in shown:
        shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert b"Traceback" not in os.read(screen, 10_000)
    os.close(screen)
    assert all(path.read_bytes().endswith(b"IEND\xaeB`\x82") for path in tmp_path.glob("plots/*"))
    assert list(tmp_path.rglob(".earmark-*")) == []
    assert (tmp_path / "out.tsv").read_text().startswith("filename\tonset")
