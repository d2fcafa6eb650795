"""Scenes for the read-out to practise on: the known events, varied, over all kinds of noise.

Sounds are mixed as frames × bands of power, where unrelated sounds add.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from earmark.audio.features import MelSettings
from earmark.detector import ambience
from earmark.detector.ambience import Rng
from earmark.detector.hearing import FRAMES, hear
from earmark.detector.network import Lesson
from earmark.detector.repertoire import Piece, Repertoire, any_of

_SCENES = 4  # to a lesson
_LENGTH = 768  # of a scene, in frames
_STOCK = 400  # noises and rooms are made once, and combined at random
# Shares of the scenes.
_RECORDED, _SILENT, _EMPTY, _LOW_RATE = 0.35, 0.08, 0.08, 0.05
# Shares of the sounds in them.
_OVERLAPPING, _STRANGE, _DISTORTED = 0.2, 0.12, 0.05


class Rehearsal:
    def __init__(
        self, repertoire: Repertoire, features: MelSettings, shift: float, lessons: int, seed: int
    ) -> None:
        """`shift` is how many bands a sound may move and stay in its class."""
        rng, stock = np.random.default_rng(seed), range(min(lessons, _STOCK))
        self._repertoire, self._seed = repertoire, seed
        self._grain = ambience.grain(features, rng)
        self._noises = [ambience.noise(_LENGTH, self._grain, rng) for _ in stock]
        self._rooms = [ambience.room(features.bands, shift, rng) for _ in stock]
        self._classes = repertoire.sound(rng).targets.shape[1]

    def lesson(self, number: int) -> Lesson:
        rng = np.random.default_rng([self._seed, number])
        scenes = [self._scene(rng) for _ in range(_SCENES)]
        inputs = np.concatenate([hear(np.sqrt(scene.power)) for scene in scenes])
        targets = np.concatenate([scene.targets for scene in scenes])
        known = ~np.isnan(targets)
        targets[~known] = 0
        # Onsets are a tiny share of the frames, and what users look at first.
        starts = np.diff(targets[::FRAMES], axis=0, prepend=targets[:1]) > 0
        weights = 1 + np.float32(4) * maximum_filter1d(starts, 9, axis=0)
        shape = len(inputs), -1
        return Lesson(
            inputs, targets.reshape(shape), known.reshape(shape) * np.tile(weights, FRAMES)
        )

    def _scene(self, rng: Rng) -> Piece:
        known, noise = self._repertoire, any_of(self._noises, rng) @ any_of(self._rooms, rng)
        scene = Piece(noise, np.zeros((_LENGTH, self._classes), np.float32))
        colour, choice, busy = noise.mean(axis=0), rng.random(), rng.random() > _EMPTY
        if known.recordings and choice < _RECORDED:
            scene, busy = self._over(noise, known.stretch(_LENGTH, rng), rng), rng.random() < 0.4
            colour = np.median(scene.power[::8], axis=0)
        elif known.steady and choice > 0.94 - 0.24 * known.steady_share:
            # A steady sound is the scene's background, and still its class.
            scene, busy = self._over(noise, known.sound(rng, known.steady), rng), rng.random() < 0.5
            colour = scene.power.mean(axis=0)
        elif rng.random() < _SILENT:
            noise[:] = 0
        if busy:
            self._populate(scene, colour + 1e-9 * colour.max() + 1e-20, rng)
        if rng.random() < _LOW_RATE:
            scene.power[:, rng.integers(len(colour) // 2, len(colour)) :] = 0
        return scene

    def _over(self, noise: np.ndarray, piece: Piece, rng: Rng) -> Piece:
        """The piece, repeated to fill a scene, with the noise 7 to 60 dB below it."""
        power, targets = self._varied(piece, rng)
        order = (rng.integers(len(power)) + np.arange(_LENGTH)) % len(power)
        gain = (power.mean(axis=0) / noise.mean(axis=0)).mean() * 10 ** -rng.uniform(0.7, 6)
        return Piece(power[order] + np.float32(gain) * noise, targets[order])

    def _populate(self, scene: Piece, colour: np.ndarray, rng: Rng) -> None:
        """Add sounds, from barely audible over `colour` to loud, some on top of others."""
        usual = self._repertoire.usual_length
        at, pause = -int(rng.random() * usual), 0.35 * usual * rng.lognormal(0, 0.6)
        while at < _LENGTH:
            power, targets = self._varied(self._sound(rng), rng)
            part = slice(max(0, -at), _LENGTH - at)
            place = slice(max(0, at), max(0, at + len(power)))
            decibels = min(0.5 + rng.exponential(8.5), 60)
            gain = 10 ** (decibels / 10) * power.size / (power.sum(axis=0) @ (1 / colour) + 1e-9)
            scene.power[place] += np.float32(gain) * power[part]
            np.maximum(scene.targets[place], targets[part], out=scene.targets[place])
            if rng.random() < _OVERLAPPING:
                at += int(len(power) * rng.uniform(0.2, 0.9)) + 1
            else:
                at += len(power) + int(pause * rng.gamma(2, 0.5)) + 2

    def _sound(self, rng: Rng) -> Piece:
        """Mostly an event of some class; or else a sound of none, real or made up."""
        known, choice = self._repertoire, rng.random()
        piece = known.sound(rng)
        if choice > _STRANGE + _DISTORTED:
            return piece
        if choice > _STRANGE:
            bands = len(piece.power.T)
            power = np.roll(piece.power[::-1], rng.integers(bands // 6, bands * 5 // 6), axis=1)
        elif known.others and rng.random() < 0.7:
            return known.sound(rng, known.others)
        else:
            length = 2 + int(min(len(piece.power), 300) * rng.lognormal(-0.3, 0.6))
            power = ambience.stranger(length, self._grain, rng)
        return Piece(power, np.zeros((len(power), self._classes), np.float32))

    def _varied(self, piece: Piece, rng: Rng) -> Piece:
        """Faster or slower, swelling or fading, and in another room."""
        length = max(2, round(len(piece.power) * rng.lognormal(0, 0.18)))
        progress = (np.arange(length, dtype=np.float32) + 0.5) / length
        order = (progress * len(piece.power)).astype(int)
        swell = rng.normal(0, 0.5) * np.sin(rng.uniform(2, 10) * progress + 7 * rng.random())
        power = piece.power[order] @ any_of(self._rooms, rng)
        return Piece(power * np.exp(swell)[:, None], piece.targets[order])
