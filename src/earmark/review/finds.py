"""What a model has found so far, in arrays, as a hundred hours hold a million events."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.framewise.method import FrameMethod
from earmark.labels.annotation import Detection
from earmark.trained import Model

_NUMBERS = ("onset", "offset", "score", "low_freq", "high_freq")
FIND = np.dtype([("recording", "i4"), ("row", "i4"), *((name, "f8") for name in _NUMBERS)])
NOTHING = np.zeros(0, FIND)


class Searched(NamedTuple):
    """News from the search of one recording."""

    recording: int
    finds: np.ndarray
    reached: float = math.inf  # in seconds, while there is more to come
    share: float = 1.0
    problem: str | None = None
    read: bool = True  # in whole or in part


def scores_first(model: Model) -> bool:
    """Whether a threshold only filters the `model`'s events. Other methods decode with it."""
    return not isinstance(model.fitted, FrameMethod)


def above(finds: np.ndarray, model: Model, thresholds: dict[str, float]) -> np.ndarray:
    """Which of a `model`'s `finds` `detect` keeps at these `thresholds`."""
    least = np.array([thresholds[label] for label in model.classes])
    if not scores_first(model):  # they were decoded at the lowest one, whatever they score
        least[least == least.min()] = 0
    return finds["score"] >= least[finds["row"]]


def packed(events: Iterable[Detection], recording: int, classes: Sequence[str]) -> np.ndarray:
    """The `events` of a `recording` as `FIND`s, whose `row` is their place among the `classes`."""
    rows = {label: row for row, label in enumerate(classes)}
    return np.array([(recording, rows[one.label], *one[:2], *one[3:]) for one in events], FIND)


def unpacked(finds: np.ndarray, classes: Sequence[str]) -> list[Detection]:
    """The events that `packed` made `finds` of, with those `classes`."""
    return [
        Detection(onset, offset, classes[row], *rest)
        for _, row, onset, offset, *rest in finds.tolist()
    ]


def by_recording(finds: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each recording's number, and the places of its own among `finds`."""
    order = np.argsort(finds["recording"], kind="stable")
    numbers, starts = np.unique(finds["recording"][order], return_index=True)
    return zip(numbers.tolist(), np.split(order, starts[1:]), strict=False)


class Search:
    """One model's pass over all recordings.

    Args:
        model: The model.
        sizes: Of each recording, by which progress is measured.
        earlier: The search that this one replaces. Its finds stand in where this has not been yet.
    """

    def __init__(self, model: Model, sizes: np.ndarray, earlier: Search | None) -> None:
        self.model = model
        self.serial: int = earlier.serial + 1 if earlier else 1
        self.share = 0.0
        self.problems: dict[int, str] = {}
        self.unread: set[int] = set()
        self.reached, self._shares = np.zeros((2, len(sizes)))
        self._weights = (sizes + 1) / (sizes + 1).sum()
        self._parts, self._lock = [NOTHING], threading.Lock()
        self._stale = _renumbered(earlier, model.classes) if earlier else NOTHING
        # A random sample needs finds that hold still, so these follow only as the share doubles.
        self.settled: tuple[float, np.ndarray] = (0.0, NOTHING)

    @property
    def is_done(self) -> bool:
        return self.share == 1

    def add(self, news: Iterable[Searched]) -> None:
        """Take in `news` from the worker."""
        with self._lock:
            for one in news:
                self._parts.append(one.finds)
                self.reached[one.recording], self._shares[one.recording] = one.reached, one.share
                if one.problem:
                    self.problems[one.recording] = one.problem
                if not one.read:
                    self.unread.add(one.recording)
        is_done = np.isinf(self.reached).all()
        share = 1.0 if is_done else min(0.999, float(self._shares @ self._weights))
        if is_done or share >= 2 * self.settled[0]:
            self.settled = share, self.finds()
        if is_done:
            self._stale = NOTHING
        self.share = share

    def finds(self) -> np.ndarray:
        """This model's own, of any score."""
        with self._lock:
            if len(self._parts) > 1:
                self._parts = [np.concatenate(self._parts)]
            return self._parts[0]

    def newest_finds(self) -> np.ndarray:
        """This model's own, and those of earlier ones where it has not searched yet."""
        own, stale = self.finds(), self._stale
        stale = stale[stale["onset"] >= self.reached[stale["recording"]]]
        return np.concatenate([own, stale]) if len(stale) else own


def _renumbered(earlier: Search, classes: list[str]) -> np.ndarray:
    rows = np.array([classes.index(one) if one in classes else -1 for one in earlier.model.classes])
    finds = earlier.newest_finds().copy()
    finds["row"] = rows[finds["row"]]
    return finds[finds["row"] >= 0]
