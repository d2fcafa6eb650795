"""A user's samples, which arrive in chunks of any length, as float32 blocks.

`from_array` infers the axis of time and the bit depth of wide integers from a whole array. A short
chunk does not show them, so here each is settled once, and then holds for the rest of the audio.
"""

from typing import Any

import numpy as np

from earmark.audio.reading import LOUDEST, MOST_CHANNELS
from earmark.audio.stream import block_length
from earmark.audio.uncompressed import bit_depth, to_float
from earmark.errors import InputError

_USUAL_CHANNELS = 8  # more columns than this, and than there are rows, are taken for time
_SHORT = 256  # samples; a longer chunk shows by its shape which axis is time


class Chunks:
    """Gathers chunks, and gives their samples in whole steps.

    Args:
        step: The samples in a step.
    """

    def __init__(self, step: int) -> None:
        self._step = step
        self._held: list[np.ndarray] = []  # samples × channels, once `_time_axis` is known
        self._size = 0  # of all that is held
        self._time_axis: int | None = None
        self._channels = 1
        self._depths: dict[np.dtype, int] = {}

    def push(self, samples: Any) -> list[np.ndarray]:
        """The blocks of samples × channels that these `samples` complete, if any."""
        chunk = _checked(samples)
        if not chunk.size:
            return []
        if self._time_axis is None:
            self._find_time_axis(chunk)
        if self._time_axis is not None:
            chunk = self._upright(chunk)
        # Joining chunks of two types would lose the scale of one.
        blocks = self.flush() if self._held and chunk.dtype != self._held[0].dtype else []
        self._held.append(chunk)
        self._size += chunk.size
        if self._time_axis is None:
            return blocks
        return blocks + self._take(self._size // self._channels // self._step * self._step)

    def flush(self) -> list[np.ndarray]:
        """The blocks of all that is still held."""
        if self._time_axis is None and self._held:
            self._settle(_likely_time_axis(self._held[0]), self._held[0])
        return self._take(self._size // self._channels)

    def _find_time_axis(self, chunk: np.ndarray) -> None:
        """Short chunks of one shape stay held, until another shape shows which axis varies."""
        first = self._held[0] if self._held else chunk
        if chunk.ndim == 1:
            self._settle(0, first.reshape(len(first), -1))
        elif chunk.shape != first.shape:
            self._settle(int(chunk.shape[1] != first.shape[1]), first)
        elif max(chunk.shape) > _SHORT or self._size >= self._step or chunk.dtype != first.dtype:
            self._settle(_likely_time_axis(chunk), first)

    def _settle(self, time_axis: int, first: np.ndarray) -> None:
        if (channels := first.shape[1 - time_axis]) > MOST_CHANNELS:
            raise InputError(f"samples may have at most {MOST_CHANNELS:,} channels")
        self._time_axis, self._channels = time_axis, channels
        self._held = [self._upright(chunk) for chunk in self._held]

    def _upright(self, chunk: np.ndarray) -> np.ndarray:
        upright = chunk[:, None] if chunk.ndim == 1 else chunk.T if self._time_axis else chunk
        if upright.shape[1] != self._channels:
            layout = "channels × samples" if self._time_axis else "samples × channels"
            raise InputError(
                f"the stream has {self._channels} channel(s), as {layout}, "
                f"which samples of shape {chunk.shape} do not fit"
            )
        return upright

    def _take(self, count: int) -> list[np.ndarray]:
        if not count:
            return []
        samples = np.concatenate(self._held)
        samples, rest = samples[:count], samples[count:].copy()
        self._held, self._size = [rest] if rest.size else [], rest.size
        depth, length = self._depth(samples), block_length(self._channels)
        return [to_float(samples[at : at + length], depth) for at in range(0, count, length)]

    def _depth(self, samples: np.ndarray) -> int:
        """The bit depth of the first step that is not digital silence."""
        if samples.dtype not in self._depths:
            steps = (samples[at : at + self._step] for at in range(0, len(samples), self._step))
            if (first := next(filter(np.any, steps), None)) is None:
                return bit_depth(samples)
            self._depths[samples.dtype] = bit_depth(first)
        return self._depths[samples.dtype]


def _checked(samples: Any) -> np.ndarray:
    if isinstance(samples, bytes | bytearray):
        raise InputError('bytes do not state their type; push numpy.frombuffer(data, "int16"), say')
    try:
        chunk = np.array(samples, ndmin=1)  # a copy, as callers fill one buffer again and again
    except ValueError:
        raise InputError("push takes one array of samples, without their rate") from None
    if chunk.dtype.kind not in "fiu" or chunk.ndim > 2:
        raise InputError(
            f"samples must be real numbers with one axis for time and at most one for channels, "
            f"not {chunk.dtype} of shape {chunk.shape}"
        )
    if chunk.dtype.kind == "f" and not float(np.abs(chunk).max(initial=0)) < LOUDEST:
        raise InputError("the array holds samples that are NaN, infinite or absurdly large")
    return chunk


def _likely_time_axis(chunk: np.ndarray) -> int:
    return int(chunk.shape[1] > max(len(chunk), _USUAL_CHANNELS))
