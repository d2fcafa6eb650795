"""The GMM and SVM baselines of Vuegen et al., section 3.2, on MFCCs.

As in the paper, they are tuned on one half of the test clips and scored on the other, both ways
round. In weak mode a whole segment counts as an example of each class that it is labelled with.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.fft import dct
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from earmark_study.classification.trial import Trial

ORDER = 13
COMPONENTS = (1, 2, 4, 8, 16)
PENALTIES = (1, 10, 100, 1000)
BANDWIDTHS = (16, 8, 4, 2, 1, 0.5)  # 2σ², in units of the number of features
_FLOOR = 1e-7


def gmm(trial: Trial) -> np.ndarray:
    """The class of each test clip of `trial`, by a Gaussian mixture for each class."""
    train, test = _standardised(_mfccs(trial.segments), _mfccs(trial.tests))
    test_frames, starts = np.concatenate(test), np.cumsum([0, *map(len, test[:-1])])

    def likelihoods(labelled: np.ndarray, components: int) -> np.ndarray:
        if not labelled.any():
            return np.full(len(test), -np.inf)
        frames = np.concatenate([train[j] for j in np.flatnonzero(labelled)])
        mixture = GaussianMixture(
            min(components, len(frames)),
            covariance_type="diag",
            tol=1e-2,
            reg_covar=1e-3,
            init_params="k-means++",
            random_state=trial.seed,
        ).fit(frames if len(frames) > 1 else frames.repeat(2, axis=0))
        return np.add.reduceat(mixture.score_samples(test_frames), starts)

    candidates = (
        np.argmax([likelihoods(labelled, components) for labelled in trial.labels.T], axis=0)
        for components in COMPONENTS
    )
    return cross_tuned(candidates, trial.answers)


def svm(trial: Trial) -> np.ndarray:
    """The class of each test clip of `trial`, by an RBF SVM on its MFCCs' means and deviations."""

    def statistics(spectrograms: list[np.ndarray]) -> list[np.ndarray]:
        return [np.array([[*c.mean(axis=0), *c.std(axis=0)] for c in _mfccs(spectrograms)])]

    [train], [test] = _standardised(statistics(trial.segments), statistics(trial.tests))
    rows, classes = np.nonzero(trial.labels)
    if len(set(classes)) == 1:
        return np.full(len(test), classes[0])
    distances = [cdist(x, train[rows], "sqeuclidean") / test.shape[1] for x in (train[rows], test)]

    def candidates() -> Iterator[np.ndarray]:
        for bandwidth in BANDWIDTHS:
            among_train, to_test = (np.exp(-distance / bandwidth) for distance in distances)
            for penalty in PENALTIES:
                machine = SVC(C=penalty, kernel="precomputed").fit(among_train, classes)
                yield machine.predict(to_test)

    return cross_tuned(candidates(), trial.answers)


def cross_tuned(candidates: Iterable[np.ndarray], answers: np.ndarray) -> np.ndarray:
    """Predict each half of the clips by the candidate that best fits the other half's `answers`."""
    predictions = np.array(list(candidates))
    odd = np.arange(len(answers)) % 2 == 1  # the clips lie class by class, so this stratifies
    best = [(predictions == answers)[:, half].sum(axis=1).argmax() for half in (~odd, odd)]
    return np.where(odd, *predictions[best])


def _mfccs(spectrograms: list[np.ndarray]) -> list[np.ndarray]:
    logs = (np.log(spectrogram.astype(float) + _FLOOR) for spectrogram in spectrograms)
    return [dct(log, norm="ortho")[:, : ORDER + 1] for log in logs]


def _standardised(train: list[np.ndarray], test: list[np.ndarray]) -> list[list[np.ndarray]]:
    """Both sets, scaled so that the training rows have zero mean and unit deviation."""
    rows = np.concatenate(train)
    mean, deviation = rows.mean(axis=0), np.maximum(rows.std(axis=0), _FLOOR)
    return [[(part - mean) / deviation for part in parts] for parts in (train, test)]
