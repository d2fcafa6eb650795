"""Counts of events by site and period, with the time that was recorded."""

import logging
from collections.abc import Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Any

import pandas as pd

from earmark.errors import InputError, refuse
from earmark.labels.tables import names_in, table_text
from earmark.monitoring.survey import PERIODS, Survey


def summarize(
    events: Any,
    audio: Any,
    by: str = "hour",
    bout: float | None = None,
    timezone: str | tzinfo | None = None,
    *,
    clock: str | tzinfo | None = None,
    classes: Iterable[str] | None = None,
    label_column: str | None = None,
    label: str | None = None,
) -> pd.DataFrame:
    """Count the events of each site, period and class, beside the time that was recorded.

    Every period in which something was recorded has a row for every class, so a count of 0 means
    silence, and a missing row means that the recorder was off. An event counts where it starts.
    A recording's start comes from its metadata or its name, never from the file's date.

    Args:
        events: What `Model.detect` returned, or the path of a table of events or of a folder of
            label files. Rows whose `present` is no or unsure do not count.
        audio: All the recordings that were searched, also those in which nothing was found: a
            file or a folder, or a list of those.
        by: "hour", "day" or "recording". Only the last counts recordings with no known start.
        bout: Join the events of a class that are less than so many seconds apart, also across
            files. A bout counts as one event, from its first onset to its last offset.
        timezone: The zone of the hours and days, such as "Europe/Berlin" or "UTC-3". By default,
            times are those of the recorder's clock.
        clock: The zone that the recorders were set to, for files that state no offset. With a
            `timezone`, the default is UTC for the names of an AudioMoth, and else that zone.
        classes: Classes that get rows even if they have no event, such as `model.classes`.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.

    Returns:
        A DataFrame with the columns `site` (the recording's folder), `start` (ISO 8601 text),
        `event_label`, `events`, `seconds` (their total length) and `recorded` (the seconds of
        audio). By recording, it also has `filename`, and an unknown `start` is missing.

    Raises:
        InputError: For bad input. If only some recordings cannot be read, its `results` holds the
            summary of the others.

    Example:
        >>> events = model.detect("recordings")
        >>> hours = earmark.summarize(events, "recordings", classes=model.classes)
        >>> totals = hours.groupby(["site", "event_label"])[["events", "recorded"]].sum()
        >>> 3600 * totals.events / totals.recorded  # events per recorded hour
        >>> pandas.to_datetime(hours.start.str[:19]).dt.hour  # the hour on the local clock
    """
    if by not in PERIODS:
        raise InputError(f"a summary is by {', '.join(PERIODS[:-1])} or {PERIODS[-1]}, not {by!r}")
    survey = Survey(events, audio, bout, timezone, clock, classes, label_column, label)
    table = survey.table(by)
    for remark in survey.remarks(by):
        logging.getLogger("earmark").warning("%s", remark)
    try:
        refuse(survey.problems)
    except InputError as error:
        error.results = table
        raise
    return table


def summary_text(table: pd.DataFrame, path: Path | None) -> str:
    """A summary as tab-separated text.

    Args:
        table: From `summarize`.
        path: Where the text will lie, or None for standard output. File names are relative to it.
    """
    columns = {name: table[name].fillna("").tolist() for name in map(str, table.columns)}
    if "filename" in columns:
        names = names_in(path, columns["filename"])
        columns["filename"] = [names[name] for name in columns["filename"]]
    return table_text(list(columns), zip(*columns.values(), strict=True))
