"""What live detection costs, how late its events come, and whether their times drift.

    python benchmarks/listen.py [--hours 24] [--real-seconds 60] [--models FOLDER]

A minute of synthetic audio at 48 kHz is repeated, in chunks of 20 ms, through `Model.stream`. Then
it is piped to `earmark listen` in real time. One model is of long calls, and one of calls so short
that its hop is 2 to 3 ms. Cost is CPU time over the audio's length. It needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import earmark

RATE, CHUNK = 48_000, 960
CALLS = {"long": (0.4, 2.0), "short": (0.025, 0.25)}  # seconds: their length, and how far apart
PITCHES = {"low": 1500, "middle": 2600, "high": 4500}


def minute(kind: str, seed: int) -> tuple[np.ndarray, pd.DataFrame]:
    """16-bit samples of rising calls in noise, and their true times."""
    rng, (length, apart) = np.random.default_rng(seed), CALLS[kind]
    samples, events = rng.normal(0, 0.003, 60 * RATE), []
    for onset in np.arange(1, 59, apart) + rng.uniform(0, apart / 3, round(58 / apart)):
        label, course = rng.choice(list(PITCHES)), np.linspace(0, 1, int(length * RATE))
        hertz = PITCHES[label] * rng.lognormal(0, 0.03) * (1 + 0.2 * course)
        call = np.sin(np.cumsum(2 * np.pi * hertz / RATE)) * np.sin(np.pi * course) ** 0.3
        samples[int(onset * RATE) :][: len(call)] += rng.uniform(0.03, 0.2) * call
        events.append((onset, onset + length, label))
    truth = pd.DataFrame(events, columns=["onset", "offset", "event_label"])
    return (samples * 2**15).astype(np.int16), truth


def model_file(kind: str, folder: Path) -> Path:
    if not (path := folder / f"{kind}.earmark").exists():
        samples, truth = minute(kind, seed=0)
        soundfile.write(audio := folder / f"{kind}.wav", samples[: 30 * RATE], RATE)
        earmark.train(truth[truth.offset < 30].assign(filename=str(audio))).save(path)
    return path


def usage(process: int) -> tuple[float, float]:
    """CPU seconds so far, and resident megabytes now."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def simulate(kind: str, path: Path, hours: float) -> None:
    model, (samples, truth) = earmark.load(path), minute(kind, seed=1)
    stream, chunks = model.stream(RATE), samples.reshape(-1, CHUNK)
    count, latest, errors, memory, start = 0, 0.0, [], [], time.process_time()
    for number in range(minutes := max(2, round(60 * hours))):
        onsets = []
        for done, chunk in enumerate(chunks, number * len(chunks) + 1):
            if len(events := stream.push(chunk)):
                latest = max(latest, done * CHUNK / RATE - events.offset.to_numpy().min())
                onsets += events.onset.tolist()
        apart = np.subtract.outer(np.mod(onsets, 60), truth.onset.to_numpy())
        errors.append(np.median(apart[np.arange(len(apart)), np.abs(apart).argmin(axis=1)]))
        count += len(onsets)
        memory.append(usage(os.getpid())[1])
    share = (time.process_time() - start) / (60 * minutes)
    print(
        f"{kind} calls, hop {1000 * model.features.hop:g} ms, {minutes} simulated minutes: "
        f"{share:.1%} of a core; {count:,} events for {minutes * len(truth):,} calls, "
        f"{latest:.2f} s late at most; {memory[1]:.0f} MB after two minutes and {memory[-1]:.0f} "
        f"MB at the end; onsets off by {1000 * errors[0]:.1f} ms at first and "
        f"{1000 * errors[-1]:.1f} ms at the end"
    )


def in_real_time(kind: str, path: Path, seconds: int) -> None:
    chunks, lines = minute(kind, seed=1)[0].reshape(-1, CHUNK), []
    command = [sys.executable, "-m", "earmark", "listen", path, "--json", "--rate", str(RATE)]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, stderr=subprocess.DEVNULL, **pipes) as process:
        timed = ((time.time(), json.loads(line)) for line in process.stdout)
        (reader := threading.Thread(target=lines.extend, args=(timed,))).start()
        start, warm, cpu = time.time(), 10 * RATE // CHUNK, 0.0
        for number in range(warm + seconds * RATE // CHUNK):
            time.sleep(max(0, start + (number + 1) * CHUNK / RATE - time.time()))
            process.stdin.write(chunks[number % len(chunks)].tobytes())
            cpu = usage(process.pid)[0] if number == warm else cpu
        used, memory = usage(process.pid)
        process.stdin.close()
        reader.join()
    late = max(now - start - event["offset"] for now, event in lines if event["onset"] > 10)
    starts = [datetime.fromisoformat(one["time"]).timestamp() - one["onset"] for _, one in lines]
    print(
        f"{kind} calls, {seconds} s of the command in real time: {(used - cpu) / seconds:.1%} of "
        f"a core, {memory:.0f} MB; {late:.2f} s late at most; clock times off by "
        f"{1000 * np.abs(np.subtract(starts, start)).max():.0f} ms at most"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=float, default=1, help="of simulated audio; 24 is a day")
    parser.add_argument("--real-seconds", type=int, default=60)
    parser.add_argument("--models", type=Path, help="a folder that keeps them between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.models or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for kind in CALLS:
            path = model_file(kind, folder)
            simulate(kind, path, arguments.hours)
            in_real_time(kind, path, arguments.real_seconds)


if __name__ == "__main__":
    main()
