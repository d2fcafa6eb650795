"""Events over a spectrogram, and the look of each class."""

import math
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from earmark.audio.features import MelSettings, spectrogram_blocks
from earmark.audio.reading import Audio, duration, expansion, file_duration

_MOST_COLUMNS = 2400
_RANGE_DB = 60
_LONGEST_NAME = 40


def draw_timeline(
    audio: Audio,
    features: MelSettings,
    found: Iterable[Sequence[Any]],
    true: Iterable[Sequence[Any]] | None = None,
    title: str = "",
) -> Figure:
    """A lane per class over the spectrogram.

    Args:
        audio, features: What the spectrogram shows, and in which bands.
        found, true: Events that start with (onset, offset, label). The true ones are grey.
        title: Shown as plain text.
    """
    lanes: dict[str, tuple[list[tuple[float, float]], ...]] = {}
    for side, events in enumerate([found, true or []]):
        for onset, offset, label, *_ in events:
            lanes.setdefault(label, ([], []))[side].append((onset, offset - onset))
    names = sorted(lanes)
    height = min(12, 0.22 * max(2, len(names)))
    figure = Figure(figsize=(11, 2.9 + height), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[height, 2.2])
    _show(below, *_overview(audio, features), features, expansion(audio))
    below.set(xlabel="Time (s)", ylabel="Frequency (kHz)", xlim=(0, file_duration(audio)))
    for row, name in enumerate(names):
        colour, (found_bars, true_bars) = colormaps["tab10"](row % 10), lanes[name]
        above.broken_barh(true_bars, (row - 0.45, 0.9), color="0.8", linewidth=0.5)
        above.broken_barh(found_bars, (row - 0.25, 0.5), color=colour, linewidth=0.5)
        over = {"transform": below.get_xaxis_transform(), "facecolor": "none", "linewidth": 0.8}
        if len(found_bars) <= 50:  # more outlines would hide the spectrogram
            below.broken_barh(found_bars, (0.01, 0.98), edgecolor=colour, **over)
    above.set_yticks(range(len(names)), map(_plain, names), fontsize="small", parse_math=False)
    above.set_ylim(max(1, len(names)) - 0.4, -0.6)
    above.set_title(_plain(title, 120), loc="left", parse_math=False)
    above.grid(False)
    if not names:
        above.text(0.5, 0.5, "no events", ha="center", va="center", transform=above.transAxes)
    if true is not None:
        keys = [Patch(color="0.8", label="true"), Patch(color="C0", label="found (in colour)")]
        above.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return figure


def draw_classes(classes: list[str], portraits: list[np.ndarray], features: MelSettings) -> Figure:
    """A panel for each of `classes` with its spectrogram in `portraits`, made with `features`."""
    columns = math.ceil(math.sqrt(len(classes)))
    rows = math.ceil(len(classes) / columns)
    figure = Figure(figsize=(0.6 + 2.2 * columns, 0.4 + 1.8 * rows), layout="constrained")
    for place, (name, portrait) in enumerate(zip(classes, portraits, strict=True)):
        axes = figure.add_subplot(rows, columns, place + 1)
        _show(axes, portrait, features.hop, features)
        axes.set_title(_plain(name, 24), fontsize="medium", parse_math=False)
    figure.supxlabel("Time (s)")
    figure.supylabel("Frequency (kHz)")
    return figure


def save_figure(figure: Figure, path: Path, suffix: str) -> None:
    """Write `figure` to `path`, in the format that `suffix` names."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, format=suffix[1:].lower(), dpi=110)


def _overview(audio: Audio, features: MelSettings) -> tuple[np.ndarray, float]:
    """The spectrogram at about a column per pixel, in constant memory, and a column's seconds."""
    step = max(1, math.ceil(duration(audio) / features.hop / _MOST_COLUMNS))
    columns: dict[int, np.ndarray] = {}
    start = 0
    for block in spectrogram_blocks(audio, features):
        places, firsts = np.unique((start + np.arange(len(block))) // step, return_index=True)
        for place, peak in zip(places.tolist(), np.maximum.reduceat(block, firsts), strict=True):
            columns[place] = np.maximum(peak, columns.get(place, 0))
        start += len(block)
    return np.stack(list(columns.values())), step * features.hop


def _show(
    axes: Axes, frames: np.ndarray, seconds_each: float, features: MelSettings, slower: float = 1
) -> None:
    """The axes are those of an editor, for a file that plays `slower` times slower than life."""
    decibels = 20 * np.log10(np.maximum(frames.T, 1e-20))
    top = max(np.quantile(decibels, 0.9995), decibels.min() + 1)
    bottom = max(top - _RANGE_DB, min(np.quantile(decibels, 0.05), top - 20))
    bands = frames.shape[1]
    extent = (0, len(frames) * seconds_each * slower, -0.5, bands - 0.5)
    axes.imshow(
        decibels, "gray_r", aspect="auto", vmin=bottom, vmax=top, origin="lower", extent=extent
    )
    centres = features.edges()[1 : bands + 1] / 1000 / slower
    ticks = sorted({float(f"{x:.1g}") for x in np.quantile(centres, [0.1, 0.3, 0.5, 0.7, 0.9])})
    ticks = [tick for tick in ticks if centres[0] <= tick <= centres[-1]]
    axes.set_yticks(np.interp(ticks, centres, range(bands)), [f"{tick:g}" for tick in ticks])
    axes.grid(False)


def _plain(text: str, longest: int = _LONGEST_NAME) -> str:
    text = "".join(character if character.isprintable() else "?" for character in text)
    return text if len(text) <= longest else f"…{text[1 - longest :]}"
