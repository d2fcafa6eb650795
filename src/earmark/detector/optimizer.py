"""Training one network: the loss, and Muon (K. Jordan et al., 2024) with Adam for the rest.

With p the predicted chance and y the target, each frame and class costs

    w · BCE(p_activity, y_activity) + [y_activity = 1] · BCE(p_onset, y_onset).

The weight w is 0 where nothing is known. Where a frame is merely unmarked, w = (1 − p)^γ, taken as
a constant: the surer the network is that the class sounds there, the less it is told otherwise.
That weight has a floor, or a class that is nearly always there would spread over the pauses.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from autograd import make_vjp
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from earmark.detector import network
from earmark.detector.network import ACTIVITY, ONSET
from earmark.detector.settings import Settings
from earmark.detector.targets import State
from earmark.progress import Advance, unwatched

_WARM_UP = 10  # steps
_MOMENTUM, _VARIANCE_RATE = 0.9, 0.02
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan's coefficients


class Batch(NamedTuple):
    inputs: np.ndarray  # steps × inputs
    states: np.ndarray  # frames × classes, of `State`
    class_weights: np.ndarray  # of the frames in which each class sounds
    onset_reach: int  # frames on each side of an onset that count for more


def gradient(layers: list[np.ndarray], batch: Batch, settings: Settings) -> list[np.ndarray]:
    """Of the loss on a `batch`, summed over frames and classes, for each of the `layers`."""
    backward, logits = make_vjp(network.forward)(layers, batch.inputs)
    error, states = expit(logits.clip(-15, 15)), batch.states
    sounds, starts = states >= State.PRESENT, states == State.ONSET
    unmarked = ((1 - error[:, ACTIVITY]) ** settings.unmarked_focus).clip(settings.unmarked_floor)
    weights = np.where(states == State.UNMARKED, unmarked, states != State.UNKNOWN)
    weights *= np.where(sounds, batch.class_weights, 1)
    # Onsets are a tiny share of the frames, and what users look at first.
    near_onset = maximum_filter1d(starts, 2 * batch.onset_reach + 1, axis=0)
    weights *= np.where(near_onset, np.float32(settings.onset_weight), 1)
    # The derivative of the cross-entropy by the logit is p − y.
    error[:, ACTIVITY] = weights * (error[:, ACTIVITY] - sounds)
    error[:, ONSET] = batch.class_weights * sounds * (error[:, ONSET] - starts)
    return backward(error)


class Optimizer:
    """A network in training. `average` is a running mean of `weights`, and steadier than they."""

    def __init__(self, classes: int, settings: Settings, rng: np.random.Generator) -> None:
        self._settings, self._shape, self._steps = settings, (settings.width, classes), 0
        size = sum(int(np.prod(shape)) for shape in network.shapes(*self._shape))
        self.weights, self.average, self._momentum, self._variance = np.zeros((4, size), "f4")
        layers = self.layers(self.weights)
        for matrix in layers[:-2:2]:
            matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
        # The outputs start at about the share of frames in which they are on.
        layers[-1].reshape(-1, 2, classes)[:] = [[-np.log(4 * classes)], [-1]]

    def layers(self, weights: np.ndarray) -> list[np.ndarray]:
        """Views of flat `weights`, as `network.forward` takes them."""
        return network.unflatten(weights, *self._shape)

    def learn(
        self, batch: Callable[[], Batch], steps: int, last: bool, advance: Advance = unwatched
    ) -> Self:
        """Take some steps, and return itself, for the process that asked for them.

        Args:
            batch: Makes the batch of each step.
            steps: How many.
            last: Whether these are the last, over which the learning rate falls to zero.
            advance: To be called with 1 after each.
        """
        settings, (direction, update) = self._settings, np.zeros((2, len(self.weights)), "f4")
        layers, directions, updates = map(self.layers, (self.weights, direction, update))
        for step in range(steps):
            self._steps += 1
            flat = np.concatenate([part.ravel() for part in gradient(layers, batch(), settings)])
            flat /= np.linalg.norm(flat) + 1e-12
            flat += np.float32(1e-15)  # or a dead unit's means would decay into slow subnormals
            self._momentum += (1 - _MOMENTUM) * (flat - self._momentum)
            self._variance += max(_VARIANCE_RATE, 1 / self._steps) * (flat * flat - self._variance)
            direction[:] = _MOMENTUM * self._momentum + (1 - _MOMENTUM) * flat  # Nesterov's
            update[:] = settings.adam_rate * direction / (np.sqrt(self._variance) + 1e-10)
            for hidden, own in zip(updates[:-2:2], directions[:-2:2], strict=True):
                hidden[:] = settings.muon_rate * _orthogonalised(own)
            rate = min(1, self._steps / _WARM_UP) * (1 - last * step / steps)
            self.weights *= 1 - settings.weight_decay * rate
            self.weights -= rate * update
            self.average += max(settings.averaging, 1 / self._steps) * (self.weights - self.average)
            advance(1)
        return self


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """The matrix with its singular values near one, by Newton–Schulz steps on its Gram matrix."""
    matrix = matrix / (np.abs(matrix).max() + 1e-12)  # or the squares of a tiny one underflow
    gram, (a, b, c) = matrix.T @ matrix, _NEWTON_SCHULZ
    scale = np.linalg.norm(gram) + 1e-6
    gram /= scale
    root = identity = np.eye(len(gram), dtype=np.float32)
    for _ in range(3):
        factor = a * identity + b * gram + c * gram @ gram
        root, gram = root @ factor, factor @ gram @ factor
    return matrix @ (root / np.sqrt(scale))
