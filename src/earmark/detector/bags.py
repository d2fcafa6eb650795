"""The segments of weakly labelled recordings, gathered into bags for label assignment."""

from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.detector.assignment import Bags
from earmark.detector.classifier import in_windows
from earmark.detector.event_features import Emphasis, describe, scaled, scaling
from earmark.detector.segmentation import Cut, Segmenter, Span, windows
from earmark.detector.spans import in_turns
from earmark.detector.training_set import TrainingSet
from earmark.labels.annotation import NO_CLASS

_SHORTEST_LULL = 20  # frames


class Segment(NamedTuple):
    take: int
    span: Span  # in the whole training set
    raw: bool  # it is described with its background
    steady: bool = False  # it stands for the recording's background


class BagMaker:
    """Describes each segment of the `data` once, however many cuts it occurs in."""

    def __init__(self, data: TrainingSet, seed: int) -> None:
        self._data, self._seed = data, seed
        takes = np.flatnonzero(np.isin(data.kinds, ["weak", "background"])).tolist()
        self._lists = {i: [data.numbers[k] for k in data.takes[i].annotation.labels] for i in takes}
        order = in_turns(list(self._lists.values()), np.random.default_rng(seed))
        self._takes = [takes[place] for place in order]
        # So many of the first takes list every class between them.
        firsts = {
            row: n for n, take in [*enumerate(self._takes)][::-1] for row in self._lists[take]
        }
        self._covering = 1 + max(firsts.values())
        self._segmenter = cache(lambda take: Segmenter(data.magnitudes(data.starts[take:])))
        self._features: dict[Segment, np.ndarray] = {}

    def gather(self, cut: Cut, emphasis: Emphasis, most: int) -> tuple[list[Segment], Bags]:
        """About `most` segments of this `cut`, then some marks, scaled with this `emphasis`."""
        data = self._data
        least = np.array([3 * len(self._lists[take]) + 2 for take in self._takes])
        count = 1 + int(np.searchsorted(np.cumsum(least), most))
        chosen = self._takes[: max(count, self._covering)]
        quotas = np.maximum(least, most // len(chosen))
        bags = [self.segments(take, cut, n) for take, n in zip(chosen, quotas, strict=False)]
        marks = in_windows(data.marks, cut.longest, most // 3, np.random.default_rng(self._seed))
        bags += [
            [Segment(take, (start, stop), raw=True)]
            for take, (start, stop, _) in zip(
                data.take_of(marks[:, 0]), marks.tolist(), strict=True
            )
        ]
        lists = [self._lists[take] for take in chosen] + marks[:, 2:].tolist()
        closed = [NO_CLASS in data.takes[take].annotation for take in chosen] + [True] * len(marks)
        segments = [segment for bag in bags for segment in bag]
        features = self._described(segments)
        return segments, Bags(
            scaled=scaled(features, scaling(features, emphasis)),
            bag=np.repeat(np.arange(len(bags)), [len(bag) for bag in bags]),
            source=np.array([segment.take for segment in segments]),
            listed=np.array([np.isin(range(len(data.classes)), rows) for rows in lists]),
            closed=np.array(closed),
        )

    def segments(self, take: int, cut: Cut, most: int | None = None) -> list[Segment]:
        """Of a `take` by a `cut`, in time order. Past `most`, half are the loudest, half spread."""
        segmenter, first = self._segmenter(take), int(self._data.starts[take])
        spans = [part for span in segmenter.segments(cut) for part in windows(span, cut.longest)]
        if most and len(spans) > most:
            order = np.argsort([-segmenter.decibels[start:stop].max() for start, stop in spans])
            rest = np.sort(order[most // 2 :])
            spread = rest[np.linspace(0, len(rest) - 1, most - most // 2).astype(int)]
            spans = [spans[i] for i in sorted([*order[: most // 2], *spread])]
        raw = cut.kind in ("crowded", "onsets")
        found = [Segment(take, (first + start, first + stop), raw) for start, stop in spans]
        start, stop = segmenter.lull()
        if cut.kind == "steady" and len(segmenter.bursts) and stop - start >= _SHORTEST_LULL:
            span = first + start, first + min(stop, start + cut.longest)
            found.append(Segment(take, span, raw=True, steady=True))
        return found

    def _described(self, segments: list[Segment]) -> np.ndarray:
        data = self._data
        if new := [segment for segment in segments if segment not in self._features]:
            spectrograms = [
                data.magnitudes(span)
                if raw
                else self._segmenter(take).foreground(tuple(span - data.starts[take]))
                for take, span, raw, _ in new
            ]
            features = describe(spectrograms, data.embedded([segment.span for segment in new]))
            self._features.update(zip(new, features, strict=True))
        return np.stack([self._features[segment] for segment in segments])
