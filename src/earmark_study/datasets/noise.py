"""Background noise: a folder of recordings, or synthetic rain, hail and wind."""

from pathlib import Path

import numpy as np
import soxr

from earmark.audio.finding import find_audio
from earmark.audio.reading import measure, sample_blocks
from earmark.errors import InputError
from earmark_study.datasets.synthesis import RATE, coloured, strikes, wander

SHORTEST_SECONDS = 2
MOST_SAMPLES = 60_000_000  # shared between the recordings; the rest of each is not read
_GENERATED_SECONDS = 30


def generated_noise(rate: int) -> dict[str, np.ndarray]:
    """Stand-ins, at `rate`, for the paper's recordings, which were not published."""
    rng = np.random.default_rng(0)
    length = _GENERATED_SECONDS * RATE

    def weather(per_second: int, decay: float, bed: float, gusts: float, *gains: int) -> np.ndarray:
        count = per_second * _GENERATED_SECONDS
        starts, levels = rng.uniform(0, _GENERATED_SECONDS, count), rng.lognormal(0, 0.6, count)
        hiss = (bed + strikes(length, starts, levels, decay)) * rng.normal(size=length)
        shaped = coloured(hiss, np.array([100, 400, 1500, 5000, 20_000]), np.array(gains))
        samples = 0.03 * shaped * wander(length, _GENERATED_SECONDS, gusts, rng)
        return soxr.resample(samples.astype(np.float32), RATE, rate)

    return {
        "hail": weather(25, 0.004, 0.25, 1, -12, -4, 0, -3, -22),
        "rain": weather(300, 0.001, 1, 1, -8, -2, 0, -3, -18),
        "wind": weather(0, 0.001, 1, 3, -3, 0, -14, -32, -55),
    }


def recorded_noise(folder: Path, rate: int) -> dict[str, np.ndarray]:
    """The recordings in `folder`, as mono at `rate`, by their names."""
    paths = find_audio(folder)
    if not paths:
        raise InputError(f"noise: there are no audio files in {folder}")
    return {
        path.relative_to(folder).as_posix(): _beginning(path, rate, MOST_SAMPLES // len(paths))
        for path in paths
    }


def _beginning(path: Path, rate: int, samples: int) -> np.ndarray:
    """About the first `samples` samples of the recording at `path`, as mono at `rate`."""
    own_rate = measure(path)[1]
    wanted = max(samples / max(rate, own_rate), SHORTEST_SECONDS) * own_rate
    blocks, held = [], 0
    for block in sample_blocks(path):
        blocks.append(block.mean(axis=1))
        if (held := held + len(block)) >= wanted:
            break
    if held < SHORTEST_SECONDS * own_rate:
        raise InputError(f"{path}: a noise recording must last {SHORTEST_SECONDS} s or more")
    mono = np.concatenate(blocks)
    if not mono.any():
        raise InputError(f"{path}: this noise recording is silent")
    # Digital silence cannot be scaled to an SNR, so stretches of 5 ms and more are cut out.
    pieces = mono[: len(mono) - len(mono) % (own_rate // 200)].reshape(-1, own_rate // 200)
    return soxr.resample(pieces[pieces.any(axis=1)].ravel(), own_rate, rate)
