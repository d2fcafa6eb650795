"""LRM-NMD and the NMD baselines, under the protocol of Vuegen et al. (sections 2.2–2.4, 3.2).

A method gives the class of each test clip of its `trial`. Atoms are L × T × B, where T is `lags`.
`stopping` holds the engine's `iterations` and `tolerance`.
"""

from typing import Any

import numpy as np

from earmark.files import atomic
from earmark.nmf.engines.deconvolution import Factors
from earmark.nmf.lrm_nmd import Deconvolution, exemplar, quiet_atom
from earmark_study.classification.accuracy import Setting
from earmark_study.classification.trial import Fold, Trial

_MOST_ACTIVATIONS = 8_000_000  # frames × atoms in one factorisation of test clips


def start(trial: Trial, lags: int) -> np.ndarray:
    """One isolated training clip of each class, in weak mode too."""
    rng = np.random.default_rng(trial.seed)
    return np.stack([exemplar(clips[0], lags, rng) for clips in trial.isolated])


def learn(trial: Trial, lags: int, **stopping: Any) -> Factors:
    """Algorithm 1: one atom a class."""
    paper = _protocol(trial, lags, stopping)
    return paper.learn(trial.segments, start(trial, lags), trial.labels.astype(float))


def lrm_nmd(trial: Trial, lags: int, **stopping: Any) -> np.ndarray:
    """The class is the largest entry of Aˢ X 1 (eq. 9). With η = 0, Aˢ stays the identity."""
    atoms, _, labelling, _ = learn(trial, lags, **stopping)
    sums = _activations(trial, atoms, stopping)
    return (sums @ labelling.T if trial.setting.label_weight else sums).argmax(axis=1)


def supervised_nmd(trial: Trial, lags: int, **stopping: Any) -> np.ndarray:
    """S-NMD: each atom is learned alone, from the segments that carry its label."""
    atoms, paper = start(trial, lags), _protocol(trial, lags, stopping)
    for c, labelled in enumerate(trial.labels.T):
        if segments := [trial.segments[j] for j in np.flatnonzero(labelled)]:
            atoms[c] = paper.learn(segments, atoms[c : c + 1]).atoms[0]
    return _activations(trial, atoms, stopping).argmax(axis=1)


def exemplar_nmd(trial: Trial, lags: int, **stopping: Any) -> np.ndarray:
    """E-NMD: every training clip is an atom, and nothing is learned."""
    rng = np.random.default_rng(trial.seed)
    atoms = np.stack([exemplar(clip, lags, rng) for clip in trial.segments])
    return (_activations(trial, atoms, stopping) @ trial.labels).argmax(axis=1)


def _protocol(trial: Trial, lags: int, stopping: dict[str, Any]) -> Deconvolution:
    """The setting's λ and η, and a background atom for the room and for each noise."""
    room = quiet_atom([clip for clips in trial.isolated for clip in clips], lags)
    return Deconvolution(
        background=np.stack([room, *(np.resize(stretch, room.shape) for stretch in trial.noise)]),
        sparsity=trial.setting.sparsity or 0,
        label_weight=trial.setting.label_weight or 0,
        tie=max(1, round(1 / trial.features.hop)),
        **stopping,
    )


def _activations(trial: Trial, atoms: np.ndarray, stopping: dict[str, Any]) -> np.ndarray:
    """Algorithm 2 on many test clips at once: clips × atoms, summed over time."""
    count, lags = atoms.shape[:2]
    paper = _protocol(trial, lags, stopping)
    parts = np.cumsum([len(clip) + lags for clip in trial.tests]) * count // _MOST_ACTIVATIONS
    sums = []
    for part in np.unique(parts):
        clips = [trial.tests[clip] for clip in np.flatnonzero(parts == part)]
        found = paper.activate(clips, atoms).activations
        sums += [activations.sum(axis=0) for activations in found]
    return np.array(sums)


def save_atoms(fold: Fold, path: str, lags: int, **stopping: Any) -> None:
    """Write Figure 3 of `fold` to `path`: the start, η = 0 and η = 100, each as atoms."""
    setting = Setting("single", "lrm-nmd", "clean", n_train="all", sparsity=5)
    trials = [fold.trial(setting._replace(label_weight=weight)) for weight in (0, 100)]
    stages = [start(trials[0], lags), *(learn(trial, lags, **stopping).atoms for trial in trials)]
    features = fold.spectrograms.settings
    with atomic(path) as draft:
        np.savez(draft, atoms=stages, centres=features.edges()[1:-1], hop=features.hop)
