"""The five-dimensional grid search of Gemmeke et al., on development scenes alone.

The two sparsity weights decide the likelihoods, which are stored. The other three settings only
decode them. The best setting has the highest mean F over the five metrics. Throughout, `model`
has been trained on the training audio of `scenes`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.features import spectrogram
from earmark.events.viterbi import transitions, viterbi
from earmark.files import atomic, read_json
from earmark.labels.annotation import Event
from earmark.nmf.exemplar_nmf import ExemplarNmf
from earmark_study.datasets.dcase_scenes import DEVELOPMENT, SceneFile, SceneSet
from earmark_study.detection.scoring import Found, score_scenes

Trial = dict[str, float]  # the five settings, and `f`


def tuning_scenes(scenes: SceneSet) -> list[SceneFile]:
    """The development scenes; where some are live, only those, as in the paper."""
    development = [scene for scene in scenes.scenes if scene.split == DEVELOPMENT]
    return [scene for scene in development if scene.live] or development


def likelihoods(model: ExemplarNmf, scene: SceneFile) -> np.ndarray:
    """The likelihoods of a whole `scene` at once, since the paper scales them by their maximum."""
    return model.likelihoods(spectrogram(Path(scene.path), model.features)).astype(np.float32)


def save_likelihoods(model: ExemplarNmf, scenes: SceneSet, path: str) -> None:
    """Write the likelihoods of the tuning scenes to `path`."""
    with atomic(path) as draft:
        np.savez(draft, *(likelihoods(model, scene) for scene in tuning_scenes(scenes)))


def load_likelihoods(scenes: SceneSet, path: str) -> dict[str, np.ndarray]:
    """What `save_likelihoods` wrote to `path`, by scene."""
    with np.load(path) as stored:
        return {scene.path: stored[f"arr_{i}"] for i, scene in enumerate(tuning_scenes(scenes))}


def search(
    model: ExemplarNmf,
    scenes: SceneSet,
    stored: Mapping[str, np.ndarray],
    offset: Sequence[float],
    stay: Sequence[float],
    to_background: Sequence[float],
) -> list[Trial]:
    """Decode the `stored` likelihoods with every `offset`, `stay` and `to_background`."""
    tuning, trials = tuning_scenes(scenes), []
    weights = {"sparsity": model.sparsity, "background_sparsity": model.background_sparsity}
    for value in offset:
        shifted = replace(model, offset=value)
        evidence = {one.path: _evidence(shifted, one, stored[one.path]) for one in tuning}
        for staying, share in product(stay, to_background):
            moves = transitions(len(model.classes), staying, share)
            found = {path: _events(model, viterbi(one, moves)) for path, one in evidence.items()}
            f = float(np.mean([score.f for score in score_scenes(tuning, found)]))
            trials.append(dict(weights, offset=value, stay=staying, to_background=share, f=f))
    return trials


def ranked_trials(paths: Sequence[str]) -> list[tuple[Trial, int]]:
    """The trials in `paths`, the best first, each with its file's number. Ties go by value."""
    trials = [(trial, number) for number, path in enumerate(paths) for trial in read_json(path)]
    return sorted(trials, key=lambda pair: (-pair[0]["f"], *pair[0].values()))


def find_tuned_events(
    model: ExemplarNmf, scenes: SceneSet, trials: Sequence[str], stored: Sequence[str]
) -> Found:
    """The events of all scenes at the best setting. `stored[i]` was searched in `trials[i]`."""
    best, number = ranked_trials(trials)[0]
    settings: dict[str, Any] = {name: value for name, value in best.items() if name != "f"}
    model, known = replace(model, **settings), load_likelihoods(scenes, stored[number])
    moves, found = transitions(len(model.classes), model.stay, model.to_background), {}
    for scene in scenes.scenes:
        own = known[scene.path] if scene.path in known else likelihoods(model, scene)
        found[scene.path] = _events(model, viterbi(_evidence(model, scene, own), moves))
    return found


def _evidence(model: ExemplarNmf, scene: SceneFile, likelihoods: np.ndarray) -> np.ndarray:
    """Log posteriors for the decoder. The paper smooths Office Live, but not Office Synthetic."""
    model = replace(model, smooth=scene.live or not model.published)
    return model.evidence(model.posteriors(likelihoods.astype(np.float64))[:-1])


def _events(model: ExemplarNmf, path: np.ndarray) -> list[Event]:
    edges = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
    runs = zip(edges[:-1].tolist(), edges[1:].tolist(), path[edges[:-1]].tolist(), strict=True)
    hop, classes = model.features.hop, model.classes
    return [Event(a * hop, b * hop, classes[row]) for a, b, row in runs if row < len(classes)]
