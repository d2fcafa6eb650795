"""What each reader makes of a file: its length and rate, and a way to get its samples."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from earmark.errors import InputError

BLOCK_SAMPLES = 1 << 18


class IncompleteError(InputError):
    """Raised after the last block of a file that is cut short, or has lost some of its audio."""

    @classmethod
    def after(cls, seconds: float, stated: float) -> Self:
        """The error for a file that ends early.

        Args:
            seconds: Where it ends.
            stated: The length that it states, in seconds.
        """
        return cls(f"is truncated: it ends after {seconds:.2f} of {stated:.2f} s")


class Stream(NamedTuple):
    samples: int
    rate: float  # as the file states it
    blocks: Callable[[], Iterator[np.ndarray]]  # each float32, samples × channels
    # The samples from one number to a later one, both within the audio, without reading the rest.
    stretch: Callable[[int, int], np.ndarray]
    expansion: float = 1


def cut(blocks: Iterable[np.ndarray], start: int, stop: int) -> np.ndarray:
    """A stretch of audio that can only be read in order. No more is read than it takes.

    Args:
        blocks: At least one, each samples × channels.
        start: The number of the first sample.
        stop: That of the one after the last.
    """
    parts, at = [], 0
    with suppress(IncompleteError):
        for block in blocks:
            parts.append(block[max(0, start - at) : stop - at].copy())
            if (at := at + len(block)) >= stop:
                break
    if not parts:
        raise InputError("is damaged (no sound could be decoded)")
    return np.concatenate(parts)


def block_length(channels: int) -> int:
    """Samples in a block, so that its size has a bound.

    Args:
        channels: How many the audio has.
    """
    return BLOCK_SAMPLES // max(1, channels // 2)
