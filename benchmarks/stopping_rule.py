"""Accuracy under the study's stopping rule, beside accuracy at convergence.

    python benchmarks/stopping_rule.py results/NAME

It reads the folds and features of a finished quick study, and trains a sample of the paper's
settings twice on each fold.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import yaml

from earmark_study.classification.accuracy import Setting
from earmark_study.classification.nmd import lrm_nmd
from earmark_study.classification.trial import Fold
from earmark_study.config import canonical

CONVERGED = {"iterations": 1000, "tolerance": 1e-7}


def single(n_train: int | str, sparsity: float, weight: float, snr: int | str = "clean") -> Setting:
    return Setting("single", "lrm-nmd", snr, None, n_train, None, sparsity, weight)


def weak(
    n_labels: int, sparsity: float, weight: float, snr: int | str = "clean", overlap: int = 0
) -> Setting:
    return Setting("weak", "lrm-nmd", snr, overlap, None, n_labels, sparsity, weight)


SAMPLE = [
    single("all", 5, 100),
    single(3, 10, 10),
    single(5, 5, 100, snr=10),
    single(2, 0, 100),
    weak(5, 5, 5),
    weak(1, 5, 5),
    weak(5, 5, 0),
    weak(3, 5, 5, snr=10, overlap=50),
]


def measure(results: Path, setting: Setting, nmd: dict) -> tuple[float, float]:
    """The mean accuracy over the folds, and the CPU seconds of one training and test."""
    work, began, accuracies = results / "work", time.process_time(), []
    features = work / "features" / "paper" / f"{setting.snr}.npz"
    for plan in sorted(work.glob("folds/*.json")):
        fold = Fold.load(int(plan.stem), 0, str(work / "corpus.json"), str(plan), str(features))
        trial = fold.trial(setting)
        accuracies.append(100 * np.mean(lrm_nmd(trial, **nmd) == trial.answers))
    return float(np.mean(accuracies)), (time.process_time() - began) / len(accuracies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    results = parser.parse_args().results
    config = Path(__file__).parents[1] / "config" / "config.yaml"
    nmd = canonical(yaml.safe_load(config.read_text()))["nmd"]

    print(*Setting._fields, "stopped", "converged", "difference", "cpu_s", "cpu_s", sep="\t")
    differences = []
    for setting in SAMPLE:
        stopped, quick = measure(results, setting, nmd)
        converged, slow = measure(results, setting, nmd | CONVERGED)
        differences.append(stopped - converged)
        figures = [f"{x:.1f}" for x in (stopped, converged, stopped - converged, quick, slow)]
        print(*("" if cell is None else cell for cell in setting), *figures, sep="\t", flush=True)
    print(f"mean difference {np.mean(differences):+.2f}, largest {max(differences, key=abs):+.2f}")


if __name__ == "__main__":
    main()
