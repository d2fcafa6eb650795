"""The event bank: the training audio without its background, and decoys, to build scenes from."""

from itertools import pairwise

import numpy as np

from earmark.detector import augmentation
from earmark.detector.augmentation import Rng
from earmark.detector.folds import Folds
from earmark.detector.front_end import BANDS
from earmark.detector.memory import MAGNITUDES, STEPS_PER_NEPER, below_peak, log_levels
from earmark.detector.segmentation import Cut, Segmenter, is_steady
from earmark.detector.settings import Settings
from earmark.detector.training_set import TrainingSet

POWERS = np.square(MAGNITUDES)  # of each stored level
_NOISES, _ROOMS, _DECOYS = 200, 200, 300  # are made once, and combined at random
_DISTORTED_SHARE = 0.35  # of the decoys
_LONGEST_OTHER = 300  # frames of a decoy, or of a sound of no class
_RESIDUE = round(4.6 * STEPS_PER_NEPER)  # what is taken away stays, 40 dB lower


class EventBank:
    """`foreground` has a row for each frame of the `data`, then the decoys, then one of silence.

    Args:
        data: The training audio.
        events: Its known events, whose lengths and textures the decoys take after.
        folds: Its pieces, each of which has a background of its own.
        settings: The method's constants.
        rng: Draws what is made up.
    """

    def __init__(
        self, data: TrainingSet, events: np.ndarray, folds: Folds, settings: Settings, rng: Rng
    ) -> None:
        texture = augmentation.white_noise(data.features, rng)
        self.recorded = data.memory.levels
        self.noises = [
            augmentation.noise(settings.scene_frames, texture, rng) for _ in range(_NOISES)
        ]
        self.rooms = [augmentation.room(BANDS, settings.pitch_shift, rng) for _ in range(_ROOMS)]
        foreground, self.sounds = _separated(data, folds)
        # Subtracting the background would take a steady sound with it.
        for start, stop, _ in events.tolist():
            if is_steady(data.magnitudes((start, min(stop, start + settings.longest_window)))):
                foreground[start:stop] = self.recorded[start:stop]
        _keep_boxes(foreground, data)
        sources = [POWERS[foreground[a:b][:_LONGEST_OTHER]] for a, b, _ in rng.choice(events, 100)]
        made = [
            below_peak(log_levels(np.sqrt(one))) for one in decoys(sources, _DECOYS, texture, rng)
        ]
        edges = len(foreground) + np.cumsum([0, *map(len, made)])
        self.decoys = np.c_[edges[:-1], edges[1:]]
        self.foreground = np.concatenate([foreground, *made, np.zeros((1, BANDS), np.uint8)])


def decoys(events: list[np.ndarray], count: int, texture: np.ndarray, rng: Rng) -> list[np.ndarray]:
    """So many sounds of no class, as power, about as long as the `events` or made from them."""
    made = []
    for event in (events[i] for i in rng.integers(len(events), size=count)):
        frames = 2 + int(min(len(event) * rng.lognormal(-0.1, 0.6), _LONGEST_OTHER))
        is_distorted = rng.random() < _DISTORTED_SHARE
        made.append(
            augmentation.distorted(event, rng)
            if is_distorted
            else augmentation.decoy(frames, texture, rng)
        )
    return made


def _separated(data: TrainingSet, folds: Folds) -> tuple[np.ndarray, np.ndarray]:
    """The levels after spectral subtraction, and the spans of all sounds, whatever their class."""
    foreground, sounds = _lowered(data.memory.levels), []
    for (first, last), take in zip(pairwise(folds.edges), data.take_of(folds.edges), strict=False):
        if data.kinds[take] == "clip":
            foreground[first:last] = data.memory.levels[first:last]
            continue
        segmenter = Segmenter(data.magnitudes((first, last)))
        levels = log_levels(segmenter.foreground((0, last - first))) + 255
        foreground[first:last] = np.maximum(levels, foreground[first:last])
        sounds += [
            (first + start, first + min(stop, start + _LONGEST_OTHER))
            for start, stop in segmenter.segments(Cut(apart=2))
        ]
    return foreground, np.array(sounds, int).reshape(-1, 2)


def _keep_boxes(foreground: np.ndarray, data: TrainingSet) -> None:
    """What lies outside the frequencies of the marks is some other sound."""
    boxed = np.diff(data.boxes).ravel() < BANDS
    if boxed.any():
        outside = np.zeros(foreground.shape, bool)
        for start, stop, _ in data.marks[boxed].tolist():
            outside[start:stop] = True
        for (start, stop, _), (low, high) in zip(data.marks, data.boxes, strict=True):
            outside[start:stop, low:high] = False
        foreground[outside] = _lowered(foreground[outside])


def _lowered(levels: np.ndarray) -> np.ndarray:
    return np.maximum(levels, _RESIDUE) - np.uint8(_RESIDUE)
