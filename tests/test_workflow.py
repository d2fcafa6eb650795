"""The whole DAG on a tiny config, from a copy of the checkout that the tests may edit."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from loopback import server, wav_bytes, zipped  # noqa: F401
from small_corpus import write_tone, write_tones

from earmark_study.datasets import nar

ROOT = Path(__file__).parents[1]
WEAK = {"mode": "weak", "method": "lrm-nmd", "n_labels": [1, 5], "label_weight": [5]}
SVM = {"mode": "single", "method": "svm", "only_snr": "clean"}
PUBLISHING = {"accuracy": 1, "tables": 1, "figures": 1, "report": 1}


class Study:
    def __init__(self, home):
        self.home, self.checkout = home, home / "my checkout"
        for part in ("src", "workflow", "config", "profiles", "envs"):
            shutil.copytree(ROOT / part, self.checkout / part)
        shutil.copy(ROOT / "Snakefile", self.checkout)
        self.clips = write_tones(home / "my clips", classes=("a", "$b^$", "<c>", "NA"))
        self.directory = home / "my runs"

    @property
    def results(self):
        return self.directory / "results" / "my clips"

    def command(self, *arguments, cores=2, **changes):
        config = yaml.safe_load((ROOT / "tests" / "tiny.yaml").read_text())
        config |= {"dataset": str(self.clips), "snr": ["clean"], "experiments": [WEAK, SVM]}
        (file := self.home / "config.yaml").write_text(yaml.safe_dump(config | changes))
        return [
            *(sys.executable, "-m", "snakemake", "--snakefile", self.checkout / "Snakefile"),
            *("--configfile", file, "--directory", self.directory, f"--cores={cores}", *arguments),
        ]

    def run(self, *arguments, fails=False, **changes):
        done = subprocess.run(self.command(*arguments, **changes), capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def jobs(self, *arguments, **changes):
        """How many jobs of each rule a run would start."""
        plan = self.run("--dry-run", *arguments, **changes)
        return Counter(re.findall(r"^(?:local)?rule (?!all:)(\w+):", plan, re.MULTILINE))

    def rows(self):
        return (self.results / "accuracy.tsv").read_text().splitlines()

    def exhibits(self):
        files = [*self.results.glob("tables/*"), *self.results.glob("figures/*")]
        return {file.name: file.read_bytes() for file in files}


@contextmanager
def edited(path):
    original = path.read_bytes()
    path.write_bytes(original + b"\n# an edit\n")
    try:
        yield
    finally:
        path.write_bytes(original)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def test_a_change_costs_only_what_depends_on_it(study, subtests):
    study.run()
    first_rows, first_exhibits = study.rows(), study.exhibits()
    source = study.checkout / "src" / "earmark"

    with subtests.test("the first run makes every output"):
        assert [row.split("\t")[:-1] for row in first_rows] == [
            [
                "mode",
                "method",
                "fold",
                "snr",
                "overlap",
                "n_train",
                "n_labels",
                "sparsity",
                "label_weight",
            ],
            ["single", "svm", "1", "clean", "", "3", "", "", ""],
            ["weak", "lrm-nmd", "1", "clean", "0", "", "1", "5", "5"],
            ["weak", "lrm-nmd", "1", "clean", "0", "", "3", "5", "5"],
        ]
        assert {"table-3.tsv", "figure-3.png", "confusion-lrm-nmd.png"} <= set(first_exhibits)
        page = (study.results / "report.html").read_text()
        assert "&lt;c&gt;" in page
        assert "Beside the paper" not in page

    with subtests.test("a second run does nothing, however the config is spelt"):
        os.utime(source / "nmf" / "engines" / "updates.py")
        os.utime(study.clips / "a" / "0.wav")
        respelt = [WEAK | {"label_weight": 5.0}, SVM]
        assert not study.jobs("--config", "snr=[clean]", "nmd={lags: 12}")
        assert study.jobs(experiments=respelt) == {"report": 1}  # it quotes the config

    with (
        subtests.test("editing a plot redraws"),
        edited(source.with_name("earmark_study") / "report" / "figures.py"),
    ):
        assert study.jobs() == {"figures": 1, "report": 1}

    with (
        subtests.test("editing the engine retrains"),
        edited(source / "nmf" / "engines" / "simd.py"),
    ):
        assert study.jobs() == {"classify": 1, "atoms": 1, **PUBLISHING}

    with subtests.test("other features redo what comes after them"):
        jobs = study.jobs(features={"bands": 20})
        assert jobs == {"features": 1, "classify": 2, "atoms": 1, **PUBLISHING}

    with subtests.test("a replaced clip is noticed, even at the same size and date"):
        clip = study.clips / "a" / "0.wav"
        original, stat = clip.read_bytes(), clip.stat()
        clip.write_bytes(original[:-200] + bytes(200))
        os.utime(clip, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        assert study.jobs()["classify"] == 2
        clip.write_bytes(original)

    with subtests.test("an added clip is noticed"):
        write_tone(study.clips / "a" / "new.wav", 500)
        assert study.jobs()["classify"] == 2
        (study.clips / "a" / "new.wav").unlink()

    more = {"experiments": [WEAK | {"label_weight": [0, 5]}, SVM]}
    with subtests.test("a new SNR, η or fold computes only what is new"):
        jobs = study.jobs("--config", "snr=[clean,10]")
        assert jobs == {"features": 1, "classify": 1, **PUBLISHING}
        assert study.jobs(**more) == {"classify": 1, **PUBLISHING}
        assert study.jobs(folds=2) == {"folds": 1, "classify": 2, **PUBLISHING}
        study.run(snr=["clean", 10], **more)
        assert set(first_rows) < set(study.rows())
        assert "figure-8.png" in study.exhibits()

    with subtests.test("a smaller config leaves nothing stale"):
        (study.results / "detection.tsv").write_text("from a run with detection")
        study.run()
        assert (study.rows(), study.exhibits()) == (first_rows, first_exhibits)
        assert not (study.results / "detection.tsv").exists()

    with subtests.test("snakemake --report"):
        study.run("--report", study.home / "snakemake.html")
        assert "figure-3.png" in (study.home / "snakemake.html").read_text()

    with subtests.test("a run that fails names the clip and withdraws the old results"):
        (study.clips / "a" / "broken.wav").write_text("not audio")
        output = study.run(fails=True)
        assert re.search(r"Error: .*broken\.wav", output)
        assert "Traceback" not in output
        assert [path.name for path in study.results.iterdir()] == ["work"]


def test_a_killed_run_resumes_to_the_result_of_any_number_of_cores(study):
    settings = {"folds": 2, "snr": [0], "experiments": [WEAK]}
    study.run("accuracy", cores=1, **settings)
    expected = study.rows()

    study.directory = study.home / "killed"
    command = study.command("accuracy", cores=1, **settings)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        while len(logs := list(study.directory.glob("logs/*/classify/**/*.log"))) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGSTOP)
        try:
            assert "Another run" in study.run("accuracy", fails=True, **settings)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    interrupted = max(logs, key=os.path.getmtime).relative_to(study.directory / "logs" / "my clips")
    half_written = study.results / "work" / interrupted.with_suffix(".json")
    half_written.parent.mkdir(parents=True, exist_ok=True)
    half_written.write_text('[{"mode": "we')

    assert study.jobs("accuracy", **settings) == {"classify": 1, "accuracy": 1}
    study.run("accuracy", cores=8, **settings)
    assert study.rows() == expected


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"foldz": 2}, "foldz"),
        ({"experiments": [WEAK | {"lable_weight": 1}]}, "lable_weight"),
        ({"snr": ["claen"]}, "claen"),
        ({"dataset": "nra"}, "nra is not a folder, nor one of demo, nar"),
    ],
)
def test_a_mistake_in_the_config_is_named_before_any_job(study, changes, named):
    output = study.run(fails=True, **changes)
    assert named in output
    assert "Traceback" not in output
    assert not (study.directory / "logs").exists()


def test_nar_comes_from_its_source_or_not_at_all(study, server):  # noqa: F811
    settings = {"dataset": "nar", "source": f"{server.url}/nar.zip"}
    settings["experiments"] = [{"mode": "single", "method": "s-nmd", "n_train": 1}]
    assert "--config source=PATH" in study.run(fails=True, **settings)
    assert not list(study.directory.glob("results/**/*.*"))

    ramp = [n / 4000 for n in range(2000)]
    server.files["/nar.zip"] = zipped(
        {
            f"{name}/{name}{n}.wav": wav_bytes(ramp[:: c + 1], 48_000)
            for c, (name, count) in enumerate(nar.CLASSES.items())
            for n in range(count)
        }
    )
    study.run("tables", **settings)
    made = study.directory / "results/nar/work/exhibits/tables/published-text.tsv"
    assert made.read_text().splitlines()[1].startswith("single\ts-nmd\tclean\t1\t5\t81\t")


def test_the_papers_grid_is_about_a_hundred_jobs(study):
    paper = yaml.safe_load((ROOT / "config" / "paper.yaml").read_text())
    jobs = study.jobs(**paper | {"dataset": "demo"})
    assert jobs["folds"] == 4
    assert 80 < jobs.total() < 150
