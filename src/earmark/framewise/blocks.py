"""A long spectrogram in blocks, so that memory stays flat."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import Audio
from earmark.progress import Advance
from earmark.threads import parallel_map

BLOCK_FRAMES = 6000
MARGIN_FRAMES = 500

Block = tuple[np.ndarray, slice]  # the frames with their margins, and the slice without


def pieces_of(audio: Audio, features: MelSettings, advance: Advance) -> Iterator[np.ndarray]:
    """The spectrogram of `audio` under `features`, telling `advance` the seconds done."""
    for piece in spectrogram_blocks(audio, features):
        yield piece
        advance(len(piece) * features.hop)


class Blocks:
    """Cuts a spectrogram that arrives in pieces at the same frames, whatever the pieces."""

    def __init__(self) -> None:
        self._held: list[np.ndarray] = []
        self._frames = self._lead = 0

    def push(self, piece: np.ndarray) -> Iterator[Block]:
        """The blocks that this `piece` completes."""
        self._held.append(piece)
        self._frames += len(piece)
        # Half a block is held back, so that the last one is long enough to show its background.
        while self._frames >= self._lead + BLOCK_FRAMES * 3 // 2:
            held = np.concatenate(self._held) if len(self._held) > 1 else self._held[0]
            stop = self._lead + BLOCK_FRAMES
            yield held[: stop + MARGIN_FRAMES], slice(self._lead, stop)
            self._held, self._lead = [held[stop - MARGIN_FRAMES :]], MARGIN_FRAMES
            self._frames = len(self._held[0])

    def flush(self) -> Iterator[Block]:
        """The last block."""
        if self._frames:
            yield np.concatenate(self._held), slice(self._lead, None)


def with_margins(pieces: Iterable[np.ndarray]) -> Iterator[Block]:
    """Consecutive `pieces` of a spectrogram as blocks that overlap for context."""
    blocks = Blocks()
    for piece in pieces:
        yield from blocks.push(piece)
    yield from blocks.flush()


def pooled(
    blocks: Iterable[Block], scores: Callable[[np.ndarray], np.ndarray], classes: list[str]
) -> tuple[str, float]:
    """Of the `classes`, the best by its mean `scores` over `blocks`. Loud frames count for more."""

    def pool(block: Block) -> tuple[np.ndarray, float]:
        spectrogram, own = block
        loudness = spectrogram[own].sum(axis=1, dtype=np.float64)
        return scores(spectrogram)[:, own] @ loudness, loudness.sum()

    totals, weight = np.zeros(len(classes)), 0.0
    for block_totals, block_weight in parallel_map(pool, blocks):
        totals, weight = totals + block_totals, weight + block_weight
    return classes[totals.argmax()], float(totals.max() / (weight or 1))
