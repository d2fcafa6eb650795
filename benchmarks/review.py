"""How long a user of `earmark review` waits, and how much memory it takes.

    python benchmarks/review.py [--size HOURS:FILES]... [--to-the-end]

A real Chromium opens the page, pans and zooms, marks one call, and judges two batches. The audio
is synthetic, at 22.05 kHz: one hour of it is distinct, and more is hard links or repeats of that.
Memory is the peak of the summed resident sizes of the server and the processes that it started.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import soundfile
from playwright.sync_api import Page, expect, sync_playwright

from earmark.synthetic import RATE, Call, write_recordings

PIECE = 36  # seconds, of which a hundred make the hour
SIZES = ("1:100", "10:1", "100:10000")
# From a key until the sharp picture, or a first rough one, is on the canvas.
TIMED_KEY = """async key => {
  const {scene} = await import("./scene.js"), began = performance.now();
  const frame = () => new Promise(requestAnimationFrame);
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  do await frame(); while (JSON.stringify(scene.picture.view) != JSON.stringify(scene.port.view));
  return performance.now() - began;
}"""
BOX = """async ([onset, offset]) => {
  const {scene, select} = await import("./scene.js");
  select({kind: "draft", onset, offset, low: null, high: null});
}"""


def lay_out(folder: Path, calls: list[Call], hours: float, files: int) -> dict[str, list[Call]]:
    """Write the recordings, and give the calls in each by its name."""
    pieces = sorted({call.filename for call in calls})
    each, truth = max(1, round(hours * 3600 / files / PIECE)), {}
    folder.mkdir()
    for number in range(files):
        own = [pieces[(number * each + place) % len(pieces)] for place in range(each)]
        path = folder / f"{number:05}.wav"
        if each == 1:
            os.link(own[0], path)
        else:
            with soundfile.SoundFile(path, "w", RATE, 1) as file:
                for piece in own:
                    file.write(soundfile.read(piece, dtype="int16")[0])
        by_piece = {piece: [c for c in calls if c.filename == piece] for piece in set(own)}
        truth[path.name] = [
            call._replace(onset=call.onset + PIECE * place, offset=call.offset + PIECE * place)
            for place, piece in enumerate(own)
            for call in by_piece[piece]
        ]
    return truth


class Usage(threading.Thread):
    """Watches a process and its children."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.process, self.peak, self._cpu = psutil.Process(pid), 0, dict[int, float]()

    @property
    def cpu_seconds(self) -> float:
        return sum(list(self._cpu.values()))

    def run(self) -> None:
        while self.process.is_running():
            with suppress(psutil.Error):
                family = [self.process, *self.process.children(recursive=True)]
                self.peak = max(self.peak, sum(one.memory_info().rss for one in family))
                self._cpu |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
            time.sleep(0.25)


def pans_and_zooms(page: Page) -> str:
    keys = [*"+++", *["ArrowRight"] * 4, *"]]", *"[[", *"-" * 14, "f", *"+" * 5, "ArrowLeft"]
    waits = [page.evaluate(TIMED_KEY, key) for key in keys]
    return f"median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms"


def judge_batch(page: Page, truth: dict[str, list[Call]]) -> None:
    for card in page.locator(".card").evaluate_all("all => all.map(one => ({...one.dataset}))"):
        middle = (float(card["onset"]) + float(card["offset"])) / 2
        calls = [call for call in truth[card["recording"]] if call.event_label == card["label"]]
        page.keyboard.press("y" if any(c.onset <= middle <= c.offset for c in calls) else "n")


def session(
    page: Page, folder: Path, truth: dict[str, list[Call]], to_the_end: bool
) -> Iterator[tuple[str, str]]:
    command = [sys.executable, "-m", "earmark", "review", str(folder), "--no-browser"]

    def timed(wait: Callable[[], object]) -> str:
        began, cpu = time.perf_counter(), usage.cpu_seconds
        wait()
        return f"{time.perf_counter() - began:.1f} s (server's CPU {usage.cpu_seconds - cpu:.1f} s)"

    def first_screen() -> None:
        assert server.stdout
        page.goto(server.stdout.readline().strip())
        expect(page.locator("#spectrogram")).to_have_attribute("aria-busy", "false")

    def new_cards() -> None:
        expect(page.locator(".card[aria-current=true][data-answer=''] canvas")).to_be_visible()

    def phase(words: str) -> Callable[[], None]:
        return lambda: expect(page.locator("#phase")).to_contain_text(words)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            (usage := Usage(server.pid)).start()
            yield "first screen", timed(first_screen)
            yield "pan or zoom", pans_and_zooms(page)
            first = truth["00000.wav"][0]
            page.evaluate(BOX, [first.onset, first.offset])
            page.keyboard.press("Enter")
            page.keyboard.type(f"{first.event_label}\nj")
            yield "first suggestions", timed(new_cards)
            for _ in range(2):
                judge_batch(page, truth)
                yield "new ones after a batch", timed(new_cards)
            phase("Learning")()
            page.keyboard.press("m")
            yield "pan or zoom while it learns", pans_and_zooms(page)
            if to_the_end:
                yield "learned and searched all", timed(phase("up to date"))
                page.keyboard.press("p")
                drawn = page.locator("#estimate")
                yield "precision", timed(lambda: expect(drawn).not_to_be_empty())
            yield "peak memory", f"{usage.peak / 1e6:.0f} MB"
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", action="append", help=f"by default, {', '.join(SIZES)}")
    parser.add_argument("--to-the-end", action="store_true", help="wait for the whole search")
    given = parser.parse_args()
    expect.set_options(timeout=3_600_000)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        calls = write_recordings(Path(scratch, "hour"), hours=50, seconds=PIECE)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for number, size in enumerate(given.size or SIZES):
            hours, files = size.split(":")
            folder = Path(scratch, str(number))
            truth = lay_out(folder, calls, float(hours), int(files))
            print(f"{hours} h in {files} file(s)")
            with browser.new_page(viewport={"width": 1366, "height": 700}) as page:
                for name, figure in session(page, folder, truth, given.to_the_end):
                    print(f"  {name:30}{figure}", flush=True)


if __name__ == "__main__":
    main()
