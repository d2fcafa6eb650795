"""Training recordings as spectrograms: the reading that every method shares."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from earmark.audio.features import MelSettings, spectrogram
from earmark.audio.reading import duration, measure, trimmed
from earmark.errors import InputError, within_limit
from earmark.labels.annotation import Annotation, Recording
from earmark.progress import progress
from earmark.threads import map_or_refuse

MOST_FRAMES = 3_600_000
MUCH_FASTER = 1.5  # as a ratio of two sample rates


class Example(NamedTuple):
    """A recording's spectrogram, frames × bands, and what is known about it."""

    spectrogram: np.ndarray
    annotation: Annotation


def lowest_rate(recordings: Sequence[Recording]) -> int:
    """The lowest sample rate among the `recordings`."""
    return min(measure(audio)[1] for audio, _ in recordings)


def check_frames(recordings: Sequence[Recording], features: MelSettings) -> None:
    """Refuse `recordings` that give too many frames under these `features`."""
    hours = sum(duration(audio) for audio, _ in recordings) / 3600
    within_limit("hours of audio", hours, round(MOST_FRAMES * features.hop / 3600, 2))


def check_rates(recordings: Sequence[Recording], features: MelSettings) -> None:
    """Refuse `recordings` whose rate cannot fill the `features`; warn if one narrows them."""
    rates = [measure(audio)[1] for audio, _ in recordings]
    slowest = recordings[rates.index(min(rates))].name
    if features.bands_at(round(MUCH_FASTER * min(rates))) < features.bands:
        raise InputError(
            f"{slowest}: audio at {min(rates)} Hz cannot update a model that hears up to "
            f"{features.high:g} Hz; train afresh on all the audio"
        )
    if max(rates) > MUCH_FASTER * min(rates) and features.high > 0.45 * min(rates):
        logging.getLogger("earmark").warning(
            f"The model hears up to {features.high:g} Hz only, because {slowest} is sampled at "
            f"{min(rates)} Hz."
        )


def check_audible(recording: Recording, frames: np.ndarray) -> None:
    """Refuse a `recording` that has a label, although its `frames` are all zero."""
    if (labels := recording.annotation.labels) and not frames.any():
        raise InputError(f"{recording.name}: is silent, but has the label {labels[0]!r}")


def read_example(recording: Recording, features: MelSettings) -> Example:
    """The whole spectrogram. A clip loses its digital silence, unless that would shift a mark."""
    audio, annotation = recording
    if annotation and all(mark.extent == "clip" for mark in annotation):
        audio = trimmed(audio)
    frames = spectrogram(audio, features)
    check_audible(recording, frames)
    return Example(frames, annotation)


def read_each[Item, Kept](recordings: Sequence[Item], read: Callable[[Item], Kept]) -> list[Kept]:
    """Read on all cores, with a progress bar. All recordings that fail are named together.

    Args:
        recordings: What to read.
        read: Gives what to keep of one: `read_example`'s result, or less, to save memory.
    """
    with progress("Reading", len(recordings)) as advance:

        def read_and_count(recording: Item) -> Kept:
            kept = read(recording)
            advance(1)
            return kept

        return map_or_refuse(read_and_count, recordings)
