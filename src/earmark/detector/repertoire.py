"""The training audio as material for scenes: frames × bands of power, with each class's target."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from earmark.detector.ambience import Rng
from earmark.detector.cutting import Outline, is_steady
from earmark.detector.tracks import OTHER, UNSURE, Track

_LONGEST = 500  # frames; of a longer event, a part is taken

Item = TypeVar("Item")
_Place = tuple[Track, int, int]


class Piece(NamedTuple):
    power: np.ndarray  # frames × bands
    targets: np.ndarray  # frames × classes; NaN is not known


class Repertoire:
    """Each draw gives every class the same chance, however many events it has."""

    def __init__(self, tracks: Sequence[Track], classes: int) -> None:
        self._classes = classes
        self.recordings = [track for track in tracks if track.kind != "clip"]
        self.steady: list[_Place] = []
        sounds: dict[int, list[_Place]] = {}
        in_recordings: dict[int, list[_Place]] = {}
        for track in tracks:
            clean = track
            if track.kind != "clip":
                clean = track._replace(
                    frames=Outline(track.frames).foreground((0, len(track.frames)))
                )
            for start, stop, row in track.events[track.events[:, 2] != UNSURE].tolist():
                steady = is_steady(track.frames[start:stop])
                source = track if steady or not clean.frames[start:stop].any() else clean
                sounds.setdefault(row, []).append((source, start, stop))
                self.steady += [(track, start, stop)] * steady
                if track.kind != "clip":
                    in_recordings.setdefault(row, []).append((track, start, stop))
        self.steady_share = len(self.steady) / sum(map(len, sounds.values()))
        self.others = sounds.pop(OTHER, [])
        self._sounds, self._in_recordings = list(sounds.values()), list(in_recordings.values())
        lengths = [np.median([stop - start for _, start, stop in own]) for own in self._sounds]
        self.usual_length = min(float(np.median(lengths)), _LONGEST / 2)

    def sound(self, rng: Rng, places: list[_Place] | None = None) -> Piece:
        """An event of some class without its background, or else one of `places`."""
        track, start, stop = any_of(places or any_of(self._sounds, rng), rng)
        start += int(rng.integers(max(1, stop - start - _LONGEST)))
        return self._piece(track, start, min(stop, start + _LONGEST))

    def stretch(self, frames: int, rng: Rng) -> Piece:
        """Part of a recording as it is, most often around an event."""
        if self._in_recordings and rng.random() < 0.7:
            track, start, stop = any_of(any_of(self._in_recordings, rng), rng)
        else:
            ends = np.cumsum([len(track.frames) for track in self.recordings])
            track = self.recordings[np.searchsorted(ends, rng.integers(ends[-1]), "right")]
            start, stop = 0, len(track.frames)
        start = int(rng.integers(start, stop) - rng.integers(frames))
        start = max(0, min(start, len(track.frames) - frames))
        return self._piece(track, start, start + frames)

    def _piece(self, track: Track, start: int, stop: int) -> Piece:
        frames, events = track.frames[start:stop], track.events
        targets = np.zeros((len(frames), self._classes), np.float32)
        for first, last, row in events[(events[:, 0] < stop) & (events[:, 1] > start)].tolist():
            span = targets[max(0, first - start) : last - start]
            if row == UNSURE:
                span[span == 0] = np.nan
            elif row != OTHER:
                span[:, row] = 1
        return Piece(np.square(frames / (frames.max() or 1) + np.float32(1e-7)), targets)


def any_of(items: Sequence[Item], rng: Rng) -> Item:
    return items[int(rng.random() * len(items))]
