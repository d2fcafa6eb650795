"""`earmark.deconvolve` beside torchnmf, in time to equal cost.

Both get the same spectrogram, the same starts and the same threads. The peer runs 200 iterations
from each start, in its own environment, through torchnmf_peer.py. earmark is timed on the fewest
iterations that reach the peer's cost, and both costs are recomputed in float64.

The speed-up depends on the start, so each row gives the median of several, and their range. A start
from which earmark never reaches the peer's cost counts as a speed-up of 0. The peer's work is the
same from every start. So it is timed on the first, alone, and the others then share the cores.
"""

import argparse
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import oaconvolve
from scipy.special import kl_div
from threadpoolctl import threadpool_limits

import earmark
from earmark.audio.features import MelSettings, spectrogram, unit_norm
from earmark.audio.finding import find_audio
from earmark.audio.reading import measure
from earmark.nmf.engines.convolution import Convolution
from earmark.nmf.engines.deconvolution import factorize
from earmark.threads import thread_count

BANDS, PEER_ITERATIONS = 40, 200
SHAPES = ["24x40x16000", "5x15x3000", "100x15x3000", "5x100x3000", "100x100x3000", "5x15x200000"]
SHAPES += ["2x5x300"]

Start = tuple[np.ndarray, np.ndarray]  # atoms and activations


def planted(atoms: int, lags: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    """Decaying sounds at random times, with the scatter of real magnitudes."""
    A = rng.gamma(1, 1, (BANDS, atoms, 1)) * rng.gamma(2, 1, (BANDS, atoms, lags))
    A *= np.exp(-3 * np.arange(lags) / lags)
    X = rng.gamma(2, 1, (atoms, frames)) * (rng.random((atoms, frames)) < 2 / (atoms * lags))
    return (reconstruct(A, X) + 0.1) * rng.gamma(10, 0.1, (BANDS, frames))


def recorded(clips: list[np.ndarray], frames: int, rng: np.random.Generator) -> np.ndarray:
    order = np.concatenate([rng.permutation(len(clips)) for _ in range(frames // len(clips) + 1)])
    enough = np.searchsorted(np.cumsum([len(clips[i]) for i in order]), frames) + 1
    return np.concatenate([clips[i] for i in order[:enough]])[:frames].T + 1e-6


def reconstruct(A: np.ndarray, X: np.ndarray) -> np.ndarray:
    A, X = A.astype(float), X.astype(float)
    parts = (oaconvolve(A[:, atom], X[None, atom], axes=1) for atom in range(len(X)))
    return np.maximum(sum(parts)[:, : X.shape[1]], 1e-15)


def random_start(atoms: int, lags: int, frames: int, rng: np.random.Generator) -> Start:
    A = rng.uniform(0.1, 1, (BANDS, atoms, lags)).astype(np.float32)
    X = rng.uniform(0.1, 1, (atoms, frames)).astype(np.float32) / (atoms * lags)
    X[:, frames - lags + 1 :] = 0  # torchnmf has no activations here
    return A, X


def run_peer(python: str, Y: np.ndarray, start: Start, clock: str) -> tuple[float, float]:
    """The peer's seconds, and its final cost."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "arrays.npz")
        np.savez(file, Y=Y, A=start[0], X=start[1], iterations=PEER_ITERATIONS, clock=clock)
        subprocess.run([python, Path(__file__).with_name("torchnmf_peer.py"), file], check=True)
        with np.load(file) as result:
            return float(result["seconds"]), kl_div(Y, reconstruct(result["A"], result["X"])).sum()


def run_earmark(Y: np.ndarray, start: Start, target: float, clock: str) -> tuple[float, int]:
    """The median time of three runs and their iterations; infinity if the cost is not reached."""
    (A, X), now = start, getattr(time, clock)
    scaled = X.T * np.sqrt(np.square(A).sum(axis=(0, 2)))
    for most in (100, 1000):
        found = factorize(
            [Y.T], A.transpose(1, 2, 0), activations=[scaled], iterations=most, tolerance=0
        )
        for iterations in np.flatnonzero(np.array(found.costs) <= target)[:10]:
            if kl_div(Y, reconstruct(*earmark.deconvolve(Y, A, X, 0, iterations))).sum() > target:
                continue
            times = []
            for _ in range(3):
                began = now()
                earmark.deconvolve(Y, A, X, iterations=iterations)
                times.append(now() - began)
            return float(np.median(times)), int(iterations)
    return np.inf, most


def arithmetic_seconds(atoms: int, lags: int, frames: int, clock: str) -> float:
    """One iteration's products and FFTs, at the rate that BLAS reaches on a large product."""
    model = Convolution(frames, BANDS, atoms, lags)
    size, pairs = model.size, model.blocks / 2
    transforms = pairs * (2 * atoms + 4 * BANDS) + 1.5 * atoms * BANDS
    operations = 4 * 8 * size * pairs * atoms * BANDS + 5 * size * np.log2(size) * transforms
    square, times, now = np.ones((1500, 1500), np.float32), [], getattr(time, clock)
    for _ in range(3):
        began = now()
        square @ square
        times.append(now() - began)
    return operations * min(times) / (2 * len(square) ** 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has torchnmf")
    parser.add_argument("--clips", type=Path, help="use these recordings, not synthetic data")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, help="ATOMSxLAGSxFRAMES")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--starts", type=int, default=5, help="random starts on the same data")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    options = parser.parse_args()
    clock = "process_time" if options.cpu else "perf_counter"
    peers_at_once = max(1, thread_count() // options.threads)
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    threadpool_limits(options.threads)
    paths = find_audio(options.clips) if options.clips else []
    clips = [unit_norm(spectrogram(one, MelSettings().for_rate(measure(one)[1]))) for one in paths]
    print("data\tshape\ttorchnmf_s\tearmark_s\titerations\tspeed-up\tlowest\thighest", end="\t")
    print("share_of_blas_rate")
    for shape in options.shapes:
        atoms, lags, frames = map(int, shape.split("x"))
        rng = np.random.default_rng(options.seed)
        Y = recorded(clips, frames, rng) if clips else planted(atoms, lags, frames, rng)
        Y = (Y / Y.mean()).astype(np.float32)
        starts = [random_start(atoms, lags, frames, rng) for _ in range(options.starts)]
        peer = partial(run_peer, options.peer, Y, clock=clock)
        peer_seconds, first_cost = peer(starts[0])
        with ThreadPoolExecutor(peers_at_once) as pool:
            costs = [first_cost, *(cost for _, cost in pool.map(peer, starts[1:]))]
        runs = np.array([run_earmark(Y, *pair, clock) for pair in zip(starts, costs, strict=True)])
        (seconds, iterations), ratios = np.median(runs, axis=0), peer_seconds / runs[:, 0]
        share = arithmetic_seconds(atoms, lags, frames, clock) * np.median(runs[:, 1] / runs[:, 0])
        print(
            *("recorded" if clips else "synthetic", shape, f"{peer_seconds:.3g}", f"{seconds:.3g}"),
            f"{iterations:g}",
            *(f"{ratio:.1f}" for ratio in np.quantile(ratios, [0.5, 0, 1])),
            f"{share:.0%}",
            sep="\t",
            flush=True,
        )


if __name__ == "__main__":
    main()
