"""What each part of the default method is worth, and the papers' open points that it leaves out.

It takes the same arguments as accuracy.py. Parts are switched off by patching them.
"""

from contextlib import ExitStack
from functools import partial
from itertools import cycle
from unittest.mock import patch

import accuracy
import numpy as np

from earmark.audio.features import MelSettings, spectrogram, unit_norm
from earmark.audio.mixing import add_noise, excerpt
from earmark.detector.settings import Settings
from earmark.detector.weak_labels import ASSUMPTIONS
from earmark.nmf.engines.deconvolution import factorize

LAGS, SPARSITY = 10, 2.0
WITHOUT = {
    "nothing": {},
    "the texture view": {f"{at}.EMPHASES": [(1, 1, 0, 1)] for at in ("classifier", "weak_labels")},
    "noisy copies": {"method.Settings": partial(Settings, noisy_copies=0)},
    "incomplete lists": {"weak_labels.ASSUMPTIONS": [one for one in ASSUMPTIONS if one.complete]},
}


class Ablations(accuracy.Fold):
    def test_parts(self) -> dict[str, float]:
        table, figures = self.weak_table(self.plan["segments"], self.plan["labelled"][2]), {}
        truth = np.array(self.labels)[self.plan["test"]]
        clips = [self.clips[i] for i in self.plan["test"]]
        noisy = [
            (add_noise(clip, excerpt(noise, len(clip), self.rng), 5), self.rate)
            for clip, noise in zip(clips, cycle(self.test_noises))
        ]
        for part, patches in WITHOUT.items():
            with ExitStack() as stack:
                for name, value in patches.items():
                    stack.enter_context(patch(f"earmark.detector.{name}", value))
                model = self.classifier(table)
            figures[f"3 of 5 listed, without {part}"] = self.accuracy(model)
            named = model.classify(noisy)["event_label"]
            figures[f"the same on clips at 5 dB, without {part}"] = 100 * np.mean(named == truth)
        return figures

    def test_open_points(self) -> dict[str, float]:
        """NMD with 8 atoms a class on labelled clips, alone and joined with the default method."""
        model, mel = self.classifier(self.clip_folder(self.plan["train"])), MelSettings()
        mel = mel.for_rate(self.rate)
        frames = [unit_norm(spectrogram((clip, self.rate), mel)) for clip in self.clips]
        rows, test = np.searchsorted(model.classes, self.labels), self.plan["test"]
        own = [
            model.fitted.clip_scores(spectrogram((self.clips[i], self.rate), model.features))
            for i in test
        ]
        logits = np.log([scores.mean(axis=1) for scores in own])
        figures = {"earmark": 100 * np.mean(logits.argmax(axis=1) == rows[test])}
        by_class = [[frames[i] for i in self.plan["train"] if rows[i] == row] for row in set(rows)]
        atoms = {ard: [self.atoms(clips, ard) for clips in by_class] for ard in (False, True)}
        figures["atoms a class that ARD keeps"] = np.mean(list(map(len, atoms[True])))
        for name, ard, rounds in (
            ("NMD", False, 1),
            ("ARD", True, 1),
            ("group sparsity", False, 3),
        ):
            shares = np.array([class_shares(frames[i], atoms[ard], rounds) for i in test])
            joined = logits + np.log(shares + 0.01)
            figures[name] = 100 * np.mean(shares.argmax(axis=1) == rows[test])
            figures[f"{name} with earmark"] = 100 * np.mean(joined.argmax(axis=1) == rows[test])
        return figures

    def atoms(self, clips: list[np.ndarray], ard: bool) -> np.ndarray:
        """With ARD, an atom's penalty is the inverse of its use, which starves the spare ones."""
        atoms, sparsity = self.rng.uniform(0.5, 1, (8, LAGS, clips[0].shape[1])), SPARSITY
        for _ in range(4):
            found = factorize(clips, atoms, sparsity=sparsity, iterations=40)
            atoms, use = found.atoms, np.concatenate(found.activations).sum(axis=0, dtype=float)
            sparsity = SPARSITY * use.mean() / (use + 0.01 * use.mean()) if ard else SPARSITY
        return atoms[use > ard * 0.01 * use.max()]


def class_shares(clip: np.ndarray, atoms: list[np.ndarray], rounds: int) -> np.ndarray:
    """Of the mass explained. After the first round, a class's penalty falls with its share."""
    owners = np.repeat(range(len(atoms)), list(map(len, atoms)))
    shares = np.full(len(atoms), 1 / len(atoms))
    for _ in range(rounds):
        sparsity = SPARSITY / np.sqrt(len(atoms) * shares[owners] + 0.01)
        found = factorize(
            [clip], np.concatenate(atoms), sparsity=sparsity, learn=False, iterations=40
        )
        mass = found.activations[0].sum(axis=0) * found.atoms.sum(axis=(1, 2))
        shares = np.bincount(owners, mass) / mass.sum()
    return shares


if __name__ == "__main__":
    accuracy.main(Ablations)
