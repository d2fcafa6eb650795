"""The hop and the band range that the labelled sounds ask for.

A window of w seconds resolves about 1 / w Hz, so the lowest frequency and the corner of the mel
scale both follow the window. With the longest hop they are the usual 50 and 700 Hz.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import Audio
from earmark.detector.front_end import BANDS
from earmark.detector.segmentation import Cut, Segmenter, trim
from earmark.detector.settings import Settings
from earmark.detector.spans import in_turns
from earmark.errors import InputError
from earmark.examples import lowest_rate
from earmark.labels.annotation import Mark, Recording
from earmark.threads import parallel_map

USUAL_FEATURES = MelSettings(bands=BANDS, low=50.0)
_MOST_PROBED = 24  # recordings that are heard beforehand
_PROBED_FRAMES = 10_000  # of each
_PROBED_CYCLES = 100  # of the highest frequency, in a window that measures durations
# Long windows and narrow bands from 2 Hz, to find low sounds.
_LOW_PROBE = MelSettings(bands=BANDS, low=2.0, window=0.5, hop=0.25, corner=20.0)
_ALWAYS_ENOUGH = 7000  # Hz; an update to a model that hears less is listened to first
# A band holds a sound from this ratio to its background, or in a clip to the strongest band.
_HEARD = {"event": 5, "somewhere": 3, "clip": 1 / 30}
_HEADROOM = 2  # the bands reach this multiple of the highest sound, to tell wider sounds from it


def choose_features(recordings: Sequence[Recording], settings: Settings) -> MelSettings:
    """The features for the labelled sounds in these `recordings`, under these `settings`."""
    labelled = [one for one in recordings if one.annotation.labels]
    usual = USUAL_FEATURES.for_rate(lowest_rate(labelled))
    low, high = _range(labelled, usual.high, settings)
    # Short events need short windows, which need a wide range.
    timed = [np.median(own) for own in _marked_durations(labelled).values()]
    windows = settings.frames_per_usual_event / settings.hops_per_window
    high = max(_HEADROOM * high, settings.fewest_cycles * windows / min(timed, default=np.inf))
    # A narrow range is worth its cost, that no higher class can be added, only if it is far lower.
    high = float(high) if 2 * high < usual.high else usual.high
    longest = settings.longest_hop * max(1, settings.full_band / high)
    shortest = settings.fewest_cycles / high / settings.hops_per_window
    fine = _at_hop(
        min(_PROBED_CYCLES / high / settings.hops_per_window, longest / 4), high, settings
    )
    durations = _durations(labelled, fine, Cut(apart=0, depth=settings.echo_depth))
    wanted = min(
        np.median(durations) / settings.frames_per_usual_event,
        min(durations) / settings.frames_per_shortest_event,
    )
    features = _at_hop(float(f"{min(max(wanted, shortest), longest):.2g}"), high, settings)
    return replace(features, low=min(features.low, low / 2))


def check_update(recordings: Sequence[Recording], features: MelSettings) -> None:
    """Refuse `recordings` whose sounds lie outside the bands of an existing model's `features`."""
    labelled = [one for one in recordings if one.annotation.labels]
    heard = _heard(labelled) if features.high < _ALWAYS_ENOUGH else []
    for recording in labelled:
        boxes = [(m.low_freq, m.high_freq) for m in recording.annotation.present() if _has_box(m)]
        bands = next((own for one, own in heard if one is recording), [])
        ranges = np.array([*boxes, *([np.median(bands, axis=0)] if bands else [])]).reshape(-1, 2)
        if ((ranges[:, 0] >= features.high) | (ranges[:, 1] <= features.low)).any():
            raise InputError(
                f"{recording.name}: its sounds lie outside the {features.low:g} to "
                f"{features.high:g} Hz that the model hears; train afresh on all the audio"
            )


def _at_hop(hop: float, high: float, settings: Settings) -> MelSettings:
    window = settings.hops_per_window * hop
    scale = USUAL_FEATURES.window / window
    low = min(USUAL_FEATURES.low * scale, high / 8)
    return MelSettings(BANDS, low, high, window, hop, corner=USUAL_FEATURES.corner * scale)


def _probed(recordings: Sequence[Recording]) -> list[Recording]:
    labels = [one.annotation.labels for one in recordings]
    return [recordings[i] for i in in_turns(labels, np.random.default_rng(0))[:_MOST_PROBED]]


def _start_of(audio: Audio, features: MelSettings, frames: float) -> np.ndarray:
    blocks = []
    for block in spectrogram_blocks(audio, features, all_bands=True):
        blocks.append(block)
        if (frames := frames - len(block)) <= 0:
            break
    return np.concatenate(blocks)


def _range(recordings: Sequence[Recording], top: float, settings: Settings) -> tuple[float, float]:
    """The lowest and the highest frequency of the sounds: from their boxes, or else as heard."""
    marks = [mark for one in recordings for mark in one.annotation.present()]
    boxes = np.array([(mark.low_freq, mark.high_freq) for mark in marks if _has_box(mark)])
    ranges = [(np.median(boxes.mean(axis=1)), boxes.max())] if len(boxes) else []
    if probed := _heard(recordings):
        heard = np.array([band for _, bands in probed for band in bands])
        high = np.quantile(heard[:, 1], 0.9)
        ranges.append((np.quantile(heard[:, 1], 0.25), high if high < settings.low_sound else top))
    return float(min(low for low, _ in ranges)), float(max(high for _, high in ranges))


def _heard(recordings: Sequence[Recording]) -> list[tuple[Recording, list[tuple[float, float]]]]:
    """Some of the recordings that have marks without a box, each with its `_heard_ranges`."""
    unboxed = [one for one in recordings if not all(map(_has_box, one.annotation.present()))]
    return list(parallel_map(lambda one: (one, list(_heard_ranges(one))), _probed(unboxed)))


def _has_box(mark: Mark) -> bool:
    return mark.low_freq is not None and bool(mark.high_freq)


def _heard_ranges(recording: Recording) -> Iterator[tuple[float, float]]:
    """For a few marks, the lowest and the highest frequency at which they stand out."""
    probe = replace(_LOW_PROBE, high=USUAL_FEATURES.for_rate(lowest_rate([recording])).high)
    marks = [mark for mark in recording.annotation.present() if not _has_box(mark)]
    marks = sorted(marks, key=lambda mark: mark.onset)[:8]
    frames = _start_of(recording.audio, probe, (marks[-1].onset + 60) / probe.hop)
    background = np.quantile(frames, 0.2, axis=0) + 1e-4 * frames.max() + 1e-20
    for mark in marks:
        start = min(int(mark.onset / probe.hop), len(frames) - 1)
        peaks = frames[start : int(min(mark.offset / probe.hop, len(frames))) + 1].max(axis=0)
        contrast = peaks / (peaks.max() + 1e-20 if mark.extent == "clip" else background)
        bands = np.flatnonzero(contrast >= min(_HEARD[mark.extent], contrast.max() / 3))
        yield probe.edges()[bands[0]], probe.edges()[bands[-1] + 2]


def _marked_durations(recordings: Sequence[Recording]) -> dict[str, list[float]]:
    lengths: dict[str, list[float]] = {}
    for recording in recordings:
        for onset, offset, label in recording.annotation.events:
            if offset > onset:
                lengths.setdefault(label, []).append(offset - onset)
    return lengths


def _durations(recordings: Sequence[Recording], probe: MelSettings, cut: Cut) -> list[float]:
    """Each class's median, in seconds: from its marks, or else as heard."""
    lengths = _marked_durations(recordings)
    untimed = _probed([one for one in recordings if set(one.annotation.labels) - set(lengths)])
    timed, heard = set(lengths), parallel_map(lambda one: _heard_duration(one, probe, cut), untimed)
    for recording, seconds in zip(untimed, heard, strict=True):
        for label in set(recording.annotation.labels) - timed:
            lengths.setdefault(label, []).append(seconds)
    return [float(np.median(own)) for own in lengths.values()]


def _heard_duration(recording: Recording, probe: MelSettings, cut: Cut) -> float:
    """Of a clip's event, or else of the bursts that fill most of a recording's sounding time."""
    frames = _start_of(recording.audio, probe, _PROBED_FRAMES)
    if recording.annotation.kind == "clip":
        start, stop = trim(frames)
        return (stop - start) * probe.hop
    lengths = np.sort(np.diff(Segmenter(frames).segments(cut)).ravel())
    return lengths[np.searchsorted(np.cumsum(lengths), 0.75 * lengths.sum())] * probe.hop
