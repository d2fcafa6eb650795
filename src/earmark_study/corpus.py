"""The checked list of a study's clips, and its noise. Everything else refers to clips by index."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soxr

from earmark.audio.reading import measure, read_mono
from earmark.errors import InputError, refuse
from earmark.files import atomic, read_json, write_json
from earmark.labels.annotation import Recording
from earmark.threads import map_or_refuse

FEWEST_CLIPS = 3  # one to train on, and one for each half of the test set
LONGEST_CLIP_SECONDS = 60


@dataclass
class Corpus:
    """`rate` is the lowest of the clips'. `checksums` make the file change when a clip does."""

    name: str
    description: str
    synthetic: bool
    rate: int
    paths: list[str]
    labels: list[str]
    seconds: list[float]
    checksums: list[int]

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    def waveform(self, clip: int) -> np.ndarray:
        """The samples of `clip`: mono, at `rate`."""
        samples, rate = read_mono(Path(self.paths[clip]))
        return samples if rate == self.rate else soxr.resample(samples, rate, self.rate)

    def save(self, path: str) -> None:
        """Write JSON to `path`."""
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: str) -> Self:
        """What `save` wrote to `path`."""
        return cls(**read_json(path))


def survey(clips: Sequence[Recording], name: str, description: str, synthetic: bool) -> Corpus:
    """Read all `clips`, and report all that would stop the study later.

    `name`, `description` and `synthetic` are for the report.
    """
    clips = sorted(clips, key=lambda clip: (clip.annotation.labels, Path(clip.name)))
    labels = [clip.annotation.labels[0] for clip in clips]
    problems = [
        f"class {label!r} has too few clips: {count}, and a study needs {FEWEST_CLIPS}"
        for label, count in Counter(labels).items()
        if count < FEWEST_CLIPS
    ]
    if len(set(labels)) < 2:
        problems.append(f"a study needs two classes or more, and {name} has {sorted(set(labels))}")
    try:
        facts = map_or_refuse(lambda clip: _facts(Path(clip.name)), clips)
    except InputError as error:
        problems.append(str(error))
    refuse(problems)
    rates, seconds, checksums = map(list, zip(*facts, strict=True))
    paths = [clip.name for clip in clips]
    return Corpus(name, description, synthetic, min(rates), paths, labels, seconds, checksums)


def _facts(path: Path) -> tuple[int, float, int]:
    length, rate = measure(path)
    if length > LONGEST_CLIP_SECONDS * rate:
        raise InputError(f"{path}: a clip holds one event, of at most {LONGEST_CLIP_SECONDS} s")
    samples = read_mono(path)[0]
    return rate, len(samples) / rate, zlib.crc32(samples.tobytes())


def save_noise(noise: dict[str, np.ndarray], path: str) -> None:
    """Write the waveforms in `noise`, with their names, to `path`."""
    with atomic(path) as draft:
        np.savez(draft, *noise.values(), names=list(noise))


def load_noise(path: str) -> dict[str, np.ndarray]:
    """The mono waveforms in `path`, at the corpus's rate, by name."""
    with np.load(path) as stored:
        return {name: stored[f"arr_{i}"] for i, name in enumerate(stored["names"].tolist())}
