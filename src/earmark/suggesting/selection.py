"""Choosing the candidates whose verdicts say most about the others.

A candidate's true logit is taken as the model's own plus an error. Within a class, the errors are a
Gaussian process over event features, with covariance C. Under the Laplace approximation, a verdict
on candidate i observes its error with the noise 1 / w[i], where w = p (1 − p). It then lowers the
variance of all candidates j, each with its stake u[j], by

    Σ_j u[j] · C[i, j]² / (C[i, i] + 1 / w[i]).

Those that lower it most are taken one after another (Cohn, Ghahramani and Jordan, "Active learning
with statistical models", 1996). They are uncertain, typical of many, and unlike each other.
"""

import numpy as np
from scipy.special import expit, logit

from earmark.detector import kernel

ERROR_VARIANCE = 4.0  # of a logit
SHARED_ERROR = 0.2  # the share of that which all candidates of a class have in common
KERNEL_WIDTH = 1.5
LEAST_PRECISION = 0.1  # of a verdict that was given; a surprising one would else move p too far
_TEMPERATURE = 2.0  # a model that has few labels is too sure of itself
_LIKELY = 0.5  # the logit that is most worth asking about, as a right find teaches more
_SUREST = 2e-4  # scores are rounded to three decimals


def tempered(scores: np.ndarray) -> np.ndarray:
    """The logits of `scores`, made less sure."""
    return logit(scores.clip(_SUREST, 1 - _SUREST)) / _TEMPERATURE


def doubt(logits: np.ndarray) -> np.ndarray:
    """w for these `logits`. It leans to likely candidates."""
    return expit(logits - _LIKELY) * expit(_LIKELY - logits)


class Posterior:
    """What is believed about each candidate's logit.

    Args:
        points: Their scaled event features.
        classes: The number of the class that each is taken for.
        logits: The model's.
    """

    def __init__(self, points: np.ndarray, classes: np.ndarray, logits: np.ndarray) -> None:
        alike = kernel.gaussian(kernel.distances(points, points), KERNEL_WIDTH).astype(float)
        self.covariance = ERROR_VARIANCE * (SHARED_ERROR + (1 - SHARED_ERROR) * alike)
        self.covariance *= classes[:, None] == classes
        self.classes, self.logits = classes, logits

    def observe(self, verdicts: np.ndarray) -> None:
        """Take in the `verdicts` so far: 1 for right, 0 for wrong, and NaN for none."""
        given = np.flatnonzero(~np.isnan(verdicts))
        noise, across = 1 / doubt(self.logits[given]).clip(LEAST_PRECISION), self.covariance[given]
        gains = np.linalg.solve(across[:, given] + np.diag(noise), across).T
        self.logits = self.logits + gains @ (noise * (verdicts - expit(self.logits))[given])
        self.covariance -= gains @ across

    def most_telling(
        self, count: int, stakes: np.ndarray, worth: np.ndarray, same: np.ndarray
    ) -> list[int]:
        """The indices of the candidates to ask about, the best first.

        Args:
            count: The most to give.
            stakes: Of each class. Its candidates share that by their doubt.
            worth: A factor on each candidate's gain. At 0 it is never asked.
            same: Candidates × candidates: which are not asked once another is.
        """
        doubts, is_open = doubt(self.logits).clip(1e-9), worth > 0
        totals = np.bincount(self.classes, doubts * is_open, len(stakes)).clip(1e-9)
        weights = doubts * is_open * (stakes / totals)[self.classes]
        covariance, chosen = self.covariance.copy(), list[int]()
        while len(chosen) < count and is_open.any():
            spreads = covariance.diagonal() + 1 / doubts
            gains = worth * (np.square(covariance) @ weights) / spreads
            chosen.append(best := int(np.where(is_open, gains, -1).argmax()))
            covariance -= np.outer(covariance[best], covariance[best] / spreads[best])
            is_open &= ~same[best]
        return chosen
