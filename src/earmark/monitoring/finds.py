"""The surest and the least sure finds of each class, as small spectrograms."""

import io
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.image import imsave

from earmark.applying import Outcome
from earmark.audio.features import MelSettings, spectrogram
from earmark.audio.reading import expansion, measure, read_stretch, salvaged
from earmark.events.plots import in_decibels
from earmark.labels.annotation import Detection

_MOST_SECONDS, _LEAST_FRAMES, _MOST_COLUMNS = 20, 30, 400


class Find(NamedTuple):
    outcome: Outcome
    event: Detection


class Picture(NamedTuple):
    png: bytes
    left: float  # where the event starts and ends, as shares of the width
    right: float
    top_hertz: float  # as an editor shows it


def extremes(outcomes: Iterable[Outcome], count: int) -> dict[str, tuple[list[Find], list[Find]]]:
    """For each class that was found, the finds with the highest and with the lowest scores.

    Args:
        outcomes: From `detect_each`.
        count: The most of either kind. No find is among both.
    """
    ranked: dict[str, list[tuple[float, int, int, Outcome]]] = {}
    for outcome in outcomes:
        seen: dict[str, int] = {}
        for at, (_, _, label, score, *_) in enumerate(outcome.rows):
            seen[label] = seen.get(label, 0) + 1
            ranked.setdefault(label, []).append((score, seen[label], at, outcome))
    chosen = {}
    for label, finds in ranked.items():
        # Of equal scores, those from different recordings come first.
        finds.sort(key=lambda find: (-find[0], find[1]))
        split = min(count, (len(finds) + 1) // 2)
        least = sorted(finds[split:], key=lambda find: find[:2])[:count]
        surest, doubtful = (
            [Find(outcome, Detection(*outcome.rows[at])) for *_, at, outcome in some]
            for some in (finds[:split], least)
        )
        chosen[label] = surest, doubtful
    return chosen


def draw_find(find: Find, features: MelSettings) -> Picture:
    """The event, with half its length before and after it.

    Args:
        find: Its recording must still be there.
        features: The bands and frames to show.
    """
    audio = salvaged(find.outcome.source.audio)
    (samples, rate), slower = measure(audio), expansion(audio)
    onset, offset = find.event.onset / slower, find.event.offset / slower
    margin = max(min(offset - onset, _MOST_SECONDS / 2), _LEAST_FRAMES * features.hop) / 2
    start = int(np.clip((onset - margin) * rate, 0, samples - 1))
    stop = int(np.clip(min(offset + margin, onset + _MOST_SECONDS) * rate, start + 1, samples))
    frames = spectrogram((read_stretch(audio, start, stop), rate), features)
    step = math.ceil(len(frames) / _MOST_COLUMNS)
    frames = np.maximum.reduceat(frames, range(0, len(frames), step))
    decibels, bottom, top = in_decibels(frames)
    imsave(png := io.BytesIO(), decibels, bottom, top, "gray_r", "png", origin="lower")
    left, right = np.clip((np.array([onset, offset]) * rate - start) / (stop - start), 0, 1)
    return Picture(png.getvalue(), left, right, features.edges()[len(decibels) + 1] / slower)
