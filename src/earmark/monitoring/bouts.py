"""Joining events that follow each other closely into bouts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from earmark.monitoring.periods import instant
from earmark.monitoring.recordings import Recording


def join_bouts(events: pd.DataFrame, recordings: Sequence[Recording], pause: int) -> pd.DataFrame:
    """One row for each bout of a site and class. A bout may run on into later recordings.

    Args:
        events: With `recording`, `label`, and `onset` and `offset` in microseconds.
        recordings: Those that `recording` numbers.
        pause: Events that are fewer microseconds apart than this are joined.
    """
    # The recordings of a site share a timeline. One with no known start has its own.
    numbers: dict[object, int] = {}
    keys = [one.site if one.start else one for one in recordings]
    timelines = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    starts = np.array([instant(one.start) if one.start else 0 for one in recordings])
    zero, group = starts[events.recording], ["timeline", "label"]
    timed = events.assign(
        timeline=timelines[events.recording], begin=zero + events.onset, end=zero + events.offset
    ).sort_values([*group, "begin"], ignore_index=True)
    latest_end = timed.groupby(group).end.cummax().to_numpy()
    is_first = ~timed.duplicated(group).to_numpy()
    is_first[1:] |= timed.begin.to_numpy()[1:] - latest_end[:-1] >= pause
    firsts, is_last = timed[is_first], np.roll(is_first, -1)
    lengths = latest_end[is_last] - firsts.begin
    return firsts.assign(offset=firsts.onset + lengths)[events.columns]
