"""The exemplar dictionary of Gemmeke et al., section 2.2: which frames, and the atoms they give.

A source is one event, or the background, as frames × bands, like a recording's `spectrogram`.
An atom is `LAGS` frames of one.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.features import MelSettings
from earmark.audio.reading import sounding
from earmark.events.runs import spans
from earmark.examples import Example
from earmark.framewise.targets import event_frames

LAGS = 20
WARPS = (1.0, 0.75, 1.25, 1.5)
MOST_ATOMS = 11_000
OWN_ATOMS = 100  # of background, from the recording that is being decoded
_LONGEST_WARPED = 500  # frames
_MOST_EVENT_FRAMES = 42_000  # with their warped copies, these fill the dictionary without overlap
_MOST_BACKGROUND_FRAMES = 15_000
_SECOND = 100  # frames
_USUAL_RATES = (8000, 11_025, 16_000, 22_050)
_BALANCING_ROUNDS = 20
_WIDEST_WEIGHTS = 30  # a band that the training audio leaves empty is not raised further


def choose_sources(
    examples: Sequence[Example], classes: list[str], hop: float, rng: np.random.Generator
) -> list[tuple[np.ndarray, int]]:
    """The sources in `examples`, each with its number in `classes`; the background's is the last.

    Frames are `hop` seconds apart. Large classes are sampled with `rng`.
    """
    pieces: dict[str | None, list[np.ndarray]] = {label: [] for label in [*classes, None]}
    for example in examples:
        for frames, label in _cut(example, hop):
            parts = len(frames) // (_SECOND if label is None else _LONGEST_WARPED)
            pieces[label] += [part for part in np.array_split(frames, parts or 1) if part.any()]
    background = _sample(pieces.pop(None), _MOST_BACKGROUND_FRAMES, rng)
    sources = []
    needs = [sum(max(len(part), LAGS) for part in pieces[label]) for label in classes]
    left = _MOST_EVENT_FRAMES
    for done, row in enumerate(np.argsort(needs, kind="stable").tolist()):
        share = min(needs[row], max(LAGS, left // (len(classes) - done)))
        sources += [(part / part.max(), row) for part in _sample(pieces[classes[row]], share, rng)]
        left -= share
    if background:
        sources.append((np.concatenate([p / p.max() for p in background]), len(classes)))
    return sorted(sources, key=lambda source: source[1])


def _sample(pieces: list[np.ndarray], frames: int, rng: np.random.Generator) -> list[np.ndarray]:
    kept = []
    for piece in (pieces[i] for i in rng.permutation(len(pieces))):
        if frames >= LAGS and (part := piece[:frames]).any():
            kept.append(part)
            frames -= max(len(part), LAGS)
    return kept


def _cut(example: Example, hop: float) -> Iterator[tuple[np.ndarray, str | None]]:
    """The events with their labels, and what lies around them."""
    frames, annotation = example.spectrogram, example.annotation
    outside = frames.sum(axis=1) > 0
    if annotation.kind == "clip" and outside.any():
        span = above_background(frames)
        outside[span] = False
        yield frames[span], annotation.labels[0]
    for event in annotation.events:
        span = event_frames(frames, event, hop)
        margin = LAGS if event.onset == event.offset else 0  # a point label's ends are a guess
        outside[max(0, span.start - margin) : span.stop + 2 * margin] = False
        yield frames[span], event.label
    yield frames[outside], None


def above_background(clip: np.ndarray) -> slice:
    """The frames of `clip` from where it rises above its own background to where it sinks back."""
    level = clip.sum(axis=1)
    floor, peak = np.quantile(level[level > 0], 0.05), level.max()
    return sounding(level >= np.clip(2 * floor, peak / 100, peak / 5))


def _warped_lengths(frames: int) -> list[int]:
    return [max(1, round(frames * warp)) for warp in WARPS[: 1 if frames >= _LONGEST_WARPED else 4]]


def finest_step(lengths: Sequence[int]) -> int:
    """The smallest step between atoms at which sources of these `lengths` stay in `MOST_ATOMS`."""
    spare = np.array([abs(n - LAGS) for length in lengths for n in _warped_lengths(length)])
    steps = range(1, int(spare.max(initial=0)) + 2)
    return next((step for step in steps if np.sum(spare // step + 1) <= MOST_ATOMS), steps[-1])


def cut_atoms(
    sources: Sequence[np.ndarray], step: int, shifted: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Atoms × lags × bands, `step` apart in `sources` and their warped copies, and their sources.

    A source shorter than an atom is padded with zeros. `shifted` also puts it at later lags, where
    the windows that are not skipped may hold it.
    """
    atoms: list[np.ndarray] = []
    owners = []
    for number, stored in enumerate(sources):
        source = stored.astype(np.float32)
        for length in _warped_lengths(len(source)):
            times = np.linspace(0, len(source) - 1, length, dtype=np.float32)
            before, later = times.astype(int), times[:, None] % 1
            after = np.minimum(before + 1, len(source) - 1)
            warped = (1 - later) * source[before] + later * source[after]
            if (missing := LAGS - length) > 0:
                # Each copy starts at another lag, so that together they leave none out.
                lead = missing - len(atoms) % min(step, missing + 1) if shifted else 0
                warped = np.pad(warped, ((lead, missing), (0, 0)))
            atoms.append(windows_of(warped)[::step])
            owners += [number] * len(atoms[-1])
    return np.concatenate(atoms), np.array(owners)


def windows_of(spectrogram: np.ndarray) -> np.ndarray:
    """A view of every window: windows × lags × bands."""
    return sliding_window_view(spectrogram, LAGS, axis=0).transpose(0, 2, 1)


def row_weights(atoms: np.ndarray) -> np.ndarray:
    """Lags × bands factors that give all rows the same norm once `atoms` have unit norm."""
    power = np.square(atoms).reshape(len(atoms), -1)
    gains: np.ndarray = np.ones(power.shape[1], np.float32)
    for _ in range(_BALANCING_ROUNDS):
        rows = 1 / np.maximum(power @ gains, 1e-20) @ power
        gains = 1 / np.maximum(rows / rows.max(), _WIDEST_WEIGHTS**-2)
    return np.sqrt(gains).reshape(atoms.shape[1:])


def filled_bands(spectrogram: np.ndarray, features: MelSettings) -> int:
    """How many bands of `features`, from the lowest, hold sound. Upsampling leaves an empty top."""
    frames = spectrogram[2:-2]  # an abrupt end is a click in all bands
    if frames.any():
        tops = frames.max(axis=1, keepdims=True)
        peaks = (frames / np.maximum(tops, tops.max() / 100)).max(axis=0)
        for rate in _USUAL_RATES:
            kept, empty = features.bands_at(rate), np.searchsorted(features.edges(), 0.55 * rate)
            if 3 <= kept <= empty < len(peaks) - 1:
                last = peaks[kept - 3 : kept]
                if peaks[empty:].max() < min(last.max() / 6, last.min() / 2):
                    return kept
    return spectrogram.shape[1]


def end_windows(spectrogram: np.ndarray) -> np.ndarray:
    """The paper's choice of `OWN_ATOMS` windows of background: the first and the last."""
    starts = np.arange(len(spectrogram) - LAGS + 1)
    return np.union1d(starts[: OWN_ATOMS // 2], starts[-OWN_ATOMS // 2 :])


def quiet_windows(spectrogram: np.ndarray) -> np.ndarray:
    """Where `OWN_ATOMS` windows of a recording's background start: half nearest its two ends.

    A brief sound between digital silences, or a brief recording, may be all event: its windows
    count only if they are well below its peak.
    """
    levels, found = spectrogram.sum(axis=1, dtype=np.float64), [np.zeros(0, int)]
    for start, stop in spans(levels > 0):
        if stop - start >= LAGS:
            level = np.convolve(levels[start:stop], np.ones(LAGS), "valid")
            limit = np.min(np.quantile(level, [0.1, 0.4]) * [2, 1])
            if stop - start < (3 if stop - start == len(levels) else 10) * _SECOND:
                limit = min(limit, level.max() / 3)
            found.append(start + np.flatnonzero(level <= limit))
    quiet = np.concatenate(found)
    ends = OWN_ATOMS // 4
    between = quiet[ends:-ends]
    spread = between[:: 1 + len(between) // (OWN_ATOMS - 2 * ends)]
    return np.unique(np.concatenate([quiet[:ends], spread, quiet[-ends:]]))
