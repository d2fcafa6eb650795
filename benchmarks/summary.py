"""Time and peak memory of `earmark summary`, on a synthetic season of monitoring.

    python benchmarks/summary.py [--recordings 5000 50000] [--folder FOLDER] [--only REGEX]

There are 20 events for each recording, of 10 classes at 20 sites. The recordings are AudioMoth
files of a minute, one every half hour; they are silent and at 100 Hz, since only headers are read.
"""

import argparse
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

SITES, CLASSES, EVENTS_EACH, SECONDS, RATE = 20, 10, 20, 60, 100
CASES = {
    "by hour": [],
    "by recording": ["--by", "recording"],
    "bouts by day in a zone": ["--by", "day", "--bout", "5", "--timezone", "Europe/Berlin"],
    "by hour with a plot": ["--plot", "activity.png"],
}


def chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body


def write_season(folder: Path, recordings: int) -> None:
    rng = random.Random(0)
    form = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, RATE, RATE, 1, 8))
    samples = chunk(b"data", b"\x80" * RATE * SECONDS)
    for site in range(SITES):
        (folder / f"audio/site{site:02}").mkdir(parents=True, exist_ok=True)
    with (folder / "events.tsv").open("w") as table:
        table.write("filename\tonset\toffset\tevent_label\tscore\n")
        for number in range(recordings):
            start = datetime(2024, 3, 15) + timedelta(minutes=30 * (number // SITES))
            name = f"audio/site{number % SITES:02}/{start:%Y%m%d_%H%M%S}.WAV"
            comment = f"Recorded at {start:%H:%M:%S %d/%m/%Y} (UTC) by AudioMoth".ljust(384, "\0")
            info = chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment.encode()))
            (folder / name).write_bytes(chunk(b"RIFF", b"WAVE" + form + info + samples))
            for onset in sorted(rng.uniform(0, SECONDS - 1) for _ in range(EVENTS_EACH)):
                times = f"{onset:.3f}\t{onset + rng.uniform(0.05, 1):.3f}"
                table.write(f"{name}\t{times}\tspecies {rng.randrange(CLASSES)}\t0.900\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--recordings", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--folder", type=Path, help="keep the input here, and use it again")
    parser.add_argument("--only", default="", help="the cases whose names match")
    options = parser.parse_args()
    print("events\trecordings\tcase\twall_s\tcpu_s\tmemory_mb")
    for recordings in options.recordings:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.folder or Path(scratch)) / str(recordings)
            if not (folder / "events.tsv").exists():
                write_season(folder, recordings)
            for case in filter(re.compile(options.only).search, CASES):
                words = ["summary", "events.tsv", "audio", "-o", "summary.tsv", *CASES[case]]
                start = time.perf_counter()
                child = subprocess.Popen([sys.executable, "-m", "earmark", *words], cwd=folder)
                _, status, usage = os.wait4(child.pid, 0)
                wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
                if status:
                    sys.exit(f"{case} failed")
                size = f"{recordings * EVENTS_EACH}\t{recordings}"
                print(f"{size}\t{case}\t{wall:.1f}\t{cpu:.1f}\t{usage.ru_maxrss / 1e3:.0f}")


if __name__ == "__main__":
    main()
