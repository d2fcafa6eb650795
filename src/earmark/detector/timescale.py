"""The frame rate that the training data asks for."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import duration
from earmark.detector.cutting import Cut, Outline, trim
from earmark.labels.annotation import Recording
from earmark.threads import parallel_map

_HOPS = (0.01, 0.005, 0.0025, 0.00125)
_FRAMES_TO_AN_EVENT = 12
_MOST_FRAMES = 1_600_000  # at the finest hop, which would take over 1 GB for an hour
_MOST_HEARD = 24  # recordings, of each of which the start is heard


def fitted(features: MelSettings, recordings: Sequence[Recording]) -> MelSettings:
    """The longest hop that still resolves the shorter events."""
    lengths = [b - a for _, known in recordings for a, b, _ in known.events if b > a]
    untimed = [r for r in recordings if r.annotation.labels and not _has_durations(r)]
    fine = replace(features, hop=_HOPS[2], window=4 * _HOPS[2])
    heard = untimed[:: 1 + len(untimed) // _MOST_HEARD]
    lengths += parallel_map(lambda recording: _usual_length(recording, fine), heard)
    short = np.quantile(lengths, 0.25) if lengths else np.inf
    seconds = sum(duration(recording.audio) for recording in recordings)
    hops = _HOPS if seconds <= _MOST_FRAMES * _HOPS[-1] else _HOPS[:-1]
    hop = next((hop for hop in hops if _FRAMES_TO_AN_EVENT * hop <= short), hops[-1])
    return replace(features, hop=hop, window=max(2.5 * hop, min(4 * hop, 0.01)))


def _has_durations(recording: Recording) -> bool:
    return any(offset > onset for onset, offset, _ in recording.annotation.events)


def _usual_length(recording: Recording, features: MelSettings) -> float:
    """Of a clip's event, or else of the bursts that fill most of a recording's sounding time."""
    pieces = list(islice(spectrogram_blocks(recording.audio, features), 4))
    if not pieces:
        return 1.0
    frames = np.concatenate(pieces)
    if recording.annotation.kind == "clip":
        start, stop = trim(frames)
        return (stop - start) * features.hop
    lengths = np.sort(np.diff(Outline(frames).candidates(Cut(apart=0))).ravel())
    return lengths[np.searchsorted(np.cumsum(lengths), 0.75 * lengths.sum())] * features.hop
