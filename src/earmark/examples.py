"""Training recordings as spectrograms: the reading that every method shares."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from earmark.audio.features import MelSettings, spectrogram
from earmark.audio.reading import Audio, duration, measure, trimmed
from earmark.errors import InputError, within_limit
from earmark.labels.annotation import Annotation, Recording
from earmark.progress import progress
from earmark.threads import map_or_refuse

MOST_FRAMES = 3_600_000
MUCH_FASTER = 1.5  # as a ratio of two sample rates

Kept = TypeVar("Kept")


class Example(NamedTuple):
    """A recording's spectrogram, frames × bands, and what is known about it."""

    spectrogram: np.ndarray
    annotation: Annotation
    audio: Audio | None = None  # for an encoder


def lowest_rate(recordings: Sequence[Recording]) -> int:
    return min(measure(audio)[1] for audio, _ in recordings)


def check_features(recordings: Sequence[Recording], features: MelSettings) -> None:
    """Refuse recordings that cannot fill the bands of `features`, or give too many frames."""
    hours = sum(duration(audio) for audio, _ in recordings) / 3600
    most = round(MOST_FRAMES * features.hop / 3600, 2)
    within_limit("hours of audio with events as short as these", hours, most)
    rates = [measure(audio)[1] for audio, _ in recordings]
    slowest = recordings[rates.index(min(rates))].name
    if features.bands_at(min(rates)) < features.bands:
        raise InputError(
            f"{slowest}: audio at {min(rates)} Hz cannot update a model that hears up to "
            f"{features.high:g} Hz; train afresh on all the audio"
        )
    if max(rates) > MUCH_FASTER * min(rates) and features.high > 0.45 * min(rates):
        logging.getLogger("earmark").warning(
            "The model hears up to %g Hz only, because %s is sampled at %d Hz.",
            *(features.high, slowest, min(rates)),
        )


def read_example(recording: Recording, features: MelSettings) -> Example:
    """The whole spectrogram. A clip loses its digital silence, unless that would shift a mark."""
    audio, annotation = recording
    if annotation and all(mark.extent == "clip" for mark in annotation):
        audio = trimmed(audio)
    frames = spectrogram(audio, features)
    if annotation.labels and not frames.any():
        raise InputError(f"{recording.name}: is silent, but has the label {annotation.labels[0]!r}")
    return Example(frames, annotation, audio)


def read_each(recordings: Sequence[Recording], read: Callable[[Recording], Kept]) -> list[Kept]:
    """Read on all cores, with a progress bar. All recordings that fail are named together.

    Args:
        recordings: What to read.
        read: Gives what to keep of one: `read_example`'s result, or less, to save memory.
    """
    with progress("Reading", len(recordings)) as advance:

        def read_and_count(recording: Recording) -> Kept:
            kept = read(recording)
            advance(1)
            return kept

        return map_or_refuse(read_and_count, recordings)
