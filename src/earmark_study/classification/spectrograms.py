"""The features of every clip at one SNR, computed once for all folds and settings."""

from dataclasses import astuple
from typing import Any, NamedTuple, Self

import numpy as np

from earmark.audio.features import MelSettings, spectrogram, unit_norm
from earmark.audio.mixing import add_noise, excerpt
from earmark.errors import InputError
from earmark.files import atomic
from earmark_study.corpus import Corpus
from earmark_study.folds import rng_for

MOST_NOISE_ATOMS = 8


class Spectrograms(NamedTuple):
    """Each is frames × bands, at unit norm. `noise` is from stretches that are never mixed in."""

    clips: list[np.ndarray]
    noise: list[np.ndarray]
    settings: MelSettings

    def save(self, path: str) -> None:
        """Write an `.npz` file to `path`."""
        parts = self.clips + self.noise
        with atomic(path) as draft:
            np.savez(
                draft,
                frames=np.concatenate(parts),
                starts=np.cumsum([len(part) for part in parts[:-1]]),
                clips=len(self.clips),
                settings=astuple(self.settings),
            )

    @classmethod
    def load(cls, path: str) -> Self:
        """What `save` wrote to `path`."""
        with np.load(path) as stored:
            parts, clips = np.split(stored["frames"], stored["starts"]), int(stored["clips"])
            bands, *others = stored["settings"].tolist()
        return cls(parts[:clips], parts[clips:], MelSettings(int(bands), *others))


def configured(features: dict[str, Any], rate: int) -> MelSettings:
    """The config's `features`, fitted to `rate`. A range that the user set is kept if it fits."""
    wanted, paper = MelSettings(**features), MelSettings()
    if wanted.low >= wanted.high:
        raise InputError(f"features: low ({wanted.low:g}) must be below high ({wanted.high:g})")
    own_range = (wanted.low, wanted.high) != (paper.low, paper.high)
    return wanted if own_range and wanted.bands_at(rate) == wanted.bands else wanted.for_rate(rate)


def set_aside(recording: np.ndarray, rate: int) -> list[np.ndarray]:
    """The first second of a `recording` at `rate`, for a background atom; the rest, to mix."""
    return np.split(recording, [min(rate, len(recording) // 2)])


def extract(
    corpus: Corpus,
    noise: dict[str, np.ndarray],
    snr: float | str,
    seed: int,
    settings: MelSettings,
    summed: bool,
) -> Spectrograms:
    """The features of all clips. A clip meets the same stretch of noise at every SNR.

    Args:
        corpus: The clips.
        noise: Waveforms at the corpus's rate, by name.
        snr: In dB, or "clean".
        seed: Draws the stretches.
        settings: The features.
        summed: Whether a band adds up its bins, as textbook mel filters do, or averages them.
    """
    edges = settings.edges()
    widths = edges[2:] - edges[:-2] if summed else 1
    kept, mixed = zip(*(set_aside(one, corpus.rate) for one in noise.values()), strict=True)

    def analyse(samples: np.ndarray) -> np.ndarray:
        return unit_norm(spectrogram((samples, corpus.rate), settings) * widths)

    def with_noise(clip: int) -> np.ndarray:
        samples = corpus.waveform(clip)
        if snr == "clean":
            return samples
        rng = rng_for(seed, "noise", corpus.checksums[clip])
        stretch = excerpt(mixed[rng.integers(len(mixed))], len(samples), rng)
        return add_noise(samples, stretch, float(snr))

    clips = [analyse(with_noise(clip)) for clip in range(len(corpus.paths))]
    step = -(-len(kept) // MOST_NOISE_ATOMS)
    return Spectrograms(clips, [analyse(stretch) for stretch in kept[::step]], settings)
