"""One review, and the answers to what the page asks of it, as data that JSON can hold."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earmark import trained
from earmark.audio.reading import expansion, file_duration
from earmark.errors import InputError
from earmark.labels.annotation import Mark, tidy
from earmark.model import DEFAULT_THRESHOLD
from earmark.review import asking, exports, precision
from earmark.review.finds import Search, above, unpacked
from earmark.review.labels import Labels
from earmark.review.learner import Learner
from earmark.review.library import Library, file_rate, key
from earmark.review.rows import PRESENT
from earmark.review.table import Edit
from earmark.review.thresholds import Thresholds
from earmark.suggesting.answers import OPEN, answers

_MOST_SHOWN = 10_000  # finds of one recording
_MOST_PROBLEMS = 50
_LONGEST_LABEL = 200
_PRESENCE: dict[str, Any] = {word: presence for presence, word in PRESENT.items()}

Json = dict[str, Any]


class Session:
    """A review of `audio`, with what `--labels` and `--model` name."""

    def __init__(self, audio: Sequence[Path], labels: Path | None, model: Path | None) -> None:
        self.library = Library(audio)
        self.labels = Labels(self.library, labels)
        self.thresholds = Thresholds(self.labels.table.beside(".thresholds.json"))
        self.learner = Learner(self.labels, self.thresholds, trained.load(model) if model else None)

    def state(self) -> Json:
        """What the page polls for."""
        labels, learner, search = self.labels, self.learner, self.learner.search
        version, is_behind = labels.version, learner.is_behind
        problems = [*labels.table.problems, *labels.problems, *learner.problems]
        problems += list(search.problems.values()) if search else []
        return {
            "version": version,
            "table": str(labels.table.path),
            "otherFiles": len(labels.other_files),
            "vanished": len(labels.table.vanished),
            "problems": problems[:_MOST_PROBLEMS],
            "problemCount": len(problems),
            "classes": self._classes(search),
            "marked": self._marked(),
            "phase": "waiting" if is_behind and learner.phase == "idle" else learner.phase,
            "phaseSeconds": time.monotonic() - learner.phase_began,
            "trainingSeconds": learner.training_seconds,
            "canLearn": learner.can_learn,
            "unlearned": len(learner.lessons() ^ learner.learned),
            "search": search
            and {
                "serial": search.serial,
                "share": search.share,
                "settled": search.settled[0],
                "finished": int(np.isinf(search.reached).sum()),
                "unread": len(search.unread),
            },
        }

    def _classes(self, search: Search | None) -> list[Json]:
        """In the order of their first marks, so that each keeps its colour and its key."""
        base, marks = self.learner.base, self.labels.marks()
        counts = Counter((mark.label, mark.presence) for mark in marks)
        names = [*(base.classes if base else ()), *(m.label for m in marks if m.label)]
        thresholds = self.thresholds.of(search.model) if search else {}
        found: dict[str, int] = {}
        if search:
            finds = search.finds()
            rows = finds["row"][above(finds, search.model, thresholds)]
            totals = np.bincount(rows, minlength=len(thresholds)).tolist()
            found = dict(zip(search.model.classes, totals, strict=True))
        return [
            {
                "name": name,
                "right": counts[name, "present"],
                "wrong": counts[name, "absent"],
                "threshold": thresholds.get(name),
                "found": found.get(name),
            }
            for name in dict.fromkeys(names)
            if counts[name, "present"] or name in thresholds
        ]

    def _marked(self) -> dict[int, int]:
        known = self.labels.by_recording().items()
        numbers = self.library.numbers if known else {}
        return {numbers[name]: len(marks) for name, marks in known if name in numbers}

    def recording(self, number: int) -> Json:
        """The recording with this `number`: its marks, and the finds that they leave open."""
        path, marks = self.library.paths[number], self.labels.of(number)
        seconds, finds = file_duration(path), list[Json]()
        if search := self.learner.search:
            own, model = search.newest_finds(), search.model
            own = own[(own["recording"] == number) & above(own, model, self.thresholds.of(model))]
            own = own[answers(own, marks, model.classes) == OPEN]
            own = own[np.sort(np.argsort(-own["score"])[:_MOST_SHOWN])]
            events = [(number, event) for event in unpacked(own, model.classes)]
            finds = list(map(_question, asking.questions(events, self.labels)))
        return {
            "seconds": seconds,
            "rate": file_rate(path),
            "expansion": expansion(path),
            "marks": [
                _row(mark, seconds) | {"locked": not self.labels.is_editable(number, mark)}
                for mark in marks
            ],
            "finds": finds,
        }

    def edit(self, edits: list[Json]) -> list[Json]:
        """Save `edits`, each of a `recording` from an `old` row to a `new` one. Return the undo."""
        made = []
        for edit in edits:
            path = self.library.paths[self.library.checked(edit["recording"])]
            old, new = (edit.get(side) and _mark(edit[side]) for side in ("old", "new"))
            if new and new.offset > file_duration(path) + 1:
                raise InputError(f"the mark goes past the end of {path.name}")
            made.append(Edit(path, old or None, new or None))
        return [
            {
                "recording": self.library.numbers[key(path)],
                "old": old and _row(old),
                "new": new and _row(new),
            }
            for path, old, new in self.labels.table.change(made)
        ]

    def suggestions(self, count: int) -> list[Json]:
        """Up to `count` finds to judge."""
        search = self.learner.search
        return self._cards(asking.suggestions(search, self.labels, count), search) if search else []

    def precision(self, label: str, count: int) -> Json:
        """The curve of the class `label`, and the next `count` finds of its random sample."""
        search = self._search()
        if label not in search.model.classes:
            raise InputError(f"the model has not learned {label!r} yet")
        finds, sample, share = asking.measure_class(search, self.labels, label)
        drawn = finds[sample.next_draws(count)]
        events = zip(
            drawn["recording"].tolist(), unpacked(drawn, search.model.classes), strict=True
        )
        return {
            "share": share,
            "dormant": sample.dormant,
            "curve": [sample.at(threshold)._asdict() for threshold in precision.THRESHOLDS],
            "draws": self._cards(asking.questions(events, self.labels), search),
        }

    def choose_threshold(self, label: str, threshold: float) -> float:
        """Save the `threshold` of the class `label`, and return the one that it had."""
        search = self.learner.search
        before = self.thresholds.of(search.model) if search else {}
        self.thresholds.choose(label, threshold)
        return before.get(label, DEFAULT_THRESHOLD)

    def export(self, form: str) -> exports.Download:
        """The `model`, or the events in a `form` of `exports.events`."""
        search = self._search()
        if form != "model":
            return exports.events(form, search, self.thresholds.of(search.model), self.library)
        data = [self.labels.table.path] if self.learner.learned else []
        return exports.model_file(search.model, self.thresholds.chosen(search.model), data)

    def _search(self) -> Search:
        if not (search := self.learner.search):
            raise InputError("there is no model yet; mark a sound first")
        return search

    def _cards(self, questions: list[asking.Question], search: Search) -> list[Json]:
        """A class that has no boxes is shown up to the `highest` frequency that the model hears."""

        def about(path: Path) -> Json:
            highest = search.model.features.high / expansion(path)
            return {"seconds": file_duration(path), "rate": file_rate(path), "highest": highest}

        return [_question(one) | about(self.library.paths[one.recording]) for one in questions]


def _question(question: asking.Question) -> Json:
    recording, event, band = question
    return {
        "recording": recording,
        "label": event.label,
        "onset": event.onset,
        "offset": event.offset,
        "score": event.score,
        "low": band and round(band[0], 1),
        "high": band and round(band[1], 1),
    }


def _row(mark: Mark, seconds: float = math.inf) -> Json:
    is_whole = math.isinf(mark.offset)
    return {
        "label": mark.label,
        "onset": mark.onset,
        "offset": seconds if is_whole else mark.offset,
        "present": PRESENT[mark.presence],
        "low": mark.low_freq,
        "high": mark.high_freq,
        "sampled": mark.sampled,
        "whole": is_whole,
    }


def _mark(row: Json) -> Mark:
    """A row from the page, checked. Its numbers are kept exactly, as they may be the user's own."""
    label, presence = tidy(row.get("label") or "") or None, _PRESENCE[row.get("present", "yes")]
    if label and (len(label) > _LONGEST_LABEL or not label.replace("\u200d", "").isprintable()):
        raise InputError(f"a class's name is up to {_LONGEST_LABEL} printable characters")
    if not label and presence == "present":
        raise InputError("a mark needs the name of its class")
    onset, offset = float(row["onset"]), float(row["offset"])
    low, high = (None if row.get(edge) is None else float(row[edge]) for edge in ("low", "high"))
    if not (0 <= onset <= offset < math.inf and 0 <= (low or 0) < (high or math.inf)):
        raise InputError("a mark must end after it begins, in time and in frequency")
    return Mark(
        label,
        onset,
        offset,
        presence,
        low_freq=low,
        high_freq=high,
        sampled=bool(row.get("sampled")),
    )
