"""The commands and the code in the README and in docs/, run as they stand."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import sounds

import earmark
from earmark import registry, storage
from earmark.labels.data import read_data

ROOT = Path(__file__).parents[1]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def record_as_listed(table, folder):
    """Synthetic recordings that hold each listed class three times, and their true events."""
    (folder / "labels.csv").write_text(table)
    rng, truth = np.random.default_rng(0), {}
    for name, listed in list(csv.reader(table.splitlines()))[1:]:
        labels = rng.permutation(list(filter(None, listed.split(","))) * 3).tolist()
        samples, truth[name] = sounds.scene(labels, rng)
        sounds.write(folder / name, samples)
    return truth


def test_the_readme_from_install_to_events(tmp_path):
    first_screen = (ROOT / "README.md").read_text().split("\n## ")[0]
    start, review, use = blocks(first_screen, "sh")
    install, demo = start.splitlines()
    # The dependencies are this environment's, so that the test needs no network.
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    subprocess.run([sys.executable, "-m", *install.split(), *offline], cwd=ROOT, check=True)
    for extra in "snakemake", "librosa", "sklearn", "jinja2":
        (site / f"{extra}.py").write_text("raise ImportError")
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": f"{site}/bin:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", demo], cwd=tmp_path, env=environment, check=True)
    folder = tmp_path / "earmark-demo"
    there = {"cwd": folder, "env": environment}
    (folder / "events.tsv").unlink()
    subprocess.run(["sh", "-ec", use], check=True, **there)
    script = blocks(first_screen, "python")[0] + "print(earmark.__file__, len(events))"
    printed = subprocess.check_output([sys.executable, "-c", script], **there)

    events = pd.read_csv(folder / "events.tsv", sep="\t")
    assert printed.decode().split() == [str(site / "earmark/__init__.py"), str(len(events))]
    assert earmark.score(folder / "truth.tsv", folder / "events.tsv", per_class=True).f.min() > 85
    assert (folder / "activity.png").exists()
    command = [site / "bin/earmark", *review.split()[1:], "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **there) as server:
        try:
            address = next(word for line in server.stdout for word in line.split() if "://" in word)
            assert b"<title>" in urllib.request.urlopen(address).read()
        finally:
            server.terminate()


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "config/README.md"]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in anchors, (page.name, name, anchor)


def test_the_commands_for_ones_own_recordings(
    cli, tmp_path, clip_folder, recording_folder, short_training
):
    page = (ROOT / "docs/recordings.md").read_text()
    shutil.copytree(clip_folder, "clips")
    shutil.copytree(recording_folder, "labelled")
    record_as_listed('filename,event_labels\nrecordings/monday.wav,"beep,knock"', tmp_path)
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("earmark ")]
    assert {command[0] for command in commands} == {
        "train",
        "detect",
        "classify",
        "suggest",
        "info",
    }
    for command in commands:
        assert (run := cli(*command)).status == 0, run.err


def test_the_example_tables(tmp_path):
    for name in "a.wav", "b.wav":
        sounds.write(tmp_path / name, np.zeros(2 * sounds.RATE))
    labels = []
    for table in blocks((ROOT / "docs/formats.md").read_text(), "csv"):
        (tmp_path / "table.csv").write_text(table)
        labels += [annotation.labels for _, annotation in read_data(tmp_path / "table.csv")]
    assert labels == [("dog", "door"), (), ("dog",), (), ("dog",), ()]


def test_the_example_of_a_new_method(tmp_path, clip_folder, monkeypatch):
    code, name, layout = blocks((ROOT / "docs/architecture.md").read_text(), "python")
    monkeypatch.setitem(sys.modules, "earmark.template", module := ModuleType("earmark.template"))
    exec(code, vars(module))
    for table, line in ((registry.METHODS, name), (storage.LAYOUTS, layout)):
        monkeypatch.setitem(table, *eval(f"{{{line}}}", vars(storage)).popitem())
    earmark.train(clip_folder, "template", output=tmp_path / "model")
    model = earmark.load(tmp_path / "model")
    assert model.estimate == dict.fromkeys(sounds.CLASSES, 1)
    assert model.classify(clip_folder / "knock").event_label.tolist() == ["knock"] * 4
    samples, events = sounds.scene(["beep", "knock"], np.random.default_rng(0))
    found = model.detect((samples, sounds.RATE))
    np.testing.assert_allclose(found.onset, [onset for onset, *_ in events], atol=0.05)
