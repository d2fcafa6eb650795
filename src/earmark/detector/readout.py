"""Finding the classes in continuous audio: training the network, and reading its logits."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from earmark.audio.features import MelSettings
from earmark.detector import network
from earmark.detector.cutting import is_steady
from earmark.detector.hearing import FRAMES, hear
from earmark.detector.rehearsal import Rehearsal
from earmark.detector.repertoire import Repertoire
from earmark.detector.tracks import Track
from earmark.progress import progress
from earmark.threads import parallel_map

LESSONS = range(300, 2201)  # the network gets more of them for more sound
_FRAMES_TO_A_LESSON = 6
_USUAL_FRAMES = 2000  # a class counts as background only if it is heard for much of this long
_QUIET_LOGIT = -5.0
_BENEFIT = 0.8  # rehearsal holds far more decoys than real audio does


def rehearse(
    tracks: Sequence[Track], classes: int, features: MelSettings, shift: float, seed: int
) -> np.ndarray:
    """The network's weights. Other threads make the scenes while this one learns from them."""
    sounding = sum(stop - start for t in tracks for start, stop, _ in t.known_events())
    count = int(np.clip(sounding // _FRAMES_TO_A_LESSON, LESSONS[0], LESSONS[-1]))
    rehearsal = Rehearsal(Repertoire(tracks, classes), features, shift, count, seed)
    with progress("Rehearsing", count) as advance:

        def lesson(number: int) -> network.Lesson:
            advance(1)
            return rehearsal.lesson(number)

        shape = hear(tracks[0].frames[:1]).shape[1], FRAMES * classes
        return network.train(parallel_map(lesson, range(count)), count, shape, seed)


def probabilities(weights: np.ndarray, spectrogram: np.ndarray, lasting: np.ndarray) -> np.ndarray:
    """Classes × frames."""
    frames, classes, inputs = len(spectrogram), len(lasting), hear(spectrogram)
    passes = [network.logits(weights, inputs, FRAMES * classes, shift) for shift in (0, 5, 10)]
    logits = np.mean(passes, axis=0).reshape(-1, classes)[:frames].T
    # What seems to be there much of the time is background that resembles the class, unless
    # the class is one that lasts.
    absent = np.full((classes, max(0, _USUAL_FRAMES - frames) // FRAMES), -np.inf, np.float32)
    ordered = np.sort(np.hstack([logits[:, ::FRAMES], absent]), axis=1)
    usual = ordered[:, ordered.shape[1] * 3 // 5]
    doubt = 0.7 * np.clip(usual - _QUIET_LOGIT, 0, 4) * ~(lasting & (usual > 0))
    return expit(logits + (_BENEFIT - doubt)[:, None]) * spectrogram.any()


def habits(tracks: Sequence[Track], classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's median duration, and whether it is steady or fills much of its recordings."""
    lengths: list[list[int]] = [[] for _ in range(classes)]
    lasting = np.zeros(classes)
    for track in tracks:
        events = track.known_events()
        cover = np.bincount(events[:, 2], events[:, 1] - events[:, 0], classes)
        for start, stop, row in events.tolist():
            lengths[row].append(stop - start)
            fills = cover[row] > max(0.35 * len(track.frames), 400)
            lasting[row] += fills or is_steady(track.frames[start:stop])
    durations = np.array([np.median(own or [1]) for own in lengths])
    return durations, lasting > 0.3 * np.array(list(map(len, lengths)))
