"""One start for each recording, from sources that may disagree, lack an offset or be reset."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, timedelta, timezone, tzinfo
from itertools import pairwise

from earmark.monitoring.recordings import Recording
from earmark.monitoring.starts import agree

_RESET_YEARS = (1980, 2000)  # besides 1970, clocks that lost power start on 1 January of these
_MOST_NAMED = 10
_OVERLAP = timedelta(seconds=2)  # names are rounded to a second, so neighbours seem to overlap


def settle(recordings: Sequence[Recording], zone: tzinfo | None, clock: tzinfo | None) -> list[str]:
    """Set each recording's `start`, and give notes on what had to be decided.

    Args:
        recordings: They are changed. With a `zone` or a `clock`, every known start gets an offset.
        zone: The time zone of the summary.
        clock: What the recorders that state no offset were set to.
    """
    reset, disputed = [], []
    for site in _grouped(recordings, lambda one: one.site):
        _forget_serial_numbers(site)
        reset += _forget_reset_clocks(site)
        disputed += _choose_sources(site)
    notes = [
        *note("the recorder's clock was reset, so the start is not known", reset),
        *note("the name and the metadata give different starts; the metadata counts", disputed),
    ]
    known = [one for one in recordings if one.start]
    if clock:
        _read_on(clock, known)
    # Without a zone, an offset changes no hour, so all recorders of a site may share it.
    for group in _grouped(known, lambda one: (one.site, one.recorder if zone else None)):
        _share_offsets(group)
    return notes + (_assume_offsets(known, zone) if zone else [])


def _assume_offsets(recordings: list[Recording], zone: tzinfo) -> list[str]:
    """An AudioMoth is in UTC unless it says otherwise. Other recorders are set to local time."""
    naive = [one for one in recordings if one.start and not one.start.tzinfo]
    notes = []
    for group in _grouped(naive, lambda one: bool(one.named and one.named.is_audiomoth)):
        assumed = UTC if group[0].named and group[0].named.is_audiomoth else zone
        _read_on(assumed, group)
        what = f"no offset is stated, so the clock is read in {assumed}; --clock names another zone"
        notes += note(what, group, 1)
    return notes


def note(what: str, recordings: Sequence[Recording], most: int = _MOST_NAMED) -> list[str]:
    """A message that names some recordings, or none if there are none.

    Args:
        what: What is the matter with them.
        recordings: Those to name.
        most: How many to name at most.
    """
    names = ", ".join(str(one.path) for one in recordings[:most])
    more = f" and {len(recordings) - most:,} more" if len(recordings) > most else ""
    return [f"{names}{more}: {what}."] if recordings else []


def find_overlaps(recordings: Sequence[Recording]) -> list[Recording]:
    """Those that start before the previous one of their recorder has ended.

    Args:
        recordings: With their starts settled.
    """
    found = []
    for group in _grouped(recordings, lambda one: (one.site, one.recorder)):
        spans = [(one.start, one) for one in group if one.start]
        for (start, one), (then, later) in pairwise(sorted(spans, key=lambda span: span[0])):
            if then + _OVERLAP < start + timedelta(seconds=one.seconds):
                found.append(later)
    return found


def _grouped(
    recordings: Iterable[Recording], key: Callable[[Recording], object]
) -> Iterator[list[Recording]]:
    groups: dict[object, list[Recording]] = {}
    for one in recordings:
        groups.setdefault(key(one), []).append(one)
    return iter(groups.values())


def _forget_serial_numbers(site: list[Recording]) -> None:
    """Eight digits are an AudioMoth's hexadecimal time only among such names with letters."""
    hexadecimal = [one for one in site if one.named and len(one.path.stem) == 8]
    if all(one.path.stem.isdecimal() for one in hexadecimal):
        for one in hexadecimal:
            one.named = None


def _forget_reset_clocks(site: list[Recording]) -> list[Recording]:
    """Drop the sources that count from a reset, and give the recordings that have no other."""
    starts = [one.stated for one in site if one.stated]
    starts += [one.named.start for one in site if one.named]
    days = {(start.year, start.month, start.day) for start in starts}
    years = {year for year, *_ in days}
    # Recordings that run on from the year before are real.
    reset = {year for year in _RESET_YEARS if (year, 1, 1) in days and year - 1 not in years}
    reset |= {1969, 1970}
    lost = []
    for one in site if reset & years else ():
        had_start = one.stated or one.named
        one.stated = None if one.stated and one.stated.year in reset else one.stated
        one.named = None if one.named and one.named.start.year in reset else one.named
        if had_start and not (one.stated or one.named):
            lost.append(one)
    return lost


def _choose_sources(site: list[Recording]) -> list[Recording]:
    """Metadata outlasts renaming, so it wins. Gives the recordings whose names say otherwise."""
    disputed = []
    for group in _grouped(site, lambda one: one.stated):
        stated = group[0].stated
        # A program that cuts a file up may copy its metadata to every piece.
        are_pieces = len({one.named.start for one in group if one.named}) > 1
        for one in group:
            named = one.named.start if one.named else None
            if not (stated and named):
                one.start = stated or named
            elif agree(stated, named):
                one.start = named if named.tzinfo and not stated.tzinfo else stated
            elif are_pieces:
                one.start = named
            else:
                one.start = stated
                disputed.append(one)
    return disputed


def _share_offsets(group: list[Recording]) -> None:
    """A start that has no offset takes that of the last one before it, or else of the first."""
    starts = [one.start for one in group if one.start and one.start.tzinfo]
    if not 0 < len(starts) < len(group):
        return
    starts.sort(key=lambda start: start.replace(tzinfo=None))
    times = [start.replace(tzinfo=None) for start in starts]
    for one in group:
        if one.start and not one.start.tzinfo:
            before = starts[max(0, bisect(times, one.start) - 1)]
            one.start = one.start.replace(tzinfo=before.tzinfo)


def _read_on(zone: tzinfo, recordings: list[Recording]) -> None:
    """Give the starts that have no offset that of `zone` at their time."""
    for group in _grouped(recordings, lambda one: (one.site, one.recorder)):
        starts = {
            one: one.start.replace(tzinfo=zone)
            for one in group
            if one.start and not one.start.tzinfo
        }
        # A start in the hour that spring skips shows a clock that kept its first offset.
        kept = any(start.astimezone(UTC).astimezone(zone) != start for start in starts.values())
        first = min(starts.values()) if kept else None
        for one, start in starts.items():
            one.start = start.replace(tzinfo=timezone((first or start).utcoffset() or timedelta()))
