"""The detection study for any method: train on clean audio, find events, and score them."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, cast

import numpy as np

from earmark import streaming
from earmark.events.metrics import METRICS, Score, score_events
from earmark.files import read_json, write_tsv
from earmark.labels.annotation import Event
from earmark.model import Method, Options
from earmark.trained import Model
from earmark.training import fit
from earmark_study.datasets.dcase_scenes import SceneFile, SceneSet

Found = Mapping[str, Sequence[Event]]  # by the scene's path


def train(method: str, scenes: SceneSet, seed: int, step: int | None = None) -> Model:
    """As `earmark train` does with `method` and `seed`, on the training audio of `scenes`.

    `step` is the exemplar detector's, between its atoms.
    """
    model = fit(scenes.training, method, Options(seed=seed, estimate=False))
    if step:
        model.fitted = cast(Any, model.fitted).with_step(step)
    return model


def find_events(model: Method, scenes: SceneSet) -> Found:
    """What `earmark detect` finds in `scenes` with `model` and its defaults."""
    return {
        scene.path: [
            Event(*one[:3]) for one in streaming.find_events(model, None, Path(scene.path))
        ]
        for scene in scenes.scenes
    }


def load_found(path: str) -> Found:
    """The events in the JSON file `path`."""
    return {scene: [Event(*event) for event in events] for scene, events in read_json(path).items()}


def score_scenes(scenes: Sequence[SceneFile], found: Found) -> list[Score]:
    """Score `found`, pooled over `scenes`; live ones are averaged over files and annotators."""
    if not scenes[0].live:
        references = {scene.path: scene.references[0] for scene in scenes}
        return score_events(references, {path: found[path] for path in references})
    each = [
        [row[1:] for row in score_events({0: reference}, {0: found[scene.path]})]
        for scene in scenes
        for reference in scene.references
    ]
    return [Score(name, *row) for name, row in zip(METRICS, np.mean(each, 0).tolist(), strict=True)]


def write_table(scenes: SceneSet, found: Mapping[str, Found], path: str) -> None:
    """Write `detection.tsv` to `path`, from what each method `found` in `scenes`."""
    ordered = sorted(scenes.scenes, key=_place)
    rows = [
        [method, *condition, score.metric, *(f"{value:.2f}" for value in score[1:])]
        for method, events in found.items()
        for condition, members in groupby(ordered, lambda scene: scene[1:4])
        for score in score_scenes(list(members), events)
    ]
    write_tsv(path, [["method", "split", "snr", "density", *Score._fields], *rows])


def _place(scene: SceneFile) -> tuple[str, float, int, str]:
    rank = {"low": 1, "medium": 2, "high": 3}.get(scene.density or "", 0)
    return scene.split, -np.inf if scene.snr is None else scene.snr, rank, scene.density or ""
