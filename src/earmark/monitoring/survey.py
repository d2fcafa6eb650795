"""Events joined to the recordings that they were sought in."""

import math
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from earmark.applying import find_sources
from earmark.errors import InputError, refuse
from earmark.labels.annotation import mention_lookalikes, tidy
from earmark.labels.sheet import LATEST, Sheet
from earmark.monitoring import clocks
from earmark.monitoring.bouts import join_bouts
from earmark.monitoring.counted import Found, read_events
from earmark.monitoring.matching import match
from earmark.monitoring.periods import SECOND, cut, instant
from earmark.monitoring.recordings import Recording, find_copies, inspect
from earmark.monitoring.starts import time_zone

PERIODS = ("recording", "hour", "day")
_MOST_PROBLEMS = 1000
_NO_EVENTS = "There are no events, and so no rows. For rows of zeros, name each class with --class."


class Survey:
    """What was recorded, and what was found in it. The arguments are those of `summarize`.

    Attributes:
        recordings: Those that count: they can be read, and are not copies.
        classes: In alphabetical order.
        problems: A line for each recording that cannot be read.
        notes: What was left out or assumed.
    """

    def __init__(
        self,
        events: Any,
        audio: Any,
        bout: float | None = None,
        timezone: str | tzinfo | None = None,
        clock: str | tzinfo | None = None,
        classes: Iterable[str] | None = None,
        label_column: str | None = None,
        label: str | None = None,
    ) -> None:
        if bout is not None and not (isinstance(bout, Real) and 0 <= bout <= LATEST):
            raise InputError(f"a bout's longest pause is a number of seconds, not {bout!r}")
        self.zone, recorder_zone = time_zone(timezone), time_zone(clock)
        tables = read_events(events, label_column, label and tidy(str(label)))
        self.classes = sorted(_names(classes).union(*(table.classes for table in tables)))
        mention_lookalikes(self.classes)
        self.notes = [] if self.classes else [_NO_EVENTS]
        given = inspect(_files(audio))
        rows = self._placed(tables, given)
        self.problems = [one.problem for one in given if one.problem]
        readable = [one for one in given if not one.problem]
        if not readable:
            refuse(self.problems)
        self.notes += clocks.settle(readable, self.zone, recorder_zone)

        # Of two copies, the one with more events is kept, as the other may not have been searched.
        counts = dict(zip(given, np.bincount(rows.recording, minlength=len(given)), strict=True))
        copies = find_copies(sorted(readable, key=lambda one: (-counts[one], len(one.path.stem))))
        self.recordings = [one for one in readable if one not in copies]
        self.notes += clocks.note("left out, as a copy of another recording", list(copies))
        overlapping = clocks.find_overlaps(self.recordings)
        self.notes += clocks.note("overlaps an earlier recording; both count in full", overlapping)
        self._events = _in_real_time(_only_of(rows, given, self.recordings), self.recordings)
        if bout is not None:
            self._events = join_bouts(self._events, self.recordings, round(bout * SECOND))

    def _placed(self, tables: list[Found], given: list[Recording]) -> pd.DataFrame:
        """The events of the `given` recordings, each once."""
        names = dict.fromkeys(name for table in tables for name in table.names)
        places, others, missing = match(names, [one.path for one in given])
        if missing and not places:
            raise InputError(
                f"no event is in the recordings given: there is no file {missing[0].written!r}. "
                "Names are relative to their table, and a table without the column filename must "
                "be named after its recording"
            )
        for left_out, why in (others, "are not among those given"), (missing, "do not exist"):
            if left_out:
                self.notes.append(
                    f"Left out the events of {len(left_out):,} recording(s) that {why}, "
                    f"such as {left_out[0].written}."
                )
        numbers = {name: at for at, name in enumerate(self.classes)}
        parts = []
        for at, (own_names, own_classes, rows, _) in enumerate(tables):
            recording = np.array([places.get(name, -1) for name in own_names], int)[rows.name]
            label = np.array([numbers[name] for name in own_classes], int)[rows.label]
            parts.append(rows.assign(table=at, recording=recording, label=label)[recording >= 0])
        if not parts:
            raise InputError("no table of events was given")
        rows = pd.concat(parts, ignore_index=True)
        _refuse_late(rows, tables, given)
        return rows.drop_duplicates(["recording", "label", "onset", "offset"])

    @property
    def undated(self) -> list[Recording]:
        """The recordings whose start is not known."""
        return [one for one in self.recordings if not one.start]

    def remarks(self, by: str) -> list[str]:
        """The `notes`, and what becomes of the `undated` recordings in a table `by` this period."""
        fate = "" if by == "recording" else ", so only --by recording counts the audio"
        return self.notes + clocks.note(f"the start is not known{fate}", self.undated, 200)

    def table(self, by: str) -> pd.DataFrame:
        """The summary `by` recording, hour or day."""
        if by == "recording":
            return self._by_recording()
        dated = [one for one in self.recordings if one.start]
        if not dated:
            advice = "the start is not known; use --by recording, or names like 20240501_053000.wav"
            refuse([*self.problems, *self.notes, *clocks.note(advice, self.recordings)])
        events = _only_of(self._events, self.recordings, dated)
        sites, names = pd.factorize(np.array([one.site for one in dated], object), sort=True)
        starts = [one.start for one in dated if one.start]
        onsets = events.recording.to_numpy(), events.onset.to_numpy()
        periods = cut(sites, starts, _lengths(dated), onsets, by, self.zone)
        site = names[periods.site]
        return self._rows(site, periods.start, periods.recorded, periods.of_event, events)

    def _by_recording(self) -> pd.DataFrame:
        order = sorted(
            self.recordings,
            key=lambda one: (one.site, instant(one.start) if one.start else math.inf),
        )
        events = _only_of(self._events, self.recordings, order)
        starts = [
            one.start and (one.start.astimezone(self.zone) if self.zone else one.start).isoformat()
            for one in order
        ]
        sites = [one.site for one in order]
        table = self._rows(sites, starts, _lengths(order), events.recording.to_numpy(), events)
        paths = [one.path.as_posix() for one in order]
        return table.assign(filename=_texts(paths, len(self.classes)))

    def _rows(
        self,
        sites: Any,
        starts: Any,
        recorded: np.ndarray,
        period: np.ndarray,
        events: pd.DataFrame,
    ) -> pd.DataFrame:
        """A row for each period and class. `period` says where each of the `events` counts."""
        width = len(self.classes)
        cell, size = period * width + events.label.to_numpy(), len(recorded) * width
        columns = {
            "site": _texts(sites, width),
            "start": _texts(starts, width),
            "event_label": _texts(self.classes * len(recorded), 1),
            "events": np.bincount(cell, minlength=size),
            "seconds": np.bincount(cell, events.offset - events.onset, size) / SECOND,
            "recorded": np.repeat(recorded / SECOND, width),
        }
        return pd.DataFrame(columns)


def _names(classes: Iterable[str] | None) -> set[str]:
    given = [classes] if isinstance(classes, str) else [] if classes is None else classes
    return {tidy(str(name)) for name in given} - {""}


def _texts(values: Any, times: int) -> pd.Series:
    column = pd.Series(np.repeat(np.array(values, object), times))
    return column.astype(str).where(column.notna())


def _files(audio: Any) -> list[Path]:
    paths = [source.audio for source in find_sources(audio)]
    files = [path for path in paths if isinstance(path, Path)]
    if not files or len(files) < len(paths):
        raise InputError("a summary needs the recordings as files or folders")
    return files


def _lengths(recordings: Sequence[Recording]) -> np.ndarray:
    return np.array([round(one.seconds * SECOND) for one in recordings], np.int64)


def _refuse_late(rows: pd.DataFrame, tables: list[Found], given: list[Recording]) -> None:
    """An event after its recording's end shows that the table is about other audio."""
    ends = np.array([math.inf if one.problem else one.file_seconds for one in given])
    late = rows[rows.onset > ends[rows.recording] + Sheet.overhang]
    faulty = late[["table", "line", "recording", "onset"]].head(_MOST_PROBLEMS)
    refuse(
        f"{tables[table].where(line)}: the event starts at {onset:g} s, after the end of "
        f"{given[at].path}, which lasts {ends[at]:.2f} s"
        for table, line, at, onset in faulty.itertuples(index=False)
    )


def _only_of(
    rows: pd.DataFrame, old: Sequence[Recording], new: Sequence[Recording]
) -> pd.DataFrame:
    """The events of the `new` recordings, with `recording` renumbered from `old` to `new`."""
    places = {one: at for at, one in enumerate(new)}
    recording = np.array([places.get(one, -1) for one in old])[rows.recording]
    return rows.assign(recording=recording)[recording >= 0]


def _in_real_time(rows: pd.DataFrame, recordings: Sequence[Recording]) -> pd.DataFrame:
    """Onsets and offsets in microseconds, with time expansion undone and silences put back."""
    scale = SECOND / np.array([one.expansion for one in recordings])[rows.recording]
    delay, onsets = np.zeros(len(rows)), rows.onset.to_numpy()
    for at, own in rows.groupby("recording").indices.items():
        if silences := recordings[cast(int, at)].silences:
            delay[own] = silences.before(onsets[own])
    times = {
        name: np.rint((rows[name] + delay) * scale).astype(np.int64) for name in ("onset", "offset")
    }
    return rows[["recording", "label"]].assign(**times)
