"""From recordings to takes: joining new marks to old ones, and keeping long audio within bounds.

Every chunk that holds a mark is kept. Weakly labelled audio is kept whole up to the limit on
frames, and other audio up to `Settings.unmarked_frames`. Past those, chunks are sampled, and the
ones in which something sounds come first.
"""

import hashlib
import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.audio.features import Analyser, MelSettings, frame_count
from earmark.audio.reading import Audio, measure, sample_blocks, trimmed
from earmark.detector import format_1
from earmark.detector.frame_encoder import embed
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
from earmark.threads import map_or_refuse

_CLEAR = 2.3 * STEPS_PER_NEPER  # 20 dB: louder sounds are no likelier to be kept
_LUCK = 0.4 * _CLEAR  # the random part of a chunk's priority
_FEWEST_WEAK_CHUNKS = 2
_MOST_HELD = 1_000_000  # frames, of 96 bytes; audio beyond these is decoded a second time

_Chunk = tuple[int, np.ndarray, np.ndarray]  # its number, its log levels, and its embedding


class _Source(NamedTuple):
    """A take to be made: from audio, or from what an earlier model kept."""

    origin: Recording | Take
    length: int
    annotation: Annotation
    chunks: list[_Chunk] | None = None  # if they were made along with the fingerprint


def read_takes(
    recordings: Sequence[Recording],
    old: Sequence[Take],
    features: MelSettings,
    complete: bool,
    frame_encoder: str | None,
    settings: Settings,
) -> tuple[list[Take], dict[int, Audio]]:
    """The `old` takes and the new `recordings`, each once; and the new audio by fingerprint.

    Args:
        recordings: The new data.
        old: What the model that is being updated remembers.
        features: How to analyse the audio.
        complete: Whether every event in the labelled recordings is marked.
        frame_encoder: That of the model that is being updated, if it has one.
        settings: For the budgets.
    """
    sources = _joined(recordings, old, features, complete, hold=not frame_encoder)
    marked = {key: _marked_chunks(one, features.hop, settings) for key, one in sources.items()}
    fixed = sum(min(len(marked[key]) * CHUNK, one.length) for key, one in sources.items())
    within_limit(
        "minutes of marked audio with events as short as these",
        fixed * features.hop / 60,
        round(MOST_FRAMES * features.hop / 60, 1),
    )
    spare = _spare_chunks(sources, marked, MOST_FRAMES - fixed, settings)

    def read(key: int) -> Take | None:
        origin, length, annotation, held = sources[key]
        if not marked[key] and not spare[key]:
            return None
        if isinstance(origin, Take):
            rate, chunks = origin.rate, _stored_chunks(origin)
        else:
            rate = measure(origin.audio)[1]
            blocks = _analysed(sample_blocks(origin.audio), rate, features)
            chunks = iter(held) if held else _chunks(blocks, origin.audio, features, frame_encoder)
        if len(marked[key]) + spare[key] < math.ceil(length / CHUNK):
            chunks = iter(_sampled(chunks, marked[key], spare[key], key))
        numbers, levels, embedded = zip(*chunks, strict=True)
        stored = below_peak(np.concatenate(levels))
        if isinstance(origin, Recording):
            check_audible(Recording(origin.audio, annotation), stored)
        kept = np.concatenate(embedded), np.array(numbers)
        return Take(stored, *kept, length, rate, key, annotation)

    origins = {key: source.origin for key, source in sources.items()}
    audio = {key: one.audio for key, one in origins.items() if isinstance(one, Recording)}
    return [take for take in read_each(list(sources), read) if take], audio


def whole_take(example: Example, number: int) -> Take:
    """An `example` that is a spectrogram already. Its `number` stands for a fingerprint."""
    frames = len(example.spectrogram)
    embedded = np.zeros((embedding_rows(frames), 0), np.float16)
    levels, chunks = below_peak(log_levels(example.spectrogram)), np.arange(-(-frames // CHUNK))
    return Take(levels, embedded, chunks, frames, 0, number, example.annotation)


def _joined(
    recordings: Sequence[Recording],
    old: Sequence[Take],
    features: MelSettings,
    complete: bool,
    hold: bool,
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

    lengths = map_or_refuse(lambda one: frame_count(*measure(one.audio), features), recordings)
    is_held = hold & (np.cumsum(lengths) <= _MOST_HELD)

    def identify(index: int) -> tuple[int, list[_Chunk] | None, int | None]:
        (audio, annotation), former = recordings[index], None
        if from_format_1:  # it knew a clip without its digital silence
            heard = trimmed(audio) if annotation.kind == "clip" else audio
            former = format_1.fingerprint(heard, features)
        return *_fingerprint(audio, features, is_held[index]), former

    new: dict[int, _Source] = {}
    identities = read_each(range(len(recordings)), identify)
    for (key, chunks, former), recording, length in zip(
        identities, recordings, lengths, strict=True
    ):
        annotation = recording.annotation
        if complete and annotation.labels and annotation.kind != "clip":
            annotation |= [NO_CLASS]
        if key in new:
            annotation = new[key].annotation | annotation
        new[key] = _Source(recording, length, annotation, chunks)
        if former is not None and former in sources:
            sources[key] = sources.pop(former)
    for key, source in new.items():
        before = sources[key].annotation if key in sources else Annotation()
        annotation = updated(before, source.annotation, source.length * features.hop)
        sources[key] = source._replace(annotation=annotation)
    return sources


def _fingerprint(
    audio: Audio, features: MelSettings, hold: bool
) -> tuple[int, list[_Chunk] | None]:
    """That of the samples. To `hold` the chunks saves decoding them again."""
    rate = measure(audio)[1]
    digest = hashlib.sha256(str(rate).encode())

    def digested() -> Iterator[np.ndarray]:
        for block in sample_blocks(audio):
            digest.update(np.ascontiguousarray(block).data)
            yield block

    chunks = None
    if hold:
        chunks = list(_chunks(_analysed(digested(), rate, features), audio, features, None))
    else:
        deque(digested(), maxlen=0)
    return int.from_bytes(digest.digest()[:7]), chunks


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


def _analysed(
    samples: Iterable[np.ndarray], rate: int, features: MelSettings
) -> Iterator[np.ndarray]:
    analyser = Analyser(features, rate, all_bands=True)
    yield from map(analyser.push, samples)
    yield analyser.flush()


def _chunks(
    blocks: Iterable[np.ndarray], audio: Audio, features: MelSettings, frame_encoder: str | None
) -> Iterator[_Chunk]:
    embedded = None
    if frame_encoder:  # it needs the whole spectrogram, to tell the sounds apart
        blocks = [whole := np.concatenate(list(blocks))]
        embedded = embed(frame_encoder, audio, whole, features.hop)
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
