"""Generated sounds, and the files that users make of them. Everything here is synthetic."""

from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
CLASSES = ("beep", "chirp", "knock")


def sound(label, rng, rate=RATE):
    time = np.arange(int(rng.uniform(0.35, 0.5) * rate)) / rate
    pitch = rng.uniform(0.97, 1.03) * time
    fade = np.minimum(1, np.minimum(time, time[::-1]) / 0.01)
    if label == "beep":
        wave = np.sin(2 * np.pi * 1200 * pitch) + 0.5 * np.sin(2 * np.pi * 2400 * pitch)
    elif label == "chirp":
        wave = np.sin(2 * np.pi * (1700 + 1500 * time) * pitch)
    else:
        modes = sum(np.sin(2 * np.pi * hertz * pitch) for hertz in (380, 510, 690))
        wave = modes * np.exp(-(time % 0.13) / 0.05)
    return (rng.uniform(0.1, 0.25) * wave * fade).astype(np.float32)


def scene(labels, rng, rate=RATE):
    """The sounds one after another over faint noise, and their (onset, offset, label)."""
    parts, events, start = [], [], 0
    for label in labels:
        gap, wave = np.zeros(int(rng.uniform(0.6, 1.2) * rate), np.float32), sound(label, rng, rate)
        parts += [gap, wave]
        start += len(gap) + len(wave)
        events.append((round((start - len(wave)) / rate, 3), round(start / rate, 3), label))
    samples = np.concatenate([*parts, np.zeros(rate, np.float32)])
    return samples + 0.002 * rng.standard_normal(len(samples), np.float32), events


def write(path, samples, rate=RATE, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return Path(path)


def guano(path, text):
    """Append GUANO metadata to a WAV file, as bat detectors do."""
    body = f"GUANO|Version: 1.0\n{text}".encode()
    body += b" " * (len(body) % 2)
    data = path.read_bytes()[8:] + b"guan" + len(body).to_bytes(4, "little") + body
    path.write_bytes(b"RIFF" + len(data).to_bytes(4, "little") + data)
    return path


def write_clips(folder, each=4, seed=0, classes=CLASSES, rate=RATE):
    rng = np.random.default_rng(seed)
    for label in classes:
        for number in range(each):
            wave = sound(label, rng, rate)
            write(folder / label / f"{number}.wav", wave + rng.normal(0, 0.002, len(wave)), rate)
    return folder


def write_recordings(folder, count=9, seed=0, rate=RATE):
    """`take<n>.wav` with Audacity tracks, `weak.csv` and `events.tsv`: three kinds of DATA."""
    rng = np.random.default_rng(seed)
    weak, timed = ["filename,event_labels"], ["filename\tonset\toffset\tevent_label"]
    for number in range(count):
        present = [label for place, label in enumerate(CLASSES) if place != number % len(CLASSES)]
        labels = rng.permutation(present * 2).tolist()
        samples, events = scene(labels, rng, rate)
        path = write(folder / f"take{number}.wav", samples, rate)
        rows = ["\t".join(map(str, event)) for event in events]
        path.with_suffix(".txt").write_text("".join(f"{row}\n" for row in rows))
        weak.append(f'{path.name},"{",".join(present)}"')
        timed += [f"{path.name}\t{row}" for row in rows]
    (folder / "weak.csv").write_text("\n".join(weak) + "\n")
    (folder / "events.tsv").write_text("\n".join(timed) + "\n")
    return folder
