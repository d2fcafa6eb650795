"""Any method of the command line as a row of the study. It gets no isolated clip to start from."""

from pkgutil import resolve_name
from typing import Final

import numpy as np

from earmark.errors import InputError
from earmark.examples import Example
from earmark.labels.annotation import Annotation
from earmark.model import Options
from earmark_study.classification.trial import Trial


def classify(trial: Trial, model: str) -> np.ndarray:
    """The class of each test clip of `trial`, by the method that `model` names as `module:name`."""
    names = np.array(trial.classes)
    method = resolve_name(model)
    extent: Final = "clip" if trial.setting.mode == "single" else "somewhere"
    if extent not in method.extents:
        raise InputError(f"experiments: {trial.setting.method} has no {trial.setting.mode} mode")
    examples = [
        Example(segment, Annotation.of_labels(names[row].tolist(), extent))
        for segment, row in zip(trial.segments, trial.labels, strict=True)
    ]
    options = Options(seed=trial.seed, detector=False, estimate=False)
    fitted = method.fit_spectrograms(examples, trial.features, options)
    return np.array([trial.classes.index(fitted.classify_spectrogram(x)[0]) for x in trial.tests])
