"""From evidence to chances, when only some of the true events carry a label.

Candidate i of class k is a true event with chance p = σ(w · evidence + b[k]). A bag is one
candidate, or for weak labels all of a class's candidates in a recording. It is labelled with chance

    c[source, k] · (1 − Π (1 − p)),

where c is the label frequency (Elkan and Noto, "Learning classifiers from only positive and
unlabeled data", 2008). Held-out marks then show how complete the labels are: if they are all there
are, they outrank every unmarked candidate. w, b and c are the most probable under Gaussian priors,
which carry classes that have few marks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd import value_and_grad
from scipy.special import expit

from earmark.detector.settings import Settings

_SLIP = 0.005  # no label is trusted beyond this
_LEAST = 1e-6  # label frequency
_ITERATIONS = 40


class Source(IntEnum):
    """Where a bag's label, or its lack of one, comes from. The first three have a c to be found."""

    MARKS = 0
    BETWEEN_MARKS = 1  # people often mark a stretch completely, and then stop
    LISTS = 2
    CHECKED = 3  # c = 1
    NOBODY = 4  # c = 0


_FITTED = 3


class Observations(NamedTuple):
    bags: np.ndarray  # of each candidate
    rows: np.ndarray  # each bag's class
    sources: np.ndarray  # of each bag
    labelled: np.ndarray  # of each bag
    reviewed: bool = False  # whether the marks are mostly verdicts on suggestions


@dataclass(eq=False)
class Calibration:
    weights: np.ndarray  # of the evidence
    biases: np.ndarray  # of the classes

    def logits(self, evidence: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Of candidates with this `evidence`, each for its class in `rows`."""
        return evidence @ self.weights + self.biases[rows]


class Completeness(NamedTuple):
    """Sources × classes."""

    frequencies: np.ndarray
    complete: np.ndarray


def calibrate(
    evidence: np.ndarray, seen: Observations, classes: int, settings: Settings
) -> tuple[Calibration, Completeness]:
    """Fit the held-out candidates' `evidence` to what was `seen` of them, for so many `classes`."""
    complete = np.zeros((len(Source), classes), bool)
    complete[Source.CHECKED] = True
    calibration, frequencies = _fitted(evidence, seen, complete, settings)
    labels = np.bincount(seen.sources[seen.labelled], minlength=len(Source))
    enough = labels >= [1, settings.fewest_between, 1, 0, 0]
    # Verdicts are no random sample of the events, so their ranks do not show what is left out.
    enough[[Source.MARKS, Source.BETWEEN_MARKS]] &= not seen.reviewed
    complete = (frequencies > settings.complete) & enough[:, None]
    complete[Source.BETWEEN_MARKS] |= complete[Source.MARKS]
    if complete[:_FITTED].any():
        calibration, refitted = _fitted(evidence, seen, complete, settings)
        frequencies = np.where(complete, frequencies, refitted)
    return calibration, Completeness(frequencies, complete)


def rescaled(
    evidence: np.ndarray, rows: np.ndarray, counts: np.ndarray, settings: Settings, usual: float = 0
) -> Calibration:
    """The biases under which about as many candidates are true as are thought to be.

    Args:
        evidence: Of the candidates.
        rows: Their classes.
        counts: How many events each class is thought to have.
        settings: The method's constants.
        usual: The bias where the counts leave it open.
    """
    weights, members = np.array(settings.evidence_weights), rows[:, None] == range(len(counts))
    scores = evidence @ weights

    def biases(v: np.ndarray) -> np.ndarray:
        shared = usual + settings.rescaled_bias_deviation * v[0]
        return shared + settings.class_bias_deviation * v[1:]

    def misfit(v: np.ndarray) -> float:
        expected = anp.dot(_sigmoid(scores + biases(v)[rows]), members)
        return anp.sum((anp.log((1 + expected) / (1 + counts)) / settings.count_deviation) ** 2) / 2

    return Calibration(weights, biases(_most_probable(misfit, 1 + len(counts))))


def posteriors(logits: np.ndarray, seen: Observations, frequencies: np.ndarray) -> np.ndarray:
    """Each candidate's chance, from its `logits`, what was `seen`, and the label `frequencies`."""
    chances = expit(logits)
    none = np.exp(-np.bincount(seen.bags, np.logaddexp(0, logits), len(seen.rows)))
    c = frequencies[seen.sources, seen.rows]
    factors = np.where(seen.labelled, 1 / (1 - none + 1e-12), (1 - c) / (1 - c + c * none + 1e-12))
    return chances * factors[seen.bags]


def _fitted(
    evidence: np.ndarray, seen: Observations, complete: np.ndarray, settings: Settings
) -> tuple[Calibration, np.ndarray]:
    classes, labelled = complete.shape[1], seen.labelled
    order = np.argsort(seen.bags, kind="stable")
    evidence, rows = evidence[order], seen.rows[seen.bags[order]]
    edges = np.searchsorted(seen.bags[order], np.arange(len(labelled) + 1))
    known, open_ = complete[seen.sources, seen.rows], seen.sources != Source.NOBODY
    prior = np.array(settings.evidence_weights)
    # Unlabelled events would pass for mistakes, and teach the wrong weights.
    freedom = np.array(settings.evidence_deviations) * ((known & labelled).sum() >= settings.plenty)
    # Few events and many fit incomplete labels alike. A prior that marks are found picks many.
    trusted = labelled & ~known & open_
    trust = trusted * settings.mark_trust * min(1, settings.trusted_marks / max(1, trusted.sum()))

    def holds_one(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
        surprise = anp.logaddexp(0, anp.dot(evidence, weights) + biases[rows])
        sums = anp.diff(anp.concatenate([[0], anp.cumsum(surprise)])[edges])
        return 1 - _SLIP - (1 - 2 * _SLIP) * anp.exp(-sums)

    # Each label frequency starts from the share of the likely bags that are labelled.
    likely, labels = (
        np.bincount(seen.sources, values, len(Source))[:_FITTED]
        for values in (holds_one(prior, np.full(classes, settings.usual_bias)), labelled)
    )
    start = np.log((labels + 0.5) / np.maximum(likely - labels, 1))[:, None]

    def unpacked(v: np.ndarray) -> tuple[Any, Any, Any]:
        table = anp.reshape(v[len(prior) :], (1 + _FITTED, 1 + classes))
        shared = settings.usual_bias + settings.bias_deviation * table[0, 0]
        biases = shared + settings.class_bias_deviation * table[0, 1:]
        odds = start + settings.frequency_deviation * table[1:, :1]
        odds = odds + settings.class_frequency_deviation * table[1:, 1:]
        frequencies = anp.concatenate(
            [_LEAST + (1 - _LEAST) * _sigmoid(odds), [np.ones(classes), np.zeros(classes)]]
        )
        return prior + freedom * v[: len(prior)], biases, frequencies

    def misfit(v: np.ndarray) -> float:
        weights, biases, frequencies = unpacked(v)
        true = holds_one(weights, biases)
        label = true * (known + ~known * frequencies[seen.sources, seen.rows])
        likelihood = labelled * open_ * label + ~labelled * (1 - label) + labelled * ~open_
        return -anp.sum(anp.log(likelihood) + trust * anp.log(true))

    size = len(prior) + (1 + _FITTED) * (1 + classes)
    weights, biases, frequencies = unpacked(_most_probable(misfit, size))
    return Calibration(weights, biases), frequencies


def _most_probable(misfit: Callable[[np.ndarray], float], size: int) -> np.ndarray:
    """The `size` values that minimise a negative log likelihood, under standard normal priors."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    cost = value_and_grad(lambda v: misfit(v) + anp.sum(v * v) / 2)
    options = {"maxiter": _ITERATIONS}
    return minimize(cost, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + anp.tanh(logits / 2)) / 2
