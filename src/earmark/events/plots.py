"""Events over a spectrogram, the look of each class, and precision against recall."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from earmark.audio.features import Analyser, MelSettings
from earmark.audio.reading import (
    Audio,
    expansion,
    file_duration,
    measure,
    read_stretch,
    sample_blocks,
)
from earmark.events.curves import Curve

_MOST_COLUMNS = 2400
_RANGE_DB = 60
_LONGEST_NAME = 40
_MOST_PANELS = 64
_BLOCK_SAMPLES = 1 << 18


class Picture(Figure):
    """A figure that a notebook can show without pyplot, which would keep it until it is closed."""

    def _repr_png_(self) -> bytes:
        save_figure(self, png := io.BytesIO(), ".png")
        return png.getvalue()


def draw_timeline(
    audio: Audio,
    features: MelSettings,
    found: Iterable[Sequence[Any]],
    true: Iterable[Sequence[Any]] | None = None,
    title: str = "",
    span: tuple[float, float] | None = None,
) -> Figure:
    """A lane per class over the spectrogram.

    Args:
        audio, features: What the spectrogram shows, and in which bands.
        found, true: Events that start with (onset, offset, label). The true ones are grey.
        title: Shown as plain text.
        span: The seconds from which and up to which to draw. By default, all.
    """
    start, end = span or (0, file_duration(audio))
    lanes: dict[str, tuple[list[tuple[float, float]], ...]] = {}
    for side, events in enumerate([found, true or []]):
        for onset, offset, label, *_ in events:
            if not span or (offset >= start and onset <= end):
                lanes.setdefault(label, ([], []))[side].append((onset, offset - onset))
    names = sorted(lanes)
    height = min(12, 0.22 * max(2, len(names)))
    figure = Picture(figsize=(11, 2.9 + height), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[height, 2.2])
    _show(below, *_overview(audio, features, start, end), features, expansion(audio), start)
    below.set(xlabel="Time (s)", ylabel="Frequency (kHz)", xlim=(start, end))
    for row, name in enumerate(names):
        colour, (found_bars, true_bars) = colormaps["tab10"](row % 10), lanes[name]
        above.broken_barh(true_bars, (row - 0.45, 0.9), color="0.8", linewidth=0.5)
        above.broken_barh(found_bars, (row - 0.25, 0.5), color=colour, linewidth=0.5)
        over = {"transform": below.get_xaxis_transform(), "facecolor": "none", "linewidth": 0.8}
        if len(found_bars) <= 50:  # more outlines would hide the spectrogram
            below.broken_barh(found_bars, (0.01, 0.98), edgecolor=colour, **over)
    above.set_yticks(range(len(names)), map(short_text, names), fontsize="small", parse_math=False)
    above.set_ylim(max(1, len(names)) - 0.4, -0.6)
    above.set_title(short_text(title, 120), loc="left", parse_math=False)
    above.grid(False)
    if not names:
        above.text(0.5, 0.5, "no events", ha="center", va="center", transform=above.transAxes)
    if true is not None:
        keys = [Patch(color="0.8", label="true"), Patch(color="C0", label="found (in colour)")]
        above.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return figure


def draw_classes(classes: list[str], templates: list[np.ndarray], features: MelSettings) -> Figure:
    """A panel for each of `classes` with its spectrogram in `templates`, made with `features`."""
    columns = math.ceil(math.sqrt(len(classes)))
    rows = math.ceil(len(classes) / columns)
    figure = Picture(figsize=(0.6 + 2.2 * columns, 0.4 + 1.8 * rows), layout="constrained")
    for place, (name, template) in enumerate(zip(classes, templates, strict=True)):
        axes = figure.add_subplot(rows, columns, place + 1)
        _show(axes, template, features.hop, features)
        axes.set_title(short_text(name, 24), fontsize="medium", parse_math=False)
    figure.supxlabel("Time (s)")
    figure.supylabel("Frequency (kHz)")
    return figure


def draw_curves(curves: Mapping[str, Curve]) -> Figure:
    """A panel of precision against recall for each of the `curves` that has true events."""
    names = [name for name, curve in curves.items() if curve.true]
    shown = sorted(sorted(names, key=lambda name: -curves[name].true)[:_MOST_PANELS])
    columns = max(1, min(len(shown), 3), math.ceil(math.sqrt(len(shown))))
    rows = max(1, math.ceil(len(shown) / columns))
    figure = Picture(figsize=(0.8 + 2.8 * columns, 0.5 + 2.8 * rows), layout="constrained")
    for place, name in enumerate(shown):
        _show_curve(figure.add_subplot(rows, columns, place + 1), name, curves[name])
    if not shown:
        figure.text(0.5, 0.5, "no true events", ha="center")
    elif len(shown) < len(names):
        figure.suptitle(f"The {len(shown)} most frequent of {len(names)} classes")
    figure.supxlabel("Recall (%)")
    figure.supylabel("Precision (%)")
    return figure


def _show_curve(axes: Axes, name: str, curve: Curve) -> None:
    grid = np.linspace(1, 100, 100)
    equal_f = 2 * grid * grid[:, None] / (grid + grid[:, None])
    lines = axes.contour(grid, grid, equal_f, [40, 60, 80], colors="0.85", linewidths=0.7)
    axes.clabel(lines, fmt="F %d", fontsize="x-small", colors="0.6")
    axes.plot(curve.recall, curve.precision, marker="." if len(curve.scores) < 60 else "")
    caption = "no hits"
    if (best := curve.best) is not None:
        axes.plot(curve.recall[best], curve.precision[best], "o", color="C3", markersize=8)
        caption = f"best threshold {round(curve.threshold(best), 4):g}: F {curve.f[best]:.0f}"
    title = f"{short_text(name, 22)} ({curve.true:,} true)\n{caption}"
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.set(xlim=(0, 104), ylim=(0, 104), xticks=range(0, 101, 25), yticks=range(0, 101, 25))
    axes.spines[["top", "right"]].set_visible(False)


def save_figure(figure: Figure, path: Path | io.BytesIO, suffix: str) -> None:
    """Write `figure` to `path`, in the format that `suffix` names."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, format=suffix[1:].lower(), dpi=110)


def in_decibels(frames: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The spectrogram `frames` in dB as bands × frames, and the levels to draw white and black."""
    decibels = 20 * np.log10(np.maximum(frames.T, 1e-20))
    top = max(np.quantile(decibels, 0.9995), decibels.min() + 1)
    return decibels, np.clip(np.quantile(decibels, 0.05), top - _RANGE_DB, top - 20), top


def _overview(
    audio: Audio, features: MelSettings, begin: float, end: float
) -> tuple[np.ndarray, float]:
    """The spectrogram at about a column per pixel, in constant memory, and a column's seconds."""
    step = max(1, math.ceil((end - begin) / expansion(audio) / features.hop / _MOST_COLUMNS))
    columns: dict[int, np.ndarray] = {}
    start = 0
    for block in filter(len, _blocks_between(audio, features, begin, end)):
        places, firsts = np.unique((start + np.arange(len(block))) // step, return_index=True)
        for place, peak in zip(places.tolist(), np.maximum.reduceat(block, firsts), strict=True):
            columns[place] = np.maximum(peak, columns.get(place, 0))
        start += len(block)
    return np.stack(list(columns.values())), step * features.hop


def _blocks_between(
    audio: Audio, features: MelSettings, begin: float, end: float
) -> Iterator[np.ndarray]:
    """The spectrogram from `begin` to `end`, in the file's own seconds."""
    samples, rate = measure(audio)
    each_second = samples / file_duration(audio)
    first, last = math.floor(begin * each_second), math.ceil(end * each_second)
    starts = range(first, last, _BLOCK_SAMPLES)
    stretches = (read_stretch(audio, at, min(last, at + _BLOCK_SAMPLES)) for at in starts)
    analyser, is_whole = Analyser(features, rate), first == 0 and last >= samples
    yield from map(analyser.push, sample_blocks(audio) if is_whole else stretches)
    yield analyser.flush()


def _show(
    axes: Axes,
    frames: np.ndarray,
    seconds_each: float,
    features: MelSettings,
    slower: float = 1,
    start: float = 0,
) -> None:
    """The axes are those that an editor shows for a file with the time expansion `slower`."""
    decibels, bottom, top = in_decibels(frames)
    bands = frames.shape[1]
    extent = (start, start + len(frames) * seconds_each * slower, -0.5, bands - 0.5)
    axes.imshow(
        decibels, "gray_r", aspect="auto", vmin=bottom, vmax=top, origin="lower", extent=extent
    )
    centres = features.edges()[1 : bands + 1] / 1000 / slower
    ticks = sorted({float(f"{x:.1g}") for x in np.quantile(centres, [0.1, 0.3, 0.5, 0.7, 0.9])})
    ticks = [tick for tick in ticks if centres[0] <= tick <= centres[-1]]
    axes.set_yticks(np.interp(ticks, centres, range(bands)), [f"{tick:g}" for tick in ticks])
    axes.grid(False)


def short_text(text: str, longest: int = _LONGEST_NAME) -> str:
    """The end of a user's `text`, in at most `longest` characters that can all be printed."""
    text = "".join(character if character.isprintable() else "?" for character in text)
    return text if len(text) <= longest else f"…{text[1 - longest :]}"
