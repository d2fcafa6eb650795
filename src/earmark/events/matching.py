"""Which found events are which true ones, within one class and one recording.

A matching pairs events one to one, and is as large as the rule allows. Times are in seconds.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Span = tuple[float, float]
Pair = tuple[int, int]  # the places of a true and a found event

COLLAR = 0.1
ROUND_OFF = 1e-7  # 1.1 − 1.0 is a little more than 0.1


class Rule(NamedTuple):
    """When a found event may count as a true one.

    Args:
        collar: How far apart the onsets may be.
        overlap: If above 0, the least intersection over union, which replaces the `collar`.
            A true event with no length overlaps nothing, so it keeps the `collar`.
    """

    collar: float = COLLAR
    overlap: float = 0.0

    def pairs(self, true: Sequence[Span], found: Sequence[Span]) -> Iterator[Pair]:
        """Every pair of a `true` and a `found` event that fit. `found` must be sorted."""
        for row, (onset, offset) in enumerate(true):
            by_overlap = self.overlap and offset > onset
            earliest, latest = onset - self.collar, onset + self.collar
            if by_overlap:
                earliest, latest = offset - (offset - onset) / self.overlap, offset
            first = bisect_left(found, (earliest - ROUND_OFF,))
            for column in range(first, bisect_left(found, (latest + ROUND_OFF,))):
                if not by_overlap or self._overlaps(true[row], found[column]):
                    yield row, column

    def _overlaps(self, one: Span, other: Span) -> bool:
        intersection = min(one[1], other[1]) - max(one[0], other[0])
        union = max(one[1], other[1]) - min(one[0], other[0])
        return intersection > 0 and intersection + ROUND_OFF >= self.overlap * union


# The overlap is that of DCASE's task on few-shot bioacoustic event detection.
RULES = {"onset": Rule(), "overlap": Rule(overlap=0.3)}


def matched(pairs: Sequence[Pair], order: Sequence[int]) -> list[int]:
    """The found events of a largest matching, preferring those that come early in `order`.

    Each event is added by an augmenting path, which keeps all earlier ones matched. So the result
    also holds a largest matching for every beginning of `order`, that is, for every threshold.

    Args:
        pairs: From `Rule.pairs`.
        order: The places of the found events, the surest first.
    """
    fitting: dict[int, list[int]] = defaultdict(list)
    for row, column in pairs:
        fitting[column].append(row)
    column_of: dict[int, int] = {}
    row_of: dict[int, int] = {}
    exhausted: set[int] = set()  # true events from which no path can ever lead to a free one
    for start in filter(fitting.__contains__, order):
        reached_from: dict[int, int] = {}
        queue, free = deque([start]), None
        while queue and free is None:
            column = queue.popleft()
            for row in fitting[column]:
                if row not in reached_from and row not in exhausted:
                    reached_from[row] = column
                    if row not in column_of:
                        free = row
                        break
                    queue.append(column_of[row])
        if free is None:
            exhausted.update(reached_from)
        while free is not None:
            column = column_of[free] = reached_from[free]
            row_of[column], free = free, row_of.get(column)
    return list(row_of)
