"""From recordings to takes: joining new marks to old ones, and keeping long audio within bounds.

Every chunk that holds a mark is kept. Weakly labelled audio is kept whole up to the limit on
frames, and other audio up to `Settings.unmarked_frames`. Past those, chunks are sampled, and the
ones in which something sounds come first.
"""

import hashlib
import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.audio.features import MelSettings, frame_count, spectrogram_blocks
from earmark.audio.reading import Audio, measure, sample_blocks, trimmed
from earmark.detector import format_1
from earmark.detector.encoder import embed
from earmark.detector.memory import (
    CHUNK,
    EMBEDDING_FRAMES,
    STEPS_PER_NEPER,
    Take,
    below_peak,
    embedding_rows,
    log_levels,
)
from earmark.detector.settings import Settings
from earmark.detector.updating import for_known_classes, updated
from earmark.errors import within_limit
from earmark.examples import MOST_FRAMES, Example, check_audible, read_each
from earmark.labels.annotation import NO_CLASS, Annotation, Recording, class_names
from earmark.model import Options

_CLEAR = 2.3 * STEPS_PER_NEPER  # 20 dB: louder sounds are no likelier to be kept
_LUCK = 0.4 * _CLEAR  # the random part of a chunk's priority
_FEWEST_WEAK_CHUNKS = 2


class _Source(NamedTuple):
    """A take to be made: from audio, or from what an earlier model kept."""

    origin: Recording | Take
    length: int
    annotation: Annotation


def read_takes(
    recordings: Sequence[Recording],
    old: Sequence[Take],
    features: MelSettings,
    options: Options,
    settings: Settings,
) -> list[Take]:
    """The `old` takes and the new `recordings`, each recording once.

    Args:
        recordings: The new data.
        old: What the model that is being updated remembers.
        features: How to analyse the audio.
        options: For `complete` and the encoder.
        settings: For the budgets.
    """
    sources = _joined(recordings, old, features, options.complete)
    marked = {key: _marked_chunks(one, features.hop, settings) for key, one in sources.items()}
    fixed = sum(min(len(marked[key]) * CHUNK, one.length) for key, one in sources.items())
    within_limit(
        "minutes of marked audio with events as short as these",
        fixed * features.hop / 60,
        round(MOST_FRAMES * features.hop / 60, 1),
    )
    spare = _spare_chunks(sources, marked, MOST_FRAMES - fixed, settings)

    def read(key: int) -> Take | None:
        origin, length, annotation = sources[key]
        if not marked[key] and not spare[key]:
            return None
        if isinstance(origin, Take):
            rate, chunks = origin.rate, _stored_chunks(origin)
        else:
            rate, chunks = measure(origin.audio)[1], _chunks(origin.audio, features, options)
        numbers, levels, embedded = zip(
            *_sampled(chunks, marked[key], spare[key], key), strict=True
        )
        stored = below_peak(np.concatenate(levels))
        if isinstance(origin, Recording):
            check_audible(Recording(origin.audio, annotation), stored)
        kept = np.concatenate(embedded), np.array(numbers)
        return Take(stored, *kept, length, rate, key, annotation)

    return [take for take in read_each(list(sources), read) if take]


def whole_take(example: Example, number: int) -> Take:
    """An `example` that is a spectrogram already. Its `number` stands for a fingerprint."""
    frames = len(example.spectrogram)
    embedded = np.zeros((embedding_rows(frames), 0), np.float16)
    levels, chunks = below_peak(log_levels(example.spectrogram)), np.arange(-(-frames // CHUNK))
    return Take(levels, embedded, chunks, frames, 0, number, example.annotation)


def _joined(
    recordings: Sequence[Recording], old: Sequence[Take], features: MelSettings, complete: bool
) -> dict[int, _Source]:
    """By fingerprint, so a recording is known again after it was moved or renamed."""
    known = class_names(take.annotation for take in old)
    grows = not set(known).issuperset(class_names(one.annotation for one in recordings))
    sources = {
        take.fingerprint: _Source(
            take,
            take.length,
            for_known_classes(take.annotation, known) if grows else take.annotation,
        )
        for take in old
    }
    from_format_1 = any(key < 0 for key in sources)

    def identify(recording: Recording) -> tuple[int, int | None]:
        audio = recording.audio
        if from_format_1:  # it knew a clip without its digital silence
            heard = trimmed(audio) if recording.annotation.kind == "clip" else audio
            return _fingerprint(audio), format_1.fingerprint(heard, features)
        return _fingerprint(audio), None

    new: dict[int, Recording] = {}
    for (key, former), recording in zip(read_each(recordings, identify), recordings, strict=True):
        annotation = recording.annotation
        if complete and annotation.labels and annotation.kind != "clip":
            annotation |= [NO_CLASS]
        new[key] = Recording(recording.audio, new.get(key, recording).annotation | annotation)
        if former is not None and former in sources:
            sources[key] = sources.pop(former)
    for key, recording in new.items():
        length = frame_count(*measure(recording.audio), features)
        before = sources[key].annotation if key in sources else Annotation()
        annotation = updated(before, recording.annotation, length * features.hop)
        sources[key] = _Source(recording, length, annotation)
    return sources


def _fingerprint(audio: Audio) -> int:
    digest = hashlib.sha256(str(measure(audio)[1]).encode())
    for block in sample_blocks(audio):
        digest.update(np.ascontiguousarray(block).data)
    return int.from_bytes(digest.digest()[:7])


def _marked_chunks(source: _Source, hop: float, settings: Settings) -> set[int]:
    """Those around events and verdicts. A long stretch that was only checked is sampled."""
    chunks: set[int] = set()
    for mark in source.annotation:
        start, stop = mark.onset / hop, min(mark.offset / hop, source.length)
        is_verdict = math.isfinite(mark.offset) and stop - start < CHUNK
        if is_verdict or (mark.presence == "present" and mark.extent != "somewhere"):
            first = max(0, min(start, source.length) - settings.mark_margin)
            last = min(stop + settings.mark_margin, source.length - 1)
            chunks.update(range(int(first) // CHUNK, int(last) // CHUNK + 1))
    return chunks


def _spare_chunks(
    sources: dict[int, _Source], marked: dict[int, set[int]], room: int, settings: Settings
) -> dict[int, int]:
    """How many unmarked chunks each source may keep: an equal share of what it has."""
    spare: dict[int, int] = {}
    for weak, budget in ((True, room), (False, settings.unmarked_frames)):
        keys = [key for key, one in sources.items() if (one.annotation.kind == "weak") == weak]
        frames = np.array([sources[key].length - CHUNK * len(marked[key]) for key in keys]).clip(0)
        share = min(1, budget / max(1, frames.sum()))
        # Rounding the running total gives every so many short recordings one chunk.
        counts = np.diff(np.ceil(share * np.cumsum(-(-frames // CHUNK))), prepend=0).astype(int)
        spare |= dict(zip(keys, counts.clip(_FEWEST_WEAK_CHUNKS * weak).tolist(), strict=True))
    return spare


_Chunk = tuple[int, np.ndarray, np.ndarray]  # its number, its log levels, and its embedding


def _chunks(audio: Audio, features: MelSettings, options: Options) -> Iterator[_Chunk]:
    blocks: Iterable[np.ndarray] = spectrogram_blocks(audio, features, all_bands=True)
    embedded = None
    if options.encoder:  # it needs the whole spectrogram, to tell the sounds apart
        blocks = [whole := np.concatenate(list(blocks))]
        embedded = embed(options.encoder, audio, whole, features.hop)
    for number, frames in enumerate(_regrouped(blocks)):
        rows = np.zeros((embedding_rows(len(frames)), 0), np.float16)
        if embedded is not None:
            rows = embedded[number * CHUNK // EMBEDDING_FRAMES :][: len(rows)]
        yield number, log_levels(frames), rows


def _regrouped(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    rest: list[np.ndarray] = []
    for block in blocks:
        frames = np.concatenate([*rest, block])
        *whole, last = np.split(frames, range(CHUNK, len(frames) + 1, CHUNK))
        yield from whole
        rest = [last] if len(last) else []
    yield from rest


def _stored_chunks(take: Take) -> Iterator[_Chunk]:
    rows = CHUNK // EMBEDDING_FRAMES
    for place, number in enumerate(take.chunks.tolist()):
        levels = take.levels[place * CHUNK :][:CHUNK].astype(np.int16)
        yield number, levels, take.embedded[place * rows :][:rows]


def _sampled(chunks: Iterable[_Chunk], marked: set[int], spare: int, seed: int) -> list[_Chunk]:
    """The `marked` chunks and `spare` others in time order, holding no more at any time."""
    kept, others = [], list[tuple[float, _Chunk]]()
    for chunk in chunks:
        number, levels, _ = chunk
        if number in marked:
            kept.append(chunk)
            continue
        steps = (
            np.add.reduceat(levels, range(0, len(levels), 4), dtype=np.float32)[
                : max(1, len(levels) // 4)
            ]
            / 4
        )
        contrast = (steps.max(axis=0) - np.median(steps, axis=0)).max()
        luck = np.random.default_rng([abs(seed), number]).uniform(0, _LUCK)
        heapq.heappush(others, (min(contrast, _CLEAR) + luck, chunk))
        if len(others) > spare:
            heapq.heappop(others)
    return sorted([*kept, *(chunk for _, chunk in others)], key=lambda chunk: chunk[0])
