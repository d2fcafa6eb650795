"""Pictures of a stretch of a recording, from a millisecond to many hours.

A pixel shows the loudest of the frames and bins that it covers, so a click stays visible from
afar. A near view is computed whole. A far one is put together from tiles, of which each request
computes as many as it has time for: the picture is `rough`, and asked for again, until all exist.
"""

import math
import threading
import time
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.reading import measure, read_stretch
from earmark.files import stamp
from earmark.review.library import excerpt, file_rate

_NEAR = 1 << 21  # samples in a view that is computed whole
_MOST_WORK = 4_000_000  # samples that go through the FFT for a near view
_WINDOWS = (32, 1 << 15)  # samples
_TILE, _TILE_COLUMNS, _COARSE_COLUMNS, _TILE_ROWS = 1 << 20, 256, 8, 256
_MOST_FINE, _MOST_TILES, _KEPT_TILES = 100, 800, 1600  # past `_MOST_TILES`, every nth is shown
_PATIENCE = 0.05  # seconds that a request spends on tiles
_QUIETEST = -170  # dB below full scale
_RANGE = (36, 90)  # dB from the background to the brightest colour


class View(NamedTuple):
    """In seconds, Hz and pixels."""

    start: float
    stop: float
    low: float
    high: float
    width: int
    height: int


class Picture(NamedTuple):
    """It covers the view exactly, in as many pixels as are worth sending."""

    pixels: np.ndarray  # uint8 rows × columns, the top row first; the background is near 32
    rough: bool


class _Tile(NamedTuple):
    """Columns × rows of dB above `_QUIETEST`. A probe has heard just one column."""

    fine: np.ndarray
    coarse: np.ndarray
    is_probe: bool


_tiles: OrderedDict[tuple[object, ...], _Tile] = OrderedDict()
_tiles_lock = threading.Lock()


def draw(path: Path, view: View, flatten: bool = False) -> Picture:
    """The spectrogram of a `view` of the file at `path`.

    Args:
        path: The recording.
        view: It may reach past the recording's ends.
        flatten: Whether to set each frequency against its own background.
    """
    rate = file_rate(path)
    start, stop, band = view.start * rate, view.stop * rate, (view.low / rate, view.high / rate)
    if stop - start <= _NEAR:
        levels, rough = _near(path, start, stop, band, view.width, view.height), False
    else:
        levels, rough = _far(path, start, stop, band, view.width)
    return Picture(_pixels(levels, flatten), rough)


def _near(
    path: Path, start: float, stop: float, band: tuple[float, float], width: int, height: int
) -> np.ndarray:
    # This window blurs about as many pixels in time as in frequency.
    balanced = 1.6 * math.sqrt((stop - start) / width * height / (band[1] - band[0]))
    window = scipy.fft.next_fast_len(int(np.clip(balanced, *_WINDOWS)), real=True)
    columns = max(2, min(width, math.ceil(8 * (stop - start) / window), _MOST_WORK // window))
    first = math.floor(start) - window
    samples = excerpt(path, first, math.ceil(stop) + window)
    return _levels(samples, start - first, stop - first, columns, window, band, height)


def _levels(
    samples: np.ndarray,
    start: float,
    stop: float,
    columns: int,
    window: int,
    band: tuple[float, float],
    rows: int,
) -> np.ndarray:
    """Columns × rows of dB above `_QUIETEST`. `band` is in cycles a sample."""
    each = math.ceil((stop - start) / columns / (0.7 * window))  # frames in a column
    centres = start + (np.arange(columns * each) + 0.5) * (stop - start) / (columns * each)
    frames = sliding_window_view(samples.T, window, axis=1)[:, (centres - window / 2).astype(int)]
    frames *= (np.hanning(window) * 4 / window).astype(np.float32)
    size = window * (2 if window <= 512 and each == 1 else 1)  # padding smooths a close view
    edges = np.linspace(*band, rows + 1) * size
    lowest = min(int(edges[0]), size // 2 - 1)
    spectra = scipy.fft.rfft(frames, size)[..., lowest : math.ceil(edges[-1]) + 2]
    peaks = np.abs(spectra).reshape(len(frames), columns, each, -1).max(axis=(0, 2))
    levels = 20 * np.log10(peaks + np.float32(10 ** (_QUIETEST / 20))) - _QUIETEST
    edges = (edges - lowest).clip(0, levels.shape[1] - 1)
    if edges[-1] - edges[0] >= rows:
        bins = np.rint(edges).astype(int)
        return np.maximum.reduceat(levels[:, : bins[-1] + 1], bins[:-1], axis=1)
    middles = (edges[:-1] + edges[1:]) / 2
    below = middles.astype(int).clip(max=levels.shape[1] - 2)
    share = (middles - below).astype(np.float32)
    return levels[:, below] * (1 - share) + levels[:, below + 1] * share


def _far(
    path: Path, start: float, stop: float, band: tuple[float, float], width: int
) -> tuple[np.ndarray, bool]:
    last = (measure(path)[0] - 1) // _TILE
    first, final = (int(np.clip(at // _TILE, 0, last)) for at in (start, stop))
    step = 1 << ((final - first) // _MOST_TILES).bit_length()
    numbers = range(first // step * step, final + 1, step)
    tiles = _gathered(path, band, numbers)
    rough = any(tile is None or tile.is_probe for tile in tiles)
    known = np.flatnonzero([tile is not None for tile in tiles])
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, range(len(tiles)))]
    is_fine = len(tiles) <= _MOST_FINE
    levels = np.concatenate([t.fine if is_fine else t.coarse for i in nearest if (t := tiles[i])])
    per_column = step * _TILE * len(tiles) / len(levels)
    places = (np.linspace(start, stop, width + 1) - numbers[0] * _TILE) / per_column
    edges = places.astype(int).clip(0, len(levels) - 1)
    pooled = levels[edges[:-1]]
    for later in range(1, np.diff(edges).max()):
        np.maximum(pooled, levels[np.minimum(edges[:-1] + later, edges[1:])], out=pooled)
    return pooled.astype(np.float32), rough


def _gathered(path: Path, band: tuple[float, float], numbers: range) -> list[_Tile | None]:
    """The tiles so far, and at least one more: first a probe of each, then each in full."""
    deadline, version = time.monotonic() + _PATIENCE, stamp(path)
    keys = [(path, version, band, number) for number in numbers]
    with _tiles_lock:
        tiles = [_tiles.pop(key, None) for key in keys]
        _tiles.update((key, tile) for key, tile in zip(keys, tiles, strict=True) if tile)
    spread = np.random.default_rng(0).permutation(len(tiles))
    work = [(place, True) for place in spread if not tiles[place]]
    work += [(place, False) for place, tile in enumerate(tiles) if not tile or tile.is_probe]
    for place, is_probe in work:
        tiles[place] = tile = _tile(path, band, numbers[place], is_probe)
        with _tiles_lock:
            _tiles[keys[place]] = tile
            if len(_tiles) > _KEPT_TILES:
                _tiles.popitem(last=False)
        if time.monotonic() > deadline:
            break
    return tiles


def _tile(path: Path, band: tuple[float, float], number: int, is_probe: bool) -> _Tile:
    columns = 1 if is_probe else _TILE_COLUMNS
    length = columns * _TILE // _TILE_COLUMNS
    window = 1 << round(math.log2(min(_TILE_ROWS / (band[1] - band[0]), 1 << 13)))
    samples = read_stretch(path, number * _TILE, number * _TILE + length)
    samples = np.pad(samples, ((window, window + length - len(samples)), (0, 0)))
    levels = _levels(samples, window, window + length, columns, window, band, _TILE_ROWS)
    fine = np.broadcast_to(levels.clip(0, 255).astype(np.uint8), (_TILE_COLUMNS, _TILE_ROWS))
    return _Tile(fine, fine.reshape(_COARSE_COLUMNS, -1, _TILE_ROWS).max(axis=1), is_probe)


def _pixels(levels: np.ndarray, flatten: bool) -> np.ndarray:
    """Scaled from the view's own background to its own peak, whatever the recorder's gain."""
    some = levels[:: max(1, len(levels) // 100)]
    some = some[some.max(axis=1) > 1]  # digital silence is no background
    if not len(some):
        return np.zeros(levels.shape[::-1], np.uint8)
    if flatten:
        background = np.median(some, axis=0)
        levels, some = levels - background, some - background
    # Rows above an encoder's cut-off hold nothing, so the livelier rows set the background.
    peak = float(levels.max())
    floor = max(float(np.percentile(np.percentile(some, 40, axis=0), 60)), peak - _RANGE[1])
    pixels = 32 + (levels - floor) * (223 / max(peak - floor, _RANGE[0]))
    return np.ascontiguousarray(pixels.clip(0, 255).astype(np.uint8).T[::-1])
