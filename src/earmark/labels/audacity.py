"""Audacity label tracks: onset, offset and label, with no header. DCASE's own files look alike."""

import re
from collections.abc import Iterable
from itertools import pairwise

from earmark.labels.annotation import Detection, Event
from earmark.labels.cells import escape, seconds, split
from earmark.labels.sheet import MOST_TITLE_LINES, SEPARATORS, NotLabelsError, Sheet

_FREQUENCIES = "\\"  # starts the row with the band of the label above it


def read_audacity(sheet: Sheet) -> None:
    """Add the labels of a track to its `sheet`."""
    lines = [(number, line) for number, line in enumerate(sheet.lines, 1) if line.strip(" \n\t;,")]
    if not lines:
        return
    separator = sheet.separator = _separator(sheet, [line for _, line in lines[:MOST_TITLE_LINES]])
    in_title = True
    for (number, line), (_, below) in pairwise([*lines, (0, "")]):
        onset, offset, label, *rest = [*_cells(line, separator), "", "", ""]
        in_title = in_title and seconds(onset) is None and seconds(offset) is None
        is_remark = onset.startswith(("#", "```")) and seconds(offset) is None
        if in_title or is_remark or onset == _FREQUENCIES:
            continue
        # A score may follow, unless commas would make it look like a part of a number.
        if any(cell and (separator == "," or seconds(cell) is None) for cell in rest):
            sheet.complain(number, "has more than an onset, an offset and a label")
        else:
            first, low, high, *_ = [*_cells(below, separator), "", "", ""]
            band = {"lowfreq": low, "highfreq": high} if first == _FREQUENCIES else {}
            sheet.add_event(number, None, *_as_imported(onset, offset, label), band)


def audacity_text(events: Iterable[Event | Detection]) -> str:
    """The track of `events`."""
    return "".join(
        f"{onset:.6f}\t{offset:.6f}\t{escape(label)}\n" for onset, offset, label, *_ in events
    )


def _as_imported(onset: str, offset: str, label: str) -> tuple[str, str, str]:
    """Audacity also takes a point label with one time, and a label that starts before the audio."""
    # "1.4 knock" is an offset and a label that lack their tab, and "1.4x" is a slip.
    if not label and seconds(offset) is None and not re.match(r"\d*[.,:]\d", offset):
        offset, label = onset, offset
    return "0" if (seconds(onset) or 0) < 0 else onset, offset, label


def _separator(sheet: Sheet, lines: list[str]) -> str:
    for separator in SEPARATORS + " ":
        for line in lines:
            times = [seconds(cell) is not None for cell in _cells(line, separator)[:2]]
            if len(times) == 2 and (any(times) if separator == "\t" else all(times)):
                return separator
    raise NotLabelsError(
        f"{sheet.path}, line 1: is no Audacity track or Raven table, and has no header. Expected "
        "the columns filename and event_labels, or filename, onset, offset and event_label"
    )


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.strip().split(maxsplit=2)
    if separator == "\t" and not line.startswith('"'):
        return [cell.strip() for cell in line.split("\t")]  # Audacity knows no quoting
    return split(line, separator)
