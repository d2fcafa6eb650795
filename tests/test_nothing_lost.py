"""No run destroys earlier results, and none repeats work that it has finished."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from sounds import CLASSES, scene, write

import earmark
from earmark import applying, files
from earmark.cli.outputs import below_common
from earmark.events import plots

# Runs the command, and sends itself a signal when it comes to 2.wav.
STOPPED = """
import os, sys
from earmark import applying
from earmark.cli import main
real = applying.find_events
def stop(model, threshold, audio, advance):
    if str(audio).endswith("2.wav"):
        os.kill(os.getpid(), int(sys.argv[1]))
    return real(model, threshold, audio, advance)
applying.find_events = stop
main(sys.argv[2:])
"""


@pytest.fixture
def detect(cli, model_file, monkeypatch):
    """Runs `detect` on four takes. Gives the run, and the takes that the model was applied to."""
    shutil.copy(model_file, "m")
    for number in range(4):
        write(f"in/{number}.wav", scene(CLASSES, np.random.default_rng(number))[0])
    real, done = applying.find_events, []

    def counted(model, threshold, audio, advance):
        done.extend([] if isinstance(audio, tuple) else [int(Path(str(audio)).stem)])
        return real(model, threshold, audio, advance)

    def run(*arguments):
        done.clear()
        return cli("detect", "m", *arguments), sorted(done)

    monkeypatch.setattr(applying, "find_events", counted)
    return run


def hidden():
    return sorted(Path().rglob(".*"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_goes_on_where_it_was(detect, number):
    Path("out.tsv").write_text("older")
    command = [
        sys.executable,
        "-c",
        STOPPED,
        str(int(number)),
        "detect",
        "m",
        "in",
        "-o",
        "out.tsv",
    ]
    one_at_a_time = os.environ | {"OMP_NUM_THREADS": "1"}
    assert subprocess.run(command, env=one_at_a_time, capture_output=True).returncode == -number
    assert Path("out.tsv").read_text() == "older"
    assert detect("in", "-o", "out.tsv") == ((0, "", ""), [2, 3])
    assert Path("out.tsv").read_text() == detect("in")[0].out
    assert hidden() == []


@pytest.mark.parametrize("output", [["-o", "out.tsv"], ["--format", "raven", "-o", "out"]])
def test_old_work_is_used_only_where_nothing_has_changed(detect, output):
    def done(*more):
        return detect("in", "gone.wav", *output, *more)[1]

    assert (done(), done()) == ([0, 1, 2, 3], [])
    before = Path("in/1.wav").stat()
    Path("in/1.wav").write_bytes(Path("in/1.wav").read_bytes()[:-2] + b"\1\1")
    os.utime("in/1.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert done() == [1]
    for kept in hidden()[0].iterdir():
        kept.write_bytes(bytes(9))
    assert done() == done("--threshold", 0.6) == [0, 1, 2, 3]
    model = earmark.load("m")
    model.classes[0] = "bleep"
    model.save("m")
    assert done() == [0, 1, 2, 3]


@pytest.mark.parametrize("command", ["detect", "classify"])
@pytest.mark.parametrize("audio", ["mistyped", "empty", "bad.wav"])
def test_a_run_that_reads_nothing_writes_nothing(cli, model_file, command, audio):
    Path("out.tsv").write_text("older")
    Path("empty").mkdir()
    Path("bad.wav").write_text("words")
    for output in "out.tsv", "new/out.tsv":
        run = cli(command, model_file, audio, "-o", output)
        assert run.status == 1 and run.err.startswith(f"Error: {audio}: ")
    assert Path("out.tsv").read_text() == "older"
    assert sorted(map(str, Path().iterdir())) == ["bad.wav", "empty", "out.tsv"]


def test_a_truncated_file_gives_its_events_and_is_named_each_time(detect):
    whole = detect("in/0.wav")[0].rows
    Path("in/0.wav").write_bytes(Path("in/0.wav").read_bytes()[: -2 * 23_000])
    for expected in [0], []:
        run, done = detect("in/0.wav", "--format", "audacity", "-o", "0.txt", "--plot", "0.png")
        assert (run.status, done) == (1, expected)
        assert run.err.startswith("Error: in/0.wav: is truncated") and "\n" not in run.err
        labels = [line.split()[2] for line in Path("0.txt").read_text().splitlines()]
        assert labels[:2] == [row["event_label"] for row in whole[:2]] == list(CLASSES[:2])
    assert Path("0.png").exists()
    with pytest.raises(earmark.InputError, match="truncated") as error:
        earmark.load("m").detect("in/0.wav")
    assert error.value.results.event_label.tolist() == labels


def test_a_picture_that_fails_loses_nothing_else(detect, monkeypatch):
    def save(figure, path, suffix):
        path.write_text("half")
        if figure.axes[0].get_title("left") == "in/1.wav":
            raise OverflowError("too much\nto draw")

    monkeypatch.setattr(plots, "save_figure", save)
    run, _ = detect("in", "-o", "out.tsv", "--plot", "plots")
    assert run == (1, "", "Error: plots/1.png: could not be drawn (too much to draw)")
    assert sorted(path.name for path in Path("plots").iterdir()) == ["0.png", "2.png", "3.png"]
    assert Path("out.tsv").read_text() == detect("in")[0].out


def test_an_unreadable_subfolder_is_named_and_skipped(detect, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path)

    write("in/locked/9.wav", np.ones(99))
    monkeypatch.setattr(os, "scandir", scandir)
    run, done = detect("in")
    assert (run.status, run.err, done) == (1, "Error: in/locked: Permission denied", [0, 1, 2, 3])
    assert len(run.rows) == 12


@pytest.mark.parametrize(
    "output",
    [
        ["-o", "m/below.tsv"],
        ["-o", "/proc/out.tsv"],
        ["-o", f"new/{'x' * 300}.tsv"],
        ["-o", "circle"],
        ["-o", "both", "--plot", "both"],
        ["--plot", "m/plots"],
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(detect, output):
    Path("circle").symlink_to("circle")
    run, done = detect("in", *output)
    assert (run.status, done) == (1, []) and output[-1] in run.err


def test_only_abandoned_drafts_are_cleared(tmp_path):
    script = """
import sys
from earmark.files import atomic
with atomic(sys.argv[1]) as draft:
    draft.write_text("half")
    print(draft.name, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "a"], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", script, tmp_path / "b"], **pipes) as alive,
    ):
        _, busy = (process.stdout.readline().strip() for process in (killed, alive))
        killed.kill()
        killed.wait()
        elsewhere, old = (f".earmark-00000000-{killed.pid}-{digit * 12}.tsv" for digit in "12")
        for name in elsewhere, old, ".earmark-notes":
            (tmp_path / name).touch()
        for name in old, ".earmark-notes":
            os.utime(tmp_path / name, (0, 0))
        files.write_text(tmp_path / "c", "")
        assert {path.name for path in tmp_path.iterdir()} == {
            busy,
            elsewhere,
            ".earmark-notes",
            "c",
        }


def test_recordings_on_two_drives_get_a_folder_each():
    names = [PureWindowsPath(name) for name in ("C:/in/a.wav", "D:/in/a.wav", "//nas/in/a.wav")]
    below = below_common([name.parent for name in names], names)
    assert [name.as_posix() for name in below] == ["C/in/a.wav", "D/in/a.wav", "nas_in/a.wav"]


def test_nothing_needs_the_calls_that_windows_lacks(tmp_path):
    script = """
import os, sys
from earmark import jit
del os.getuid
sys.modules["resource"], sys.platform = None, "win32"
from job_log import log_to
log_to(sys.argv[1])
print(jit._private_folder().name)
"""
    scripts = Path(__file__).parents[1] / "workflow/scripts"
    subprocess.run([sys.executable, "-c", script, tmp_path / "log"], cwd=scripts, check=True)
    assert (tmp_path / "log").read_text().startswith("earmark\nIn all: ")
