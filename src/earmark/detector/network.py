"""The read-out: a small residual U-Net over time, in NumPy, from steps × inputs to logits.

Each level halves the step rate, so the network sees 3 steps in detail and about 120 in outline,
and its training picks the time scales that matter. The weights are one flat float32 array.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

_WIDTH, _LEVELS = 96, 5
_STRIDE = 2 ** (_LEVELS - 1)
_LAST = 2 * _LEVELS  # the output layer, the one that is not rectified

Layer = tuple[np.ndarray, np.ndarray]


class Lesson(NamedTuple):
    """Steps × inputs, and steps × outputs of targets from 0 to 1 and of their weights."""

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def _shapes(inputs: int, outputs: int) -> list[tuple[int, int]]:
    return [(inputs, _WIDTH), *[(3 * _WIDTH, _WIDTH)] * (_LAST - 1), (_WIDTH, outputs)]


def _size(inputs: int, outputs: int) -> int:
    return sum((rows + 1) * columns for rows, columns in _shapes(inputs, outputs))


def _layers(weights: np.ndarray, inputs: int, outputs: int) -> list[Layer]:
    """Views of the flat array: a matrix and a bias for each layer."""
    layers, at = [], 0
    for rows, columns in _shapes(inputs, outputs):
        block = weights[at : at + (rows + 1) * columns].reshape(rows + 1, columns)
        layers.append((block[:-1], block[-1]))
        at += block.size
    return layers


def _neighbours(x: np.ndarray) -> np.ndarray:
    """Each step between the one before and the one after."""
    out = np.empty((len(x), 3, x.shape[1]), x.dtype)
    out[1:, 0], out[:, 1], out[:-1, 2] = x[:-1], x, x[1:]
    out[0, 0] = out[-1, 2] = 0
    return out.reshape(len(x), -1)


def _gathered(slope: np.ndarray) -> np.ndarray:
    """The transpose of `_neighbours`."""
    parts = slope.reshape(len(slope), 3, -1)
    out = parts[:, 1].copy()
    out[:-1] += parts[1:, 0]
    out[1:] += parts[:-1, 2]
    return out


def _forward(layers: list[Layer], inputs: np.ndarray) -> tuple[dict[int, Layer], list[np.ndarray]]:
    """Each layer's input and output, and each level's output on the way down."""
    seen, skips = {}, []

    def apply(index: int, x: np.ndarray) -> np.ndarray:
        y = x @ layers[index][0]
        y += layers[index][1]
        seen[index] = x, np.maximum(y, 0, out=y) if index < _LAST else y
        return y

    x = apply(0, inputs)
    for level in range(_LEVELS):
        x = np.maximum(x[::2], x[1::2]) if level else x
        x = x + apply(1 + level, _neighbours(x))
        skips.append(x)
    for level in reversed(range(_LEVELS - 1)):
        x = (skips[level].reshape(len(x), 2, -1) + x[:, None]).reshape(2 * len(x), -1) / 2
        x += apply(1 + _LEVELS + level, _neighbours(x))
    apply(_LAST, x)
    return seen, skips


def logits(weights: np.ndarray, inputs: np.ndarray, outputs: int, shift: int = 0) -> np.ndarray:
    """The pooling depends on where the steps start, which `shift` moves."""
    padded = np.pad(inputs, ((shift, -(len(inputs) + shift) % _STRIDE), (0, 0)))
    seen, _ = _forward(_layers(weights, inputs.shape[1], outputs), padded)
    return seen[_LAST][1][shift : shift + len(inputs)]


def gradient(weights: np.ndarray, lesson: Lesson) -> np.ndarray:
    """Of the weighted cross-entropy, summed over steps and outputs."""
    shape = lesson.inputs.shape[1], lesson.targets.shape[1]
    result = np.empty_like(weights)
    layers, slopes = _layers(weights, *shape), _layers(result, *shape)
    seen, skips = _forward(layers, lesson.inputs)

    def back(index: int, dy: np.ndarray) -> np.ndarray:
        x, y = seen[index]
        dy = dy * (y > 0) if index < _LAST else dy
        np.matmul(x.T, dy, out=slopes[index][0])
        np.matmul(np.ones(len(dy), dy.dtype), dy, out=slopes[index][1])
        return dy @ layers[index][0].T if index else dy

    error = (expit(seen[_LAST][1].clip(-20, 20)) - lesson.targets) * lesson.weights
    dx, across = back(_LAST, error), []
    for level in range(_LEVELS - 1):
        dx = (dx + _gathered(back(1 + _LEVELS + level, dx))) / 2
        across.append(dx)
        dx = dx[::2] + dx[1::2]
    for level in reversed(range(_LEVELS)):
        pooled = dx + _gathered(back(1 + level, dx))
        if level:
            dx, before = across[level - 1], skips[level - 1]
            first = pooled * (before[::2] >= before[1::2])
            dx[::2] += first
            dx[1::2] += pooled - first
    back(0, pooled)
    return result


def train(lessons: Iterable[Lesson], count: int, shape: tuple[int, int], seed: int) -> np.ndarray:
    """One step for each of `count` lessons: Muon for the hidden matrices, Adam for the rest."""
    rng = np.random.default_rng(seed)
    weights, momentum, variance, update = np.zeros((4, _size(*shape)), np.float32)
    layers, updates = _layers(weights, *shape), _layers(update, *shape)
    for matrix, _ in layers[:-1]:
        matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
    layers[-1][1][:] = -np.log(shape[1])

    for step, lesson in enumerate(lessons):
        slope = gradient(weights, lesson)
        slope /= np.linalg.norm(slope) + 1e-12
        momentum += 0.1 * (slope - momentum)
        variance += max(0.02, 1 / (step + 1)) * (slope * slope - variance)
        ahead = 0.9 * momentum + 0.1 * slope
        update[:] = 0.004 * ahead / (np.sqrt(variance) + 1e-10)
        for (matrix, _), (direction, _) in zip(updates[:-1], _layers(ahead, *shape), strict=False):
            matrix[:] = 0.018 * _orthogonal(direction)
        rate = min(1, (step + 1) / 10, 1.5 * (1 - step / count))
        weights *= 1 - 0.002 * rate
        weights -= rate * update
    return weights


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """The matrix with its singular values near one, by Newton–Schulz steps on its Gram matrix."""
    gram = matrix.T @ matrix
    scale = np.linalg.norm(gram) + 1e-30
    gram /= scale
    root = identity = np.eye(len(gram), dtype=np.float32)
    for _ in range(3):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        root, gram = root @ factor, factor @ gram @ factor
    return matrix @ (root / np.sqrt(scale))
