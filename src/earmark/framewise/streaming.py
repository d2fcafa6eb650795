"""A frame-scoring method on audio as it arrives.

It cuts the same blocks as for a file, so it gives the same events, up to a block and a half late.
"""

from collections.abc import Callable

import numpy as np

from earmark.audio.features import Analyser, MelSettings
from earmark.events.runs import Run, find_runs
from earmark.framewise.blocks import Block, Blocks
from earmark.labels.annotation import Detection
from earmark.threads import parallel_map


class Runs:
    """From consecutive pieces of a spectrogram to the events that have ended.

    Args:
        decode: Gives which classes are on in a block's own frames, and their scores.
        classes: Their names.
        features: The settings of the spectrogram.
        batch: How many blocks to gather, which are then decoded side by side.
    """

    def __init__(
        self,
        decode: Callable[[Block], tuple[np.ndarray, np.ndarray]],
        classes: list[str],
        features: MelSettings,
        batch: int,
    ) -> None:
        self._decode, self._classes, self._features, self._batch = decode, classes, features, batch
        self._blocks, self._waiting = Blocks(), list[Block]()
        self._done = 0  # frames
        self._ongoing: dict[int, Run] = {}  # by class, those that reach the last frame done

    def push(self, piece: np.ndarray) -> list[Detection]:
        """The events that are known to have ended after this `piece`."""
        self._waiting += self._blocks.push(piece)
        return self._advance(last=False) if len(self._waiting) >= self._batch else []

    def flush(self) -> list[Detection]:
        """The remaining events."""
        self._waiting += self._blocks.flush()
        return self._advance(last=True)

    def _advance(self, last: bool) -> list[Detection]:
        ended: list[Run] = []
        for on, scores in parallel_map(self._decode, self._waiting):
            runs = [self._joined(run) for run in find_runs(on, scores)]
            self._done += on.shape[1]
            ended += [*self._ongoing.values(), *(run for run in runs if run.stop < self._done)]
            self._ongoing = {run.row: run for run in runs if run.stop == self._done}
        self._waiting = []
        if last:
            ended += self._ongoing.values()
        hop, low, high = self._features.hop, self._features.low, self._features.high
        return [
            Detection(start * hop, stop * hop, self._classes[row], score, low, high)
            for start, stop, row, score in sorted(ended)
        ]

    def _joined(self, run: Run) -> Run:
        """A block's run in the frames of the whole audio, with its part in the blocks before."""
        start, stop, score = self._done + run.start, self._done + run.stop, run.score
        if run.start == 0 and (head := self._ongoing.pop(run.row, None)):
            lengths = [head.stop - head.start, stop - start]
            start, score = head.start, float(np.average([head.score, score], weights=lengths))
        return Run(start, stop, run.row, score)


class FrameStream:
    """A `MethodStream` that gives the `analyser`'s frames to `runs`."""

    def __init__(self, analyser: Analyser, runs: Runs) -> None:
        self._analyser, self._runs = analyser, runs

    def push(self, samples: np.ndarray) -> list[Detection]:
        return self._runs.push(self._analyser.push(samples))

    def flush(self) -> list[Detection]:
        return self._runs.push(self._analyser.flush()) + self._runs.flush()
