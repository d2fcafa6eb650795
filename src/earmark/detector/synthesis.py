"""Soundscape synthesis, after Scaper (Salamon et al., 2017), but on spectrograms.

A scene is a background, made up or recorded, under one or two layers of sounds from the event bank.
Sounds are mixed as power, where unrelated ones add. Every frame brings its states along, so a
stretch of a recording serves as well as a clean event does.
"""

from typing import NamedTuple

import numpy as np

from earmark.detector import augmentation
from earmark.detector.augmentation import Rng
from earmark.detector.decoding import Durations
from earmark.detector.event_bank import POWERS, EventBank
from earmark.detector.front_end import BANDS, INPUTS, front_end
from earmark.detector.material import Material
from earmark.detector.optimizer import Batch
from earmark.detector.settings import Settings
from earmark.detector.targets import LONGEST_ONSET, State

_LONGEST_USUAL = 200  # frames; longer events do not make longer pauses
_LOUDEST = 60  # dB over the background
_ABSENT = np.int8(State.ABSENT)


class Scene(NamedTuple):
    power: np.ndarray  # frames × bands
    states: np.ndarray  # frames × classes


class Synthesizer:
    """Makes batches from the `material` in a `bank`, for classes of these `durations`."""

    def __init__(
        self,
        bank: EventBank,
        material: Material,
        durations: Durations,
        settings: Settings,
        rng: Rng,
    ) -> None:
        self._bank, self._material, self._settings, self._rng = bank, material, settings, rng
        self._frames, self._lasting = settings.scene_frames, durations.lasting
        self._usual = min(float(np.median(durations.usual)), _LONGEST_USUAL)
        # A short class has fewer frames, so each counts for more.
        self._class_weights = np.sqrt(self._usual / durations.usual).clip(0.5, 2).astype("f4")
        self._events = np.cumsum(material.shares) / material.shares.sum()
        self._stretches = np.cumsum(np.diff(material.stretches))
        self._others = np.vstack([material.others, material.negatives])

    def batch(self) -> Batch:
        """New scenes, end to end."""
        power, states = zip(*(self.scene() for _ in range(self._settings.scenes)), strict=True)
        inputs = front_end(np.sqrt(np.stack(power))).inputs.reshape(-1, INPUTS)
        return Batch(
            inputs,
            np.concatenate(states),
            self._class_weights,
            int(self._settings.onset_reach * self._usual),
        )

    def scene(self) -> Scene:
        """One new scene."""
        rng, settings = self._rng, self._settings
        power = self._any(self._bank.noises) @ self._room() @ self._room()
        scene = Scene(power, np.zeros((self._frames, len(self._lasting)), np.int8))
        filled, colour = rng.random() > settings.empty_share, power[::8].mean(axis=0)
        if len(self._stretches) and rng.random() < settings.recorded_share:
            scene, filled = self._recorded(power), rng.random() < settings.filled_recorded_share
            colour = _quiet_level(scene.power)
        if filled:
            level = rng.exponential(settings.mean_level)
            pause = 0.6 * self._usual * rng.lognormal(0, 0.9)
            for number in range(1 + (rng.random() < settings.overlap_share)):
                layer = self._layer(
                    colour + 1e-9 * colour.max() + 1e-20, level, pause * (1 + number)
                )
                scene = Scene(scene.power + layer.power, np.maximum(scene.states, layer.states))
        if rng.random() < settings.low_pass_share:
            scene.power[:, rng.integers(BANDS // 2, BANDS) :] = 0
        return scene

    def _recorded(self, noise: np.ndarray) -> Scene:
        """Part of a recording, a little faster or slower, from 30 dB over the noise to 7 under."""
        rng, material = self._rng, self._material
        choice, at = rng.random(), -1
        if choice < 0.5:
            at = rng.integers(*material.events[np.searchsorted(self._events, rng.random()), :2])
        elif choice < 0.7 and len(material.negatives):
            at = self._any(material.negatives)[0]
        first, last = material.stretches[np.searchsorted(material.stretches[:, 0], at, "right") - 1]
        if not first <= at < last:
            drawn = np.searchsorted(self._stretches, rng.integers(self._stretches[-1]), "right")
            first, last = material.stretches[drawn]
            at = rng.integers(first, last)
        steps = (np.arange(self._frames) * rng.lognormal(0, self._settings.stretch / 2)).astype(int)
        start = max(0, min(at - rng.integers(self._frames), last - 1 - steps[-1]) - first)
        frames = first + (start + steps) % (last - first)
        power = POWERS[self._bank.recorded[frames]] @ self._room()
        equal = np.exp(np.log((_quiet_level(power) + 1e-14) / noise[::8].mean(axis=0)).mean())
        gain = np.float32(equal * 10 ** rng.uniform(-3, 0.7))
        return Scene(power + gain * noise, material.states[frames])

    def _layer(self, colour: np.ndarray, level: float, pause: float) -> Scene:
        """Sounds one after another, each at least `level` dB over a background of this `colour`."""
        rng, settings, states = self._rng, self._settings, self._material.states
        starts, lengths, repeats, tails = self._sounds(int(2 * self._frames / self._usual) + 4)
        count = len(starts)
        speeds = rng.lognormal(0, settings.stretch, count)
        bodies, lengths = lengths / (lengths + tails), lengths + tails
        played = np.maximum(2, np.rint(lengths * repeats / speeds))
        ends = np.cumsum(played + np.floor(pause * rng.gamma(1.5, 1 / 1.5, count)))
        times = np.arange(self._frames) + rng.integers(-int(pause) - 1, ends[0])
        # Which sound each frame belongs to, and how far through that sound it is.
        sound = np.minimum(np.searchsorted(ends, times, "right"), count - 1)
        progress = (times - np.append(0, ends)[sound] + 0.5) / played[sound]
        sounding, length = (progress > 0) & (progress < 1), lengths[sound]
        place = (progress * length * repeats[sound]).astype(int)
        looped = LONGEST_ONSET + (place - length) % np.maximum(length - LONGEST_ONSET, 1)
        frames = np.where(sounding, starts[sound] + np.where(place < length, place, looped), -1)

        power = POWERS[self._bank.foreground[frames]] @ self._room()
        total = np.bincount(sound, power @ (1 / colour) / BANDS, count)
        heard = total / np.maximum(np.bincount(sound, sounding, count) * bodies, 1)
        typical = level * np.minimum(1, np.sqrt(settings.level_length / (played * bodies)))
        decibels = np.minimum(
            0.5 + typical + rng.exponential(settings.level_spread, count), _LOUDEST
        )
        depth = rng.normal(0, 0.5, count)
        cycles, phase = rng.uniform([2, 0], [10, 7], (count, 2)).T
        swell = np.exp(depth[sound] * np.sin(cycles[sound] * progress + phase[sound]))
        power *= ((10 ** (decibels / 10) / (heard + 1e-12))[sound] * swell).astype("f4")[:, None]
        if rng.random() < settings.reverberant_share:
            decay, wet = self._usual * rng.uniform(0.03, 0.5), 10 ** -rng.uniform(0, 2)
            power = augmentation.reverberant(power, decay, wet)
        is_recorded = sounding & (frames < len(states))
        return Scene(power, np.where(is_recorded[:, None], states[frames * is_recorded], _ABSENT))

    def _sounds(self, count: int) -> tuple[np.ndarray, ...]:
        """Starts, lengths, repeats (as a steady sound may go on), and the lengths of tails."""
        rng, settings = self._rng, self._settings
        drawn = np.searchsorted(self._events, rng.random(count))
        events = self._material.events[drawn]
        tails = self._material.tails[drawn] - events[:, 1]
        spans, choice = events[:, :2], rng.random(count)
        is_decoy, is_other = choice < settings.decoy_share, choice > 1 - settings.other_share
        for chosen, source in ((is_decoy, self._bank.decoys), (is_other, self._others)):
            if len(source):
                spans[chosen] = source[rng.integers(len(source), size=chosen.sum())]
        lengths = spans[:, 1] - spans[:, 0]
        lasts = self._lasting[events[:, 2]] & ~is_decoy & ~is_other & (lengths > 2 * LONGEST_ONSET)
        repeats = 1 + lasts * rng.choice([0, 0, 1, 4], count)
        rings = (rng.random(count) < settings.tail_share) & (repeats == 1) & ~is_decoy & ~is_other
        return spans[:, 0], lengths, repeats, tails * rings

    def _room(self) -> np.ndarray:
        return self._any(self._bank.rooms)

    def _any(self, items: list[np.ndarray] | np.ndarray) -> np.ndarray:
        return items[int(self._rng.random() * len(items))]


def _quiet_level(power: np.ndarray) -> np.ndarray:
    """The lower third of each band."""
    some = power[::8]
    return np.sort(some, axis=0)[len(some) // 3]
