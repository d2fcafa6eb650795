"""Synthetic inputs for `interfaces.py`: `python benchmarks/interface_inputs.py FOLDER SEED`.

The seed draws the classes themselves, so no method can have been tuned to them.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile

RATE = 44_100
CLASSES = 10
SCENE_SECONDS = 15


def sound(kind: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A pulsed, gliding tone. `kind` holds five numbers from 0 to 1."""
    length, pitch, glide, pulses, roughness = kind + rng.normal(0, 0.02, 5)
    time = np.arange(int((0.4 + length) * RATE)) / RATE
    hertz = 400 * 12**pitch * 2 ** ((glide - 0.5) * time / time[-1])
    phase = np.cumsum(2 * np.pi * hertz / RATE + 0.1 * roughness * rng.normal(size=len(time)))
    envelope = np.sin(np.pi * (time / time[-1])) ** 0.3 * (1.3 + np.cos(60 * pulses * time))
    return rng.uniform(0.03, 0.1) * envelope * (np.sin(phase) + 0.4 * np.sin(2 * phase))


def scene(kinds: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, list[tuple]]:
    samples, events = 0.003 * rng.standard_normal(SCENE_SECONDS * RATE, np.float32), []
    for slot in range(SCENE_SECONDS // 3):
        wave = sound(kinds[row := rng.integers(CLASSES)], rng)
        start = int((3 * slot + rng.uniform(0.2, 1.3)) * RATE)
        samples[start : start + len(wave)] += wave
        events.append((start / RATE, (start + len(wave)) / RATE, f"sound{row}"))
    return samples, events


def write_table(path: Path, header: str, rows: list[tuple]) -> None:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows]))


def write_inputs(folder: Path, scale: int, kinds: np.ndarray, rng: np.random.Generator) -> None:
    """At scale 1: 50 clips, 2 minutes in short takes, one recording of 6, and 10,000 events."""
    for row, kind in enumerate(kinds):
        (folder / f"clips/sound{row}").mkdir(parents=True)
        for number in range(5 * scale):
            wave = sound(kind, rng)
            wave += rng.normal(0, 0.003, len(wave))
            soundfile.write(folder / f"clips/sound{row}/{number}.wav", wave, RATE)
    (folder / "takes").mkdir()
    weak, timed = [], []
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1) as long:
        for number in range(24 * scale):
            samples, events = scene(kinds, rng)
            long.write(samples)
            shift = number * SCENE_SECONDS
            timed += [("long.wav", a + shift, b + shift, label) for a, b, label in events]
            if number < 8 * scale:
                soundfile.write(folder / f"takes/{number}.wav", samples, RATE)
                weak.append((f"takes/{number}.wav", ",".join(sorted({e[2] for e in events}))))
    for suffix in ".flac", ".mp3":
        with soundfile.SoundFile(folder / f"long{suffix}", "w", RATE, 1) as packed:
            for block in soundfile.blocks(folder / "long.wav", RATE):
                packed.write(block)
    columns = "filename onset offset event_label"
    write_table(folder / "weak.tsv", "filename event_labels", weak)
    write_table(folder / "events.tsv", columns, timed)
    for name in ("true.tsv", "found.tsv"):
        onsets = 1 + 3 * np.arange(10_000 * scale) + rng.normal(0, 0.05, 10_000 * scale)
        rows = [(f"{i // 100}.wav", t, t + 1, f"sound{i % CLASSES}") for i, t in enumerate(onsets)]
        write_table(folder / name, columns, rows)


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[2]))
    drawn = generator.uniform(size=(CLASSES, 5))
    for times in (1, 10):
        write_inputs(Path(sys.argv[1], f"x{times}"), times, drawn, generator)
