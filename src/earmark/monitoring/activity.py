"""The picture of a summary: each class's activity by hour and day."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from earmark.events.plots import short_text

_MOST_SITES = 6  # with more, all sites are pooled
_MOST_PANELS = 48
_LONGEST_GAP = 30  # days without audio; a longer gap is drawn shorter
_HEAT_MAP: dict[str, Any] = {"cmap": "viridis", "aspect": "auto", "interpolation": "nearest"}
_UNRECORDED: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.8", "hatch": "///"}


def draw_activity(hours: pd.DataFrame) -> Figure:
    """A panel for each class and site, with the events per recorded hour.

    Args:
        hours: A summary by hour.
    """
    if hours.empty:
        figure = Figure(figsize=(5, 1))
        figure.text(0.5, 0.5, "no events", ha="center", va="center")
        return figure
    sites = sorted(set(hours.site))
    if len(sites) > _MOST_SITES:
        sites = [f"all {len(sites)} sites"]
        hours = hours.assign(site=sites[0])
    totals = hours.groupby("event_label").events.sum()
    classes = sorted(totals.nlargest(_MOST_PANELS // len(sites)).index)
    days = _days(sorted(set(hours.start.str[:10])))
    row_of_day = {day: row for row, day in enumerate(days)}
    cells = hours.assign(
        day=hours.start.str[:10].map(row_of_day), hour=hours.start.str[11:13].astype(int)
    )
    cells = cells.groupby(["event_label", "site", "day", "hour"])[["events", "recorded"]].sum()

    # One site's classes fill a grid. Several sites get a column each.
    across = len(sites) if len(sites) > 1 else math.ceil(math.sqrt(len(classes) / 4))
    down = math.ceil(len(classes) * len(sites) / across)
    width, height = (7.5 if across == 1 else 4.2), 0.55 + _height(len(days))
    figure = Figure(figsize=(1.6 + width * across, 0.8 + height * down), layout="constrained")
    extent = (0, 24, len(days) - 0.5, -0.5)
    for place, name in enumerate(classes):
        own = pd.DataFrame(cells.loc[name]).reset_index()
        own["rate"] = 3600 * own.events / own.recorded
        # A file that runs a moment into the next hour must not set the scale.
        top = own.rate[own.recorded >= own.recorded.median() / 2].max() or own.rate.max() or 1
        panels = []
        for column, site in enumerate(sites):
            panels.append(axes := figure.add_subplot(down, across, place * len(sites) + column + 1))
            here, rates = own[own.site == site], np.full((len(days), 24), np.nan)
            rates[here.day, here.hour] = here.rate
            image = axes.imshow(rates, vmin=0, vmax=top, extent=extent, **_HEAT_MAP)
            title = f"{short_text(name, 28)} · {short_text(site, 24)} ({here.events.sum():,})"
            _label(axes, title, days, with_days=(place * len(sites) + column) % across == 0)
        beyond = "max" if own.rate.max() > top else "neither"
        bar = figure.colorbar(image, ax=panels, aspect=9 * height, pad=0.01, extend=beyond)
        bar.ax.tick_params(labelsize="small")
    shown = f"; the {len(classes)} most frequent classes" if len(classes) < len(totals) else ""
    figure.suptitle(f"Events per recorded hour{shown}")
    figure.supxlabel(f"Hour of the day ({_clock(hours.start)})", fontsize="medium")
    key = Patch(label="not recorded", linewidth=0.5, **_UNRECORDED)
    figure.legend(handles=[key], loc="lower right", frameon=False, fontsize="small", borderpad=0)
    return figure


def _height(days: int) -> float:
    """A panel's height in inches. It passes 2.6 only where a day would get less than a pixel."""
    return max(0.45, min(0.12 * days, 2.6), min(0.012 * days, 20))


def _clock(starts: pd.Series) -> str:
    """The offsets from UTC in the `starts`, for the label of the axis."""
    offsets = [
        f"UTC{offset}".removesuffix("+00:00") for offset in starts.str[19:].unique() if offset
    ]
    return ", ".join(offsets[:4]) if (starts.str.len() > 19).all() else "the recorder's clock"


def _days(recorded: list[str]) -> list[str]:
    """The rows: each day from the first to the last, but three empty ones for a long gap."""
    days = recorded[:1]
    for day in recorded[1:]:
        between = np.arange(days[-1], day, dtype="datetime64[D]")[1:]
        days += [*(map(str, between) if len(between) <= _LONGEST_GAP else [""] * 3), day]
    return days


def _label(axes: Axes, title: str, days: list[str], with_days: bool) -> None:
    axes.add_patch(
        Rectangle((0, 0), 1, 1, transform=axes.transAxes, zorder=-1, linewidth=0, **_UNRECORDED)
    )
    axes.set_title(title, loc="left", fontsize="medium", parse_math=False)
    axes.set_xticks(range(0, 25, 3))
    # Each stretch of days is labelled from its own first day on.
    step, rows = max(1 + (len(days) > 3), math.ceil(len(days) / 8)), [0]
    for row, day in enumerate(days):
        if day and row - rows[-1] >= (step if days[row - 1] else step / 2):
            rows.append(row)
    axes.set_yticks(rows, [days[row] if with_days else "" for row in rows])
    axes.tick_params(labelsize="small")
    axes.grid(False)
