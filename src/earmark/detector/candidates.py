"""The candidate events of weakly labelled recordings, gathered into bags for sharing."""

from typing import NamedTuple

import numpy as np

from earmark.detector.cutting import Cut, Outline, Span, windows
from earmark.detector.description import describe, scaling
from earmark.detector.naming import samples
from earmark.detector.sharing import Bags
from earmark.detector.tracks import OTHER, UNSURE, Track, as_events, in_turns
from earmark.threads import parallel_map


class Candidate(NamedTuple):
    track: int
    span: Span
    raw: bool  # it is described with its background
    steady: bool = False  # it stands for the recording's background


class Candidates:
    """Describes each candidate once, however many cuts it occurs in."""

    def __init__(self, tracks: list[Track], classes: int, seed: int) -> None:
        self._tracks, self._classes, self._seed = tracks, classes, seed
        weak = [i for i, track in enumerate(tracks) if track.kind == "weak"]
        order = in_turns([tracks[i].listed for i in weak], np.random.default_rng(seed))
        self.weak = [weak[place] for place in order]
        outlines = parallel_map(lambda i: Outline(tracks[i].frames), self.weak)
        self._outlines = dict(zip(self.weak, outlines, strict=True))
        self._descriptions: dict[Candidate, np.ndarray] = {}

    def gather(
        self, cut: Cut, emphasis: tuple[float, ...], most: int
    ) -> tuple[list[Candidate], Bags]:
        """About `most` candidates, and after them some events of known class."""
        least = np.array([3 * len(self._tracks[i].listed) + 2 for i in self.weak])
        chosen = self.weak[: 1 + np.searchsorted(np.cumsum(least), most)]
        quotas = np.maximum(least, most // len(chosen))
        bags = [self._of(i, cut, quota) for i, quota in zip(chosen, quotas, strict=False)]
        known = samples(self._tracks, cut.longest, most // 3, np.random.default_rng(self._seed))
        bags += [[Candidate(sample.track, sample.span, raw=True)] for sample in known]
        lists = [self._tracks[i].listed for i in chosen] + [(sample.row,) for sample in known]
        events = [candidate for bag in bags for candidate in bag]
        described = np.stack([self._described(candidate) for candidate in events])
        centre, factors = scaling(described, emphasis)
        return events, Bags(
            scaled=(described - centre) * factors,
            bag=np.repeat(np.arange(len(bags)), [len(bag) for bag in bags]),
            source=np.array([candidate.track for candidate in events]),
            listed=np.array([np.isin(range(self._classes), rows) for rows in lists]),
            closed=np.array([bag >= len(chosen) or not rows for bag, rows in enumerate(lists)]),
        )

    def events(self, index: int, cut: Cut, guesses: dict[Candidate, int]) -> np.ndarray:
        """Windows that overlap become one event if they agree, and meet halfway if they do not."""
        track = self._tracks[index]
        steady: list[list[int]] = []
        events: list[list[int]] = []
        for candidate in self._of(index, cut):
            start, stop = candidate.span
            row = guesses.get(candidate, UNSURE if track.listed else OTHER)
            overlaps = events and events[-1][1] > start
            if candidate.steady:
                steady = [[0, len(track.frames), UNSURE], [start, stop, row]] * (row >= 0)
            elif overlaps and events[-1][2] == row:
                events[-1][1] = stop
            else:
                if overlaps:
                    start = events[-1][1] = (start + events[-1][1]) // 2
                events.append([start, stop, row])
        return as_events([event for event in steady + events if event[0] < event[1]])

    def _of(self, index: int, cut: Cut, most: int | None = None) -> list[Candidate]:
        """In time order. Of too many, half are the loudest and half are evenly spread."""
        outline = self._outlines[index]
        spans = [part for span in outline.candidates(cut) for part in windows(span, cut.longest)]
        if most and len(spans) > most:
            order = np.argsort([-outline.decibels[start:stop].max() for start, stop in spans])
            rest = np.sort(order[most // 2 :])
            spread = rest[np.linspace(0, len(rest) - 1, most - most // 2).astype(int)]
            spans = [spans[i] for i in sorted([*order[: most // 2], *spread])]
        found = [Candidate(index, span, raw=cut.crowded) for span in spans]
        start, stop = outline.lull()
        if cut.steady and len(outline.bursts) and stop - start >= 20:
            found.append(Candidate(index, (start, min(stop, start + cut.longest)), True, True))
        return found

    def _described(self, candidate: Candidate) -> np.ndarray:
        if candidate not in self._descriptions:
            index, span, raw, _ = candidate
            track = self._tracks[index]
            frames = track.frames[slice(*span)] if raw else self._outlines[index].foreground(span)
            self._descriptions[candidate] = describe(frames, track.embedded, span[0])
        return self._descriptions[candidate]
