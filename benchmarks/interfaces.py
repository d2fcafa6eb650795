"""Time and peak memory of each feature through each interface, at the usual size and ten times it.

    python benchmarks/interfaces.py [--only REGEX] [--seed N]

`review`, `summary` and `listen` have scripts of their own. Every case is a fresh process on
synthetic input. For Python, the time is that of the call alone; for the others, of the whole
command. Memory is that of the largest process.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Nothing heavy is imported here: a child's peak memory starts at its parent's.
from earmark.registry import METHODS
from earmark.threads import thread_count

ROOT = Path(__file__).resolve().parents[1]
TIMED_CALL = """
import time, earmark
from pathlib import Path
{}
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


class Case(NamedTuple):
    """`before` runs untimed. A `size` of one text means that the case has no larger form."""

    feature: str
    interface: str
    size: tuple[str, ...]
    command: list[str]
    before: tuple[list[str], ...] = ()


def command_line(words: str) -> list[str]:
    return [sys.executable, "-m", "earmark", *shlex.split(words)]


def python(call: str, setup: str = "") -> list[str]:
    return [sys.executable, "-c", TIMED_CALL.format(setup, call)]


def workflow(words: str, directory: str = ".") -> list[str]:
    start = [sys.executable, "-m", "snakemake", "-s", str(ROOT / "Snakefile"), "-d", directory]
    return [*start, "--cores", str(thread_count()), *shlex.split(words)]


CLIPS, TAKES, LONG = ("50 clips", "500 clips"), ("8 × 15 s", "80 × 15 s"), ("6 min", "1 h")
EVENTS, ONCE = ("10,000 events", "100,000 events"), ("",)


def cases(scale: int) -> Iterator[Case]:
    yield Case("start-up", "command line", ONCE, command_line("--help"))
    yield Case("start-up", "python", ONCE, python("earmark.train, earmark.load"))
    yield Case("start-up", "workflow", ONCE, workflow("--list-target-rules"))
    setup = "from earmark.audio import features, reading; path = Path('long.wav')"
    yield Case(
        "reading", "python", LONG, python("sum(map(len, reading.sample_blocks(path)))", setup)
    )
    call = "sum(map(len, features.spectrogram_blocks(path, features.MelSettings())))"
    yield Case("features", "python", LONG, python(call, setup))
    for method in METHODS:
        yield from method_cases(method)
    yield Case("score", "command line", EVENTS, command_line("score true.tsv found.tsv"))
    call, setup = "score('true.tsv', 'found.tsv')", "from earmark import score"
    yield Case("score", "python", EVENTS, python(call, setup))

    paper = f"-n --configfile {shlex.quote(str(ROOT / 'config/paper.yaml'))} --config dataset=clips"
    yield Case(
        "dry run of the paper",
        "workflow",
        ("4 folds", "40 folds"),
        workflow(f"{paper} folds={4 * scale}"),
    )
    study = workflow(
        f"--configfile {shlex.quote(str(ROOT / 'tests/tiny.yaml'))} --config dataset=clips"
    )
    yield Case("smallest study", "workflow", CLIPS, study)
    yield Case("smallest study, nothing to do", "workflow", CLIPS, study, (study,))


def method_cases(method: str) -> Iterator[Case]:
    model = f"../{method}.earmark"
    trained = (command_line(f"train ../x1/clips -o {model} --method {method}"),)
    loaded = f"model = earmark.load({model!r}); import pandas"

    first = command_line(f"train clips -o new.earmark --method {method}")
    yield Case(
        f"{method} first run, compiling",
        "command line",
        CLIPS[:1],
        ["env", f"NUMBA_CACHE_DIR=cache-{method}", *first],
    )
    for data, size in [("clips", CLIPS), ("weak.tsv", TAKES), ("events.tsv", LONG)]:
        if (method, data) != ("exemplar-nmf", "weak.tsv"):
            command = command_line(f"train {data} -o new.earmark --method {method}")
            yield Case(f"{method} train {data}", "command line", size, command, trained)
    call = f"train('clips', {method!r})"
    yield Case(
        f"{method} train clips", "python", CLIPS, python(call, "from earmark import train"), trained
    )
    if method == "earmark":
        command = command_line(f"train weak.tsv --update {model} -o new.earmark")
        yield Case(f"{method} update", "command line", TAKES, command, trained)

    command = command_line(f"classify {model} clips/sound0/0.wav")
    yield Case(f"{method} classify", "command line", ("1 clip",), command, trained)
    for verb, audio, size in [("classify", "clips", CLIPS), ("detect", "long.wav", LONG)]:
        command = command_line(f"{verb} {model} {audio}")
        yield Case(f"{method} {verb}", "command line", size, command, trained)
        call = f"model.{verb}({audio!r})"
        yield Case(f"{method} {verb}", "python", size, python(call, loaded), trained)
    yield Case(
        f"{method} info --plot",
        "command line",
        ONCE,
        command_line(f"info {model} --plot classes.png"),
        trained,
    )
    if method == "earmark":
        command = command_line(f"detect {model} long.wav --plot long.png")
        yield Case(f"{method} detect --plot", "command line", LONG, command, trained)
        for audio in "long.flac", "long.mp3":
            command = command_line(f"detect {model} {audio}")
            yield Case(f"{method} detect {audio}", "command line", LONG, command, trained)
        for audio in "long.wav", "long.mp3":
            command = command_line(f"suggest {model} {audio}")
            yield Case(f"{method} suggest {audio}", "command line", LONG, command, trained)
        call = "model.suggest('long.wav')"
        yield Case(f"{method} suggest long.wav", "python", LONG, python(call, loaded), trained)

    options = f"labels=../../x1/clips recordings=../takes method={method}"
    annotate = workflow(f"annotate --config {options}", method)
    yield Case(f"{method} annotate", "workflow", TAKES, annotate, trained)
    if method == "earmark":
        yield Case(f"{method} annotate, nothing to do", "workflow", TAKES, annotate, (annotate,))
        before = (annotate, ["touch", "takes/0.wav"])
        yield Case(f"{method} annotate, one changed", "workflow", TAKES, annotate, before)


def run(command: list[str], folder: Path) -> tuple[float, float, float, str]:
    """Seconds, CPU seconds, peak megabytes and the output."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        log.seek(0)
        output = log.read()
    if status:
        sys.exit(f"{shlex.join(command)} failed:\n{output[-3000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, usage.ru_utime + usage.ru_stime, megabytes, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="matches feature, interface, size"
    )
    parser.add_argument("--seed", type=int, default=0, help="draws the sounds")
    options = parser.parse_args()
    print(f"{thread_count()} threads, synthetic audio at 44.1 kHz\n")
    print("| Feature | Interface | Size | Seconds | CPU s | Peak MB |\n|---|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        maker = Path(__file__).resolve().with_name("interface_inputs.py")
        run([sys.executable, str(maker), scratch, str(options.seed)], ROOT)
        done: set[tuple[str, ...]] = set()

        def prepare(command: list[str], folder: Path) -> None:
            key = (*command, "" if "train" in command else str(folder))  # models are shared
            if key not in done:
                run(command, folder)
            done.add(key)

        for pair in zip(cases(1), cases(10), strict=True):
            for case, size, scale in zip(pair, pair[0].size, (1, 10), strict=False):
                name, folder = (
                    f"{case.feature} | {case.interface} | {size}",
                    Path(scratch, f"x{scale}"),
                )
                if not re.search(options.only, name.replace(" | ", " ")):
                    continue
                for command in case.before:
                    prepare(command, folder)
                seconds, cpu, megabytes, output = run(case.command, folder)
                done.add((*case.command, str(folder)))
                if case.interface == "python":
                    seconds = float(output.split()[-1])
                print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
