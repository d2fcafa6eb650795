"""The background loop: train when the labels have changed, and search with the newest model.

Changes that come in meanwhile are learned together. Verdicts on the random sample are never
learned, so that they can measure the model.
"""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from earmark.files import stamp
from earmark.labels.annotation import Annotation, Mark, Recording
from earmark.registry import method_class
from earmark.review import worker
from earmark.review.finds import Search, scores_first
from earmark.review.labels import Labels
from earmark.review.table import Row
from earmark.review.thresholds import Thresholds
from earmark.sidecar import Submit, sidecar
from earmark.threads import thread_count
from earmark.trained import Model

_TICK = 0.1  # seconds, as are the next three
_PAUSE = 1.5  # in the user's work, after which it is learned
_LONGEST_WAIT = 20  # for such a pause
_LEAST_SEARCH = 10  # that a model gets before the next one, unless it finishes sooner
_MOST_FIRST, _SMALL_BYTES = 20, 20e6  # labelled recordings that are searched before the others

Call = Callable[..., Any]


class Learner:
    """Learns from `labels`, on top of the model `base` if there is one."""

    def __init__(self, labels: Labels, thresholds: Thresholds, base: Model | None) -> None:
        self.labels, self.thresholds, self.base = labels, thresholds, base
        self.can_learn = base is None or method_class(base.method).can_update
        self.search: Search | None = None
        self.problems: list[str] = []
        self.phase: Literal["idle", "learning", "searching"] = "idle"
        self.phase_began = time.monotonic()
        self.training_seconds = 0.0  # that the last model took
        self.learned: frozenset[Row] = frozenset()  # by the model of `search`
        self._tried: frozenset[Row] = frozenset()
        self._lessons: tuple[int, frozenset[Row]] = (-1, frozenset())
        self._changed = self._waiting_since = time.monotonic()
        self._last_searched = -1
        self._lowest = 0.0
        self._sizes = np.zeros(0)  # of the recordings, in bytes

    def lessons(self) -> frozenset[Row]:
        """The marks that a model should learn now."""
        if (version := self.labels.version) != self._lessons[0] and self.can_learn:
            known = self.labels.by_recording().items()
            rows = frozenset((name, m) for name, marks in known for m in marks if not m.sampled)
            if rows != self._lessons[1]:
                self._changed = time.monotonic()
                if self._lessons[1] == self._tried:
                    self._waiting_since = self._changed
            self._lessons = version, rows
        return self._lessons[1]

    @property
    def is_behind(self) -> bool:
        """Whether there are marks that it has yet to try to learn."""
        return self.lessons() != self._tried

    def run(self) -> None:
        """Work until the process ends."""
        self.labels.read_label_files()
        self._sizes = np.array([stamp(path)[0] for path in self.labels.library.paths])
        while True:
            try:
                with sidecar(worker.__name__) as submit:
                    self._work(partial(_call, submit))
            except Exception as error:  # whatever happens here, marking and saving go on
                if not isinstance(error, ChildProcessError):
                    logging.getLogger("earmark").exception("Learning has failed.")
                self._enter("idle")
                self.problems = [
                    "Learning has stopped, for lack of memory unless the terminal says otherwise. "
                    "It starts again with your next mark or verdict."
                ]
                self._tried = self.lessons()
                while not self.is_behind:
                    time.sleep(_TICK)

    def _work(self, call: Call) -> None:
        if model := self.search.model if self.search else self.base:
            self._begin(call, model)
        while True:
            search = self.search
            if self._should_train():
                self._train(call)
            elif search and self._lowest != self._lowest_score(search.model):
                self._begin(call, search.model)
            elif search and not search.is_done:
                search.add(news := call(worker.advance))
                self._last_searched = news[-1].recording if news else self._last_searched
            else:
                self._enter("idle")
                time.sleep(_TICK)

    def _should_train(self) -> bool:
        if not self.is_behind:
            return False
        now, search = time.monotonic(), self.search
        if not search:
            return True
        has_searched = search.is_done or now - self.phase_began > _LEAST_SEARCH
        has_paused = now - self._changed > _PAUSE or now - self._waiting_since > _LONGEST_WAIT
        return has_searched and has_paused

    def _train(self, call: Call) -> None:
        lessons, model = self.lessons(), self.base
        if any(mark.presence == "present" for _, mark in lessons) or (model and lessons):
            self._enter("learning")
            self._waiting_since = time.monotonic()
            paths = self.labels.library.paths
            model, self.problems = call(worker.train, _recordings(lessons), paths, self.base)
            self.training_seconds = time.monotonic() - self.phase_began
            self._enter("searching")  # the last model goes on, if there is no new one
        elif not model:
            self.search, self.problems = None, []
        if model:
            self._begin(call, model)
            self.learned = lessons
        self._tried = lessons

    def _begin(self, call: Call, model: Model) -> None:
        self._enter("searching")
        self._lowest, paths = self._lowest_score(model), self.labels.library.paths
        call(worker.begin, model.fitted, [(at, paths[at]) for at in self._order()], self._lowest)
        self.search = Search(model, self._sizes, self.search)

    def _lowest_score(self, model: Model) -> float:
        return 0 if scores_first(model) else min(self.thresholds.of(model).values())

    def _order(self) -> list[int]:
        """At random, and on from where the last search stopped, so that every part gets a turn."""
        order = np.random.default_rng(0).permutation(len(self._sizes)).tolist()
        start = order.index(self._last_searched) + 1 if self._last_searched >= 0 else 0
        numbers = self.labels.library.numbers
        labelled = [numbers[name] for name in self.labels.by_recording() if name in numbers]
        first = [number for number in labelled if self._sizes[number] < _SMALL_BYTES]
        return list(dict.fromkeys(first[:_MOST_FIRST] + order[start:] + order[:start]))

    def _enter(self, phase: Literal["idle", "learning", "searching"]) -> None:
        if phase != self.phase:
            self.phase, self.phase_began = phase, time.monotonic()


def _call(submit: Submit, work: Call, *arguments: object) -> Any:
    return submit(worker.in_background, thread_count(), work, *arguments)()


def _recordings(rows: frozenset[Row]) -> list[Recording]:
    marks: dict[str, list[Mark]] = {}
    for name, mark in rows:
        marks.setdefault(name, []).append(mark)
    return [Recording(Path(name), Annotation(own)) for name, own in marks.items()]
