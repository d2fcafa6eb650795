"""A long spectrogram in blocks, so that memory stays flat."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import Audio
from earmark.progress import Advance
from earmark.threads import parallel_map

BLOCK_FRAMES = 6000
MARGIN_FRAMES = 500

Block = tuple[np.ndarray, slice]  # frames, and the part of them that it answers for


def pieces_of(audio: Audio, features: MelSettings, advance: Advance) -> Iterator[np.ndarray]:
    """The spectrogram of `audio` under `features`, telling `advance` the seconds done."""
    for piece in spectrogram_blocks(audio, features):
        yield piece
        advance(len(piece) * features.hop)


def with_margins(pieces: Iterable[np.ndarray]) -> Iterator[Block]:
    """Consecutive `pieces` of a spectrogram as blocks that overlap for context."""
    held, lead = None, 0
    for piece in pieces:
        held = piece if held is None else np.concatenate([held, piece])
        # The last block is never a stub, which would be too short to show its background.
        while len(held) >= lead + BLOCK_FRAMES * 3 // 2:
            stop = lead + BLOCK_FRAMES
            yield held[: stop + MARGIN_FRAMES], slice(lead, stop)
            held, lead = held[stop - MARGIN_FRAMES :], MARGIN_FRAMES
    if held is not None and len(held):
        yield held, slice(lead, None)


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
