"""Cutting recordings into the hours or days of a clock.

Times are whole microseconds since 1970, so that sums are exact. An instant is in UTC, or on the
recorder's clock if that states no offset. Recordings are cut into quarters of an hour, because
every time zone begins its hours, and changes its offset, between two of those.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

SECOND = 10**6
_QUARTER = 900 * SECOND
_LENGTHS = {"hour": 3600 * SECOND, "day": 86_400 * SECOND}
_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)
_NOT_STATED = np.iinfo(np.int64).min


class Periods(NamedTuple):
    """The periods in which something was recorded, by site and then by time."""

    site: np.ndarray
    start: list[str]  # in ISO 8601
    recorded: np.ndarray  # microseconds
    of_event: np.ndarray  # the period in which each event starts


def instant(start: datetime) -> int:
    """The microseconds since 1970.

    Args:
        start: With an offset or without.
    """
    return (start.replace(tzinfo=None) - _EPOCH - (start.utcoffset() or timedelta())) // _TICK


def cut(
    sites: np.ndarray,
    starts: Sequence[datetime],
    lengths: np.ndarray,
    events: tuple[np.ndarray, np.ndarray],
    by: str,
    zone: tzinfo | None,
) -> Periods:
    """The periods that some recordings cover.

    Args:
        sites: The number of each recording's site.
        starts: Its start, which must have an offset if there is a `zone`.
        lengths: Its microseconds.
        events: The place of each event's recording, and its onset in microseconds.
        by: `hour` or `day`.
        zone: Whose hours and days. By default, those of each recording's own clock.
    """
    offsets = np.array([_offset(start.astimezone(zone) if zone else start) for start in starts])
    # Quarters are counted on the clock, in case its offset is some odd number of minutes.
    shifts = np.where(offsets == _NOT_STATED, 0, offsets)
    begin = np.array([instant(start) for start in starts]) + shifts
    end = begin + np.maximum(lengths, 1)
    first, last = begin // _QUARTER, (end - 1) // _QUARTER
    counts = last - first + 1
    owner, first_piece = np.repeat(np.arange(len(starts)), counts), counts.cumsum() - counts
    edge = (first[owner] + np.arange(len(owner)) - first_piece[owner]) * _QUARTER
    recorded = np.minimum(end[owner], edge + _QUARTER) - np.maximum(begin[owner], edge)

    clock, offset = edge, offsets[owner]
    if zone:
        in_utc = edge - shifts[owner]
        quarters, which = np.unique(in_utc, return_inverse=True)
        times = (datetime.fromtimestamp(time / SECOND, zone) for time in quarters.tolist())
        offset = np.array([_offset(time) for time in times])[which]
        clock = in_utc + offset
    clock = clock - clock % _LENGTHS[by]
    pieces = pd.DataFrame({"site": sites[owner], "clock": clock, "offset": offset, "edge": edge})
    # The hour that autumn repeats is two periods, but its day is one.
    pieces["order"] = clock - np.where(offset == _NOT_STATED, 0, offset) if by == "hour" else clock
    groups = pieces.sort_values("edge", kind="stable").groupby(["site", "order", "clock"])
    period, heads = groups.ngroup().sort_index().to_numpy(), groups.offset.first().reset_index()

    pairs = list(zip(heads.clock.tolist(), heads.offset.tolist(), strict=True))
    labels = {pair: _label(*pair, zone if by == "day" else None) for pair in set(pairs)}
    recording, onset = events
    quarter = np.minimum((begin[recording] + onset) // _QUARTER, last[recording])
    return Periods(
        heads.site.to_numpy(),
        [labels[pair] for pair in pairs],
        np.bincount(period, recorded),
        period[first_piece[recording] + quarter - first[recording]],
    )


def _offset(time: datetime) -> int:
    offset = time.utcoffset()
    return _NOT_STATED if offset is None else offset // _TICK


def _label(clock: int, offset: int, zone: tzinfo | None) -> str:
    time = _EPOCH + clock * _TICK
    if zone:  # a day starts with the offset of its midnight, or at 01:00 if spring skips that
        return time.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).isoformat()
    stated = None if offset == _NOT_STATED else timezone(offset * _TICK)
    return time.replace(tzinfo=stated).isoformat()
