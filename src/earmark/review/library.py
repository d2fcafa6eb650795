"""The recordings under review. The page knows each by its number, so it can ask for no other."""

import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from earmark.applying import find_sources
from earmark.audio.reading import expansion, measure, read_stretch
from earmark.errors import InputError, refuse
from earmark.files import absence, stamp
from earmark.labels.writing import below_common, full, homes_of

_BLOCK = 1 << 17  # samples
_KEPT_BLOCKS = 64


class Library:
    """The files at `audio`, which are files and folders. None is opened until it is needed."""

    def __init__(self, audio: Sequence[Path]) -> None:
        refuse(filter(None, map(absence, audio)))
        self.given, self.homes = audio, homes_of(audio)
        self.sources = find_sources(audio)
        if all(Path(source.name).is_dir() for source in self.sources):
            refuse(f"{source.name}: holds no audio files" for source in self.sources)
        self.paths = [Path(source.name) for source in self.sources]
        self.names = below_common(self.homes, list(map(full, self.paths)))

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def keys(self) -> list[str]:
        """Each recording's `key`."""
        return [key(source.name) for source in self.sources]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By `key`."""
        return {name: number for number, name in enumerate(self.keys)}

    def checked(self, number: int) -> int:
        """The `number`, if it is that of a recording."""
        if not 0 <= number < len(self):
            raise InputError(f"there is no recording {number}")
        return number


def key(path: str | Path) -> str:
    """The same for every name and link by which the file at `path` can be reached."""
    folder, name = os.path.split(path)
    if os.path.islink(path):  # noqa: PTH114
        return os.path.realpath(path)
    return os.path.join(_real_folder(folder), name)  # noqa: PTH118  (pathlib is slow for 10,000)


@lru_cache(maxsize=1 << 12)
def _real_folder(folder: str) -> str:
    return os.path.realpath(folder)


def file_rate(path: Path) -> float:
    """Samples in a second of the file at `path`: below the true rate, if it is time-expanded."""
    return measure(path)[1] / expansion(path)


def excerpt(path: Path, start: int, stop: int) -> np.ndarray:
    """`read_stretch` in at most two channels, and with zeros outside the recording.

    The last few million samples are kept, as the user pans to and fro and listens again.
    """
    first, last = max(0, start) // _BLOCK, (max(1, stop) - 1) // _BLOCK
    version = stamp(path)
    samples = np.concatenate([_block(path, version, at) for at in range(first, last + 1)])
    inside = samples[max(0, start) - first * _BLOCK : max(0, stop) - first * _BLOCK]
    before = min(max(0, -start), stop - start)
    return np.pad(inside, ((before, stop - start - before - len(inside)), (0, 0)))


@lru_cache(maxsize=_KEPT_BLOCKS)
def _block(path: Path, version: tuple[int, ...], number: int) -> np.ndarray:
    samples = read_stretch(path, number * _BLOCK, (number + 1) * _BLOCK)
    if samples.shape[1] <= 2:
        return samples
    return np.stack([samples[:, side::2].mean(axis=1) for side in (0, 1)], axis=1)
