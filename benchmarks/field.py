"""Accuracy on any labelled recordings, from more and less patient labelling, beside two peers.

A SET is a folder with train/ and test/. Each holds timed events, lists of classes, or folders of
clips, in any form that `earmark train` reads. A folder of such sets may stand for all of them.
Every method is trained with its default settings, and the table goes to standard output.

score            Timed events: event F. A hit has the right class and an intersection over union of
                 0.3, or 0.1 after weak labels, which do not show where the ends belong. If the set
                 holds a file named onsets_only, a hit has its onset within 50 ms instead.
                 Lists: F over the pairs of a recording and a class. Clips: accuracy.
sequence_errors  The edit distance from the found labels to the true ones, per 100 true events.
alarms           Events a minute in the --background, which must hold none of the classes.
train_seconds    The wall time of the last training.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby, product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from field_labels import REGIMES, Labeller, describe_regimes
from field_sets import FieldSet, find_sets, measure_alarms, read_set

import earmark
from earmark.labels.tables import table_text

FIGURES = ("score", "precision", "recall", "sequence_errors", "alarms", "train_seconds")


class Contender(NamedTuple):
    """A method under test.

    Its `train(data, seed=..., encoder=...)` gets a folder or a DataFrame, which `read_all` reads.
    What it returns needs `detect` for timed events and lists, `classify` for clips, and `suggest`
    for the regime `review`. Each gets a list of paths, and answers as `earmark`'s model does.
    """

    train: str  # module:function, where the module may lie beside this file
    kinds: tuple[str, ...] = ("timed", "lists", "clips")  # of sets
    regimes: tuple[str, ...] = tuple(REGIMES)
    needs_encoder: bool = False


METHODS = {
    "earmark": Contender("earmark:train"),
    "correlation": Contender("field_correlation:train", ("timed",), ("all", "start", "five")),
    "linear": Contender("linear_head:train", ("lists", "clips"), needs_encoder=True),
}


class Case(NamedTuple):
    folder: Path
    method: str
    regime: str
    seed: int
    encoder: str | None = None
    background: Path | None = None


def measure(case: Case) -> dict[str, float]:
    """The `FIGURES` that apply to one case."""
    field, seconds = read_set(case.folder), []
    learn: Callable[..., Any] = resolve_name(METHODS[case.method].train)

    def train(data: Path | pd.DataFrame) -> Any:
        start = time.perf_counter()
        model = learn(data, seed=case.seed, encoder=case.encoder)
        seconds.append(time.perf_counter() - start)
        return model

    with tempfile.TemporaryDirectory() as scratch:
        labeller = Labeller(field, Path(scratch), np.random.default_rng(case.seed), train)
        model = train(labeller.data(case.regime))
    figures = field.assess(model, after_weak_labels=case.regime == "weak")
    if case.background:
        figures |= measure_alarms(model, field, case.background)
    return figures | {"train_seconds": seconds[-1]}


def cases_for(field: FieldSet, options: argparse.Namespace) -> Iterator[Case]:
    for name, regime in product(options.methods, options.labels):
        method = METHODS[name]
        suits = field.kind in method.kinds and field.kind in REGIMES[regime].kinds
        if suits and regime in method.regimes and (options.encoder or not method.needs_encoder):
            for seed in options.seeds:
                yield Case(field.folder, name, regime, seed, options.encoder, options.background)


def measure_all(cases: list[Case], jobs: int) -> Iterator[dict[str, float]]:
    if jobs == 1:
        yield from map(measure, cases)
        return
    os.environ["OMP_NUM_THREADS"] = "1"  # for the workers, which start afresh
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(measure, cases)


def report(cases: list[Case], results: Iterator[dict[str, float]]) -> None:
    """A row for each case as it ends, and one for the mean of several seeds."""

    def show(case: Case, seed: object, figures: dict[str, float]) -> None:
        cells = [f"{figures[name]:.1f}" if name in figures else "" for name in FIGURES]
        row = [case.folder.resolve().name, case.method, case.regime, str(seed), *cells]
        print(table_text(row, []), end="", flush=True)

    print("set", "method", "labels", "seed", *FIGURES, sep="\t", flush=True)
    for _, same in groupby(cases, lambda case: case._replace(seed=0)):
        runs = []
        for case in same:
            runs.append(next(results))
            show(case, case.seed, runs[-1])
        if len(runs) > 1:
            show(case, "mean", pd.DataFrame(runs).mean().to_dict())


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=describe_regimes(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sets", nargs="+", type=Path, metavar="SET")
    usual = [name for name in REGIMES if name not in ("review", "random")]
    add("--labels", nargs="+", choices=REGIMES, default=usual, help="default: the first five")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS), help="default: all")
    add("--seeds", nargs="+", type=int, default=[0, 1, 2], help="for the labels and the training")
    add("--encoder", help="as for earmark train")
    add("--background", type=Path, metavar="FOLDER", help="audio in which to count alarms")
    add("--jobs", type=int, default=1, help="cases at once, each on a single thread")
    options = parser.parse_args(arguments)
    try:
        if options.background and not options.background.exists():
            raise earmark.InputError(f"{options.background}: no such folder")
        sets = map(read_set, find_sets(options.sets))
        if not (cases := [case for field in sets for case in cases_for(field, options)]):
            raise earmark.InputError("none of these methods and labels suits these sets")
        report(cases, measure_all(cases, options.jobs))
    except earmark.InputError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
