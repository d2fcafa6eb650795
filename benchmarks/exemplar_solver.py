"""The exemplar solver and `earmark detect` beside the paper's 200 dense updates.

    python benchmarks/exemplar_solver.py [--clips DIR --noise DIR] [--accuracy]

Without folders it uses the synthetic demo corpus and generated noise. Both solvers get the same
dictionary, windows and threads (set OMP_NUM_THREADS); costs are recomputed in float64.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from scipy.special import kl_div

from earmark.audio.features import spectrogram
from earmark.labels.clips import read_clips
from earmark.nmf.exemplar_atoms import LAGS
from earmark.threads import thread_count
from earmark.trained import Model
from earmark_study.corpus import survey
from earmark_study.datasets.dataset import Source
from earmark_study.datasets.dcase_scenes import TEST
from earmark_study.datasets.demo import DEMO
from earmark_study.datasets.noise import generated_noise, recorded_noise
from earmark_study.detection.scenes import DENSITIES, write_scenes
from earmark_study.detection.scoring import find_events, score_scenes, train

UPDATES = 200
COMMAND_SECONDS = 300


def dense_updates(atoms, penalties, windows, clock):
    """The paper's solver, and the seconds of its two matrix products alone."""
    amounts = np.ones((len(windows), len(atoms)), np.float32)
    gradient, model = np.empty_like(amounts), np.empty_like(windows)
    inverse, products = 1 / (atoms.sum(axis=1) + penalties), 0.0
    for _ in range(UPDATES):
        start = clock()
        np.matmul(amounts, atoms, out=model)
        np.matmul(windows / np.maximum(model, 1e-12), atoms.T, out=gradient)
        products += clock() - start
        amounts *= gradient
        amounts *= inverse
        np.maximum(amounts, 1e-20, out=amounts)  # denormal numbers would slow it down
    return amounts, products


def exemplars_for(model, frames):
    trained = model.exemplars(frames.shape[1])
    return trained.with_background(frames, model.background_windows(frames))


def race(model, audio, count, clock):
    """Per window, the seconds of our solver, of the dense one and of its products; both costs."""
    frames = spectrogram(audio, model.features)
    exemplars = exemplars_for(model, frames)
    windows = exemplars.windows(frames, np.linspace(100, len(frames) - 100, count).astype(int))
    windows /= windows.mean(axis=1, keepdims=True)
    dictionary = exemplars.dictionary
    atoms, penalties = dictionary.atoms, dictionary.penalties

    def timed(work):
        start = clock()
        return work(), clock() - start

    def costs(amounts):
        fitted = amounts.astype(float) @ atoms.astype(float)
        return kl_div(windows, fitted).sum(axis=1) + amounts @ penalties

    dictionary.solve(windows[:1])  # compiles
    runs = [timed(lambda: dictionary.solve(windows)) for _ in range(5)]
    sparse, seconds = runs[0][0], np.median([seconds for _, seconds in runs])
    (dense, products), dense_seconds = timed(
        lambda: dense_updates(atoms, penalties, windows, clock)
    )
    return np.array([seconds, dense_seconds, products]) / count, [costs(sparse), costs(dense)]


def compare_solvers(model, paths, count, clock):
    """Returns the seconds that the dense products take for one window."""
    times, costs = zip(*(race(model, path, count, clock) for path in paths), strict=True)
    (seconds, dense, products), (ours, theirs) = np.mean(times, axis=0), np.hstack(costs)
    atoms = len(exemplars_for(model, spectrogram(paths[0], model.features)).rows)
    print(
        f"λ = {model.sparsity:g}, {atoms:,} atoms, {len(ours)} windows: "
        f"dense {1000 * dense:.1f} ms a window, active set {1000 * seconds:.2f} ms: "
        f"{dense / seconds:.0f}× faster, at "
        f"{ours.sum() / theirs.sum():.3f} of the cost (lower in {np.mean(ours <= theirs):.0%})"
    )
    return products


def time_command(model, audio, folder, products, cpu):
    Model(model).save(folder / "model.earmark")
    command = [sys.executable, "-m", "earmark", "detect", folder / "model.earmark", audio]
    # A child's peak memory counts its parent's, so a small process stands between.
    measure = (
        "import os, subprocess, sys; "
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL); "
        "_, status, used = os.wait4(child.pid, 0); "
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss); sys.exit(status != 0)"
    )
    start = time.perf_counter()
    used, peak = subprocess.check_output([sys.executable, "-c", measure, *command]).split()
    seconds = float(used) if cpu else time.perf_counter() - start
    dense = products * (COMMAND_SECONDS / model.features.hop - LAGS + 1)
    megabytes = int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"earmark detect, {COMMAND_SECONDS} s of audio, one window in {model.window_step}: "
        f"{seconds:.1f} s, {megabytes:.0f} MB; {dense / seconds:.0f}× faster than the "
        f"{dense:,.0f} s that the dense products would take for all windows"
    )


def compare_window_steps(model, scenes):
    test = scenes._replace(scenes=[scene for scene in scenes.scenes if scene.split == TEST])
    for step in (1, 5, 10, 20):
        scores = score_scenes(test.scenes, find_events(replace(model, window_step=step), test))
        print(f"one window in {step}: F", *(f"{one.f:.1f} ({one.metric})" for one in scores))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--clips", type=Path, help="a folder of clips")
    parser.add_argument("--noise", type=Path, help="a folder of noise recordings")
    parser.add_argument("--windows", type=int, default=128, help="how many of each scene")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    parser.add_argument("--accuracy", action="store_true", help="measure F by window step instead")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not given.clips:
            DEMO.fetch(folder / "demo", Source(folder))
        corpus = survey(read_clips(given.clips or folder / "demo"), "", "", not given.clips)
        rate = corpus.rate
        noise = recorded_noise(given.noise, rate) if given.noise else generated_noise(rate)
        scenes = write_scenes(corpus, noise, folder, 0, [-6, 0, 6], list(DENSITIES), 3, 20)
        model = train("exemplar-nmf", scenes, 0).fitted
        print(f"{given.clips or 'demo (synthetic)'}, threads: {thread_count()}")
        if given.accuracy:
            return compare_window_steps(model, scenes)

        parts = [soundfile.read(scene.path, dtype="int16")[0] for scene in scenes.scenes[::2]]
        audio = folder / "long.wav"
        soundfile.write(audio, np.concatenate(parts)[: COMMAND_SECONDS * rate], rate)
        clock = time.process_time if given.cpu else time.perf_counter
        paper = replace(model, published=True, sparsity=0.3, background_sparsity=0.3)
        # One scene over each of three noises.
        paths = [Path(one.path) for one in scenes.scenes if one[1:4] == (TEST, 0, "high")]
        products = min(compare_solvers(one, paths, given.windows, clock) for one in (paper, model))
        time_command(model, audio, folder, products, given.cpu)
        return time_command(replace(model, window_step=1), audio, folder, products, given.cpu)


if __name__ == "__main__":
    main()
