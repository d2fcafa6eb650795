"""Incomplete lists on synthetic speech: ten words by six of espeak-ng's voices, at 8 kHz.

Each recording holds five words by one speaker, who has a microphone of their own.
The test is `classify` on new utterances.
"""

import argparse
import io
import subprocess
import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, sosfilt

from earmark.labels.data import read_all
from earmark.model import Options
from earmark.training import fit

RATE = 8000
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
VOICES = ["en-us+m1", "en-us+f5", "en-gb+klatt3", "en-gb-scotland+f4", "en-029+croak", "en-gb+Andy"]


@cache
def spoken(word: str, voice: str, speed: int, pitch: int) -> np.ndarray:
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "-p", str(pitch), word]
    samples, rate = soundfile.read(io.BytesIO(subprocess.check_output(command)))
    return soxr.resample(np.trim_zeros(samples), rate, RATE)


def accuracy(listed: int, seed: int, folder: Path) -> float:
    rng, rows = np.random.default_rng(seed), ["filename\tevent_labels"]
    microphones = {
        voice: butter(
            1, [rng.uniform(50, 700), rng.uniform(1000, 3800)], "bandpass", output="sos", fs=RATE
        )
        for voice in VOICES
    }

    def say(word: str, voice: str, is_test: bool) -> np.ndarray:
        # Training has the even speeds and the test the odd ones, so they share no utterance.
        speed, pitch = 2 * rng.integers(65, 100) + is_test, rng.integers(35, 66)
        return sosfilt(microphones[voice], spoken(word, voice, speed, pitch)) * rng.uniform(0.3, 1)

    def in_noise(samples: np.ndarray) -> np.ndarray:
        return samples + rng.normal(0, 0.001, len(samples))

    for number, voice in enumerate(VOICES * 6):
        words = rng.choice(WORDS, 5, replace=False)
        parts = [np.pad(say(word, voice, False), rng.integers(800, 3200, 2)) for word in words]
        soundfile.write(folder / f"{number}.wav", in_noise(np.concatenate(parts)), RATE)
        rows.append(f"{number}.wav\t{','.join(rng.permutation(words)[:listed])}")
    (folder / "lists.tsv").write_text("\n".join(rows))
    model = fit(read_all([folder / "lists.tsv"]), "earmark", Options(seed=seed, detector=False))
    tests = list(product(WORDS, VOICES * 3))
    named = model.classify([(in_noise(say(word, voice, True)), RATE) for word, voice in tests])
    return 100 * np.mean(named.event_label == [word for word, _ in tests])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    parser.add_argument("--listed", nargs="+", type=int, default=[5, 3])
    options = parser.parse_args()
    for listed in options.listed:
        results = []
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as folder:
                results.append(accuracy(listed, seed, Path(folder)))
        print(
            f"{listed} of 5 listed", *(f"{x:.1f}" for x in (np.mean(results), *results)), sep="\t"
        )
