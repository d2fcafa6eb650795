"""A residual U-Net over time (Ronneberger et al., 2015), from the front end's steps to logits.

For each frame and class it gives two logits: that the class sounds, and that the frame is at the
onset of an event, given that it sounds. The second is what parts events that touch.

Each of five levels halves the step rate. The two coarsest look only into the past, which keeps the
look-ahead short. The weights are one flat float32 array, and autograd differentiates `forward`.
"""

from collections.abc import Sequence

import autograd.numpy as anp
import numpy as np
from autograd.extend import defvjp, primitive

from earmark.detector import front_end
from earmark.detector.front_end import INPUTS, STEP

ACTIVITY, ONSET = 0, 1
_LEVELS, _CENTRED_LEVELS = 5, 3
_COARSEST = 2 ** (_LEVELS - 1)  # steps
_SHIFT = 5  # steps by which each member of an ensemble moves its pooling
STRIDE = STEP * _COARSEST  # frames; blocks that start on its multiples give equal logits
# How many frames a logit depends on, through the front end too.
HISTORY = front_end.HISTORY + STEP * 96
LOOKAHEAD = front_end.LOOKAHEAD + STEP * 30


def shapes(width: int, classes: int) -> list[tuple[int, ...]]:
    """Of each layer's matrix and then its bias, for `width` channels and so many `classes`."""
    matrices = [(INPUTS, width), *[(3 * width, width)] * (2 * _LEVELS - 1)]
    matrices.append((width, STEP * 2 * classes))
    return [shape for matrix in matrices for shape in (matrix, matrix[1:])]


def unflatten(weights: np.ndarray, width: int, classes: int) -> list[np.ndarray]:
    """Views of the flat `weights`, in the `shapes` for this `width` and these `classes`."""
    layout = shapes(width, classes)
    parts = np.split(weights, np.cumsum([np.prod(shape) for shape in layout[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, layout, strict=True)]


def forward(layers: Sequence[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Frames × 2 × classes, from unflattened `layers` and steps × `inputs`, in multiples of 16."""
    parameters = iter(layers)

    def linear(x: np.ndarray) -> np.ndarray:
        return anp.dot(x, next(parameters)) + next(parameters)

    def block(x: np.ndarray, level: int) -> np.ndarray:
        return x + _relu(linear(_taps(x, int(level < _CENTRED_LEVELS))))

    x, skips = _relu(linear(inputs)), []
    for level in range(_LEVELS):
        x = block(_max_pool(x) if level else x, level)
        skips.append(x)
    for level in reversed(range(_LEVELS - 1)):
        x = block((skips[level] + _upsample(x)) * np.float32(0.5), level)
    return anp.reshape(linear(x), (STEP * len(inputs), 2, -1))


def predict(
    members: Sequence[Sequence[np.ndarray]], spectrogram: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `members`' mean logits for each frame of a `spectrogram`, and its log background."""
    frames = len(spectrogram)
    padded = np.pad(spectrogram, ((0, -frames % (2 * STEP)), (0, 0)), "edge")
    [inputs], [floor] = front_end.front_end(padded[None])
    logits = []
    for number, layers in enumerate(members):
        shift = _SHIFT * number
        shifted = np.pad(inputs, ((shift, -(len(inputs) + shift) % _COARSEST), (0, 0)))
        logits.append(forward(layers, shifted)[STEP * shift :][:frames])
    return np.mean(logits, axis=0), floor.repeat(STEP, axis=0)[:frames]


# autograd has no convolution or pooling, and its rules for slices and `maximum` are slow.


@primitive
def _taps(x: np.ndarray, ahead: int) -> np.ndarray:
    """Three consecutive steps side by side, the last of them `ahead` of the present."""
    padded = np.zeros((len(x) + 2, x.shape[1]), x.dtype)
    padded[2 - ahead :][: len(x)] = x
    return np.concatenate([padded[:-2], padded[1:-1], padded[2:]], axis=1)


def _taps_transposed(gradient: np.ndarray, ahead: int) -> np.ndarray:
    taps = gradient.reshape(len(gradient), 3, -1)
    padded = np.zeros((len(taps) + 2, taps.shape[2]), taps.dtype)
    for tap in range(3):
        padded[tap:][: len(taps)] += taps[:, tap]
    return padded[2 - ahead :][: len(taps)]


@primitive
def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)


@primitive
def _max_pool(x: np.ndarray) -> np.ndarray:
    return np.maximum(x[::2], x[1::2])


def _to_larger(gradient: np.ndarray, x: np.ndarray) -> np.ndarray:
    first = gradient * (x[::2] >= x[1::2])
    return np.stack([first, gradient - first], axis=1).reshape(x.shape)


@primitive
def _upsample(x: np.ndarray) -> np.ndarray:
    return x.repeat(2, axis=0)


defvjp(_taps, lambda _, x, ahead: lambda gradient: _taps_transposed(gradient, ahead))
defvjp(_relu, lambda y, x: lambda gradient: gradient * (y > 0))
defvjp(_max_pool, lambda _, x: lambda gradient: _to_larger(gradient, x))
defvjp(_upsample, lambda _, x: lambda gradient: gradient[::2] + gradient[1::2])
