"""Running the settings of one job, each distinct training once."""

import time
from collections.abc import Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from earmark.files import read_json, write_json
from earmark_study.classification.accuracy import Setting
from earmark_study.classification.trial import Fold

_SECONDS_BETWEEN_SAVES = 10  # what a killed job can lose


def run_batch(
    fold: Fold,
    settings: Iterable[Setting],
    classify: str,
    options: dict[str, Any],
    code: str,
    path: str,
) -> None:
    """Write a row for each setting, with the true and the predicted class of each test clip.

    Snakemake deletes `path` whenever the list of settings changes, so the predictions are also kept
    beside it as the job goes. A later job uses them, if the code, the options and the input
    files are the same.

    Args:
        fold: The data.
        settings: What to run on it.
        classify: The method's function, as `module:name`.
        options: Its keyword arguments.
        code: A digest of its source.
        path: The JSON file to write.
    """
    settings = list(dict.fromkeys(map(fold.possible, settings)))
    memory = Path(path).with_suffix(".kept")
    basis, request = repr([code, classify, options, fold.seed, fold.stamp]), repr(settings)
    kept = read_json(memory) if memory.exists() else {}
    # If a finished job is asked for the same settings again, the user has forced it to run.
    usable = kept.get("basis") == basis and kept["request"] != request
    predictions = kept["predictions"] if usable else {}

    rows, saved = [], time.monotonic()
    for setting in settings:
        trial = fold.trial(setting)
        # With η = 0 the labels play no part, so one training serves every n_labels.
        training = str(setting._replace(n_labels=None) if setting.label_weight == 0 else setting)
        if training not in predictions:
            began = time.process_time()
            predictions[training] = resolve_name(classify)(trial, **options).tolist()
            print(f"{time.process_time() - began:.2f} s of CPU: {training}")
        if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            write_json(memory, {"basis": basis, "request": None, "predictions": predictions})
            saved = time.monotonic()
        rows.append(
            setting._asdict()
            | {
                "fold": fold.number,
                "accuracy": round(100 * np.mean(predictions[training] == trial.answers), 3),
                "answers": trial.answers.tolist(),
                "predictions": predictions[training],
            }
        )
    write_json(memory, {"basis": basis, "request": request, "predictions": predictions})
    write_json(path, rows)
