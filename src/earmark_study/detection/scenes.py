"""Scenes with known events: held-out clips over noise, as in DCASE 2013's Office Synthetic."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from earmark.audio.mixing import excerpt, gain_for
from earmark.audio.reading import sounding
from earmark.labels.annotation import Annotation, Event, Recording
from earmark_study.corpus import Corpus
from earmark_study.datasets.dcase_scenes import DEVELOPMENT, TEST, SceneFile, SceneSet
from earmark_study.folds import rng_for, split

# The mean pause between events in seconds, and the share that start inside the one before.
DENSITIES = {"low": (4.0, 0.0), "medium": (2.0, 0.15), "high": (1.0, 0.35)}
_SHORTEST_PAUSE = 0.3
_EDGE_SECONDS = 1.0  # of noise alone, at both ends
_SILENT = 1e-3  # of a clip's peak; silence around a clip is no part of its event

Clip = tuple[np.ndarray, str]


class Scene(NamedTuple):
    samples: np.ndarray
    events: list[Event]


def deal(clips: Sequence[Clip], rng: np.random.Generator) -> Iterator[Clip]:
    """`clips` without end, shuffled by `rng`: each class in turn, and its clips in turn."""
    labels = sorted({label for _, label in clips})
    left: dict[str, list[int]] = {label: [] for label in labels}
    while True:
        for label in (labels[i] for i in rng.permutation(len(labels))):
            if not left[label]:
                members = [i for i, clip in enumerate(clips) if clip[1] == label]
                left[label] = rng.permutation(members).tolist()
            yield clips[left[label].pop()]


def build_scene(
    clips: Iterator[Clip],
    noise: np.ndarray,
    rate: int,
    snr: float,
    density: str,
    seconds: float,
    rng: np.random.Generator,
) -> Scene:
    """A scene that holds one event at least, and runs on until its last event has ended.

    Args:
        clips: The events, as `deal` gives them.
        noise: The background's waveform.
        rate: The sample rate of both.
        snr: Each clip's dB over the stretch that it lands on.
        density: A key of `DENSITIES`.
        seconds: The least length.
        rng: Draws the pauses and the stretch of noise.
    """
    pause, overlapping = DENSITIES[density]
    edge = round(_EDGE_SECONDS * rate)
    placed: list[tuple[int, np.ndarray, str]] = []
    start = end = edge
    while not placed or start < seconds * rate - edge:
        waveform, label = next(clips)
        waveform = waveform[sounding(np.abs(waveform) >= _SILENT * np.abs(waveform).max())]
        placed.append((start, waveform, label))
        end = max(end, start + len(waveform))
        if rng.random() < overlapping:
            start += round(rng.uniform(0.25, 0.75) * len(waveform))
        else:
            start = end + round(rate * rng.uniform(_SHORTEST_PAUSE, 2 * pause - _SHORTEST_PAUSE))

    bed = excerpt(noise, max(end + edge, round(seconds * rate)), rng).astype(np.float32)
    samples, events = bed.copy(), []
    for start, waveform, label in placed:
        stop = start + len(waveform)
        samples[start:stop] += gain_for(waveform, bed[start:stop], snr) * waveform
        events.append(Event(start / rate, stop / rate, label))
    return Scene(samples, events)


def write_scenes(
    corpus: Corpus,
    noise: dict[str, np.ndarray],
    folder: Path,
    seed: int,
    snr: Sequence[float],
    density: Sequence[str],
    scenes: int,
    seconds: float,
) -> SceneSet:
    """Mix the clips that the first fold holds out. The splits share no clip and no noise sample.

    Args:
        corpus: The clips.
        noise: Waveforms at the corpus's rate, by name.
        folder: Where the audio goes.
        seed: Draws the fold and the scenes.
        snr, density, seconds: The values to give `build_scene`.
        scenes: How many, for each split, SNR and density.
    """
    train, held_out = split(corpus.labels, seed, 1)
    recordings = list(noise.values())
    files = []
    for half, name in enumerate([DEVELOPMENT, TEST]):
        clips = [(corpus.waveform(i), corpus.labels[i]) for i in held_out[half::2]]
        for level, crowd in product(snr, density):
            rng = rng_for(seed, "scenes", name, level, crowd)
            dealt, order = deal(clips, rng), rng.permutation(len(recordings))
            for number in range(scenes):
                bed = np.array_split(recordings[order[number % len(order)]], 2)[half]
                samples, events = build_scene(dealt, bed, corpus.rate, level, crowd, seconds, rng)
                path = folder / f"{name}_snr{level}_{crowd}_{number + 1}.wav"
                soundfile.write(path, 0.9 * samples / np.abs(samples).max(), corpus.rate, "PCM_16")
                files.append(SceneFile(str(path), name, level, crowd, [events]))
    training = [
        Recording(Path(corpus.paths[i]), Annotation.of_labels([corpus.labels[i]], "clip"))
        for i in train
    ]
    return SceneSet(None, training, files)
