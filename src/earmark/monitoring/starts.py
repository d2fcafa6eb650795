"""When a recording started, by its name or by what its recorder wrote into it.

A start has an offset from UTC only if its source states one. The dates that the file system keeps
are never used: copying changes them.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from earmark.errors import InputError

_NAME = re.compile(
    r"""(?<!\d)(?P<year>(?:19|20|21)\d\d)[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)
    (?P<between>[-_ .$T]{0,3}|\ at\ )
    (?P<hour>\d\d)(?P<mark>[-_.:h]?)(?P<minute>\d\d)
    (?:[-_.:m]?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,6}))?)?(?!\d)
    (?:\s?(?P<half>[AP])M(?![a-z]))?
    (?P<zone>Z(?![a-z])|[_ ]?\(?(?:UTC|GMT)(?:[+-]\d\d?(?:[-:]?\d\d)?)?(?![a-z\d])
        |(?:[_ ]?\()?[+-](?:0\d|1[0-4])[-:_]?(?:00|30|45)(?!\d))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_SOUNDTRAP = re.compile(r"(\d+\.)(\d{12})", re.ASCII)  # the serial number, and yymmddhhmmss
_HEXADECIMAL = re.compile(r"(5[8-9A-F]|[67][0-9A-F])[0-9A-F]{6}", re.IGNORECASE)  # 2016 to 2038
_AUDIOMOTH_NAME = re.compile(r"([0-9A-F]{16}_)?\d{8}_\d{6}")  # the device's ID is optional
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?(?:([+-])(\d\d?)(?:[-:_]? ?([0-5]\d))?)?", re.I | re.ASCII)
# Some recorders of Wildlife Acoustics write the offset as -4:00, which is not ISO 8601.
_TIMESTAMP = rb"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-][\d:]+)?"
_GUANO = re.compile(rb"^[ \t]*Timestamp[ \t]*:[ \t]*" + _TIMESTAMP, re.MULTILINE)
_WAMD = re.compile(rb"\x05\0.\0\0\0" + _TIMESTAMP, re.DOTALL)
_AUDIOMOTH = re.compile(
    rb"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \((UTC[-+:\d ]*)\)"
)


class Named(NamedTuple):
    """What a file's name says."""

    start: datetime
    recorder: str  # all that stands before the date, such as a Song Meter's prefix
    is_audiomoth: bool = False  # a name of this form is in UTC, unless the recorder was told a zone


def start_in_name(stem: str) -> Named | None:
    """The start that a name gives, if any.

    Args:
        stem: A file's name without its suffix.
    """
    if _HEXADECIMAL.fullmatch(stem):
        return Named(datetime.fromtimestamp(int(stem, 16), UTC), "", is_audiomoth=True)
    if soundtrap := _SOUNDTRAP.fullmatch(stem):
        stem = f"{soundtrap[1]}20{soundtrap[2]}"
    at = 0
    while match := _NAME.search(stem, at):
        at = match.start() + 1  # a serial number may look like the start of a date
        # Handheld recorders number their takes, as in 20240501_0012.
        if match["second"] or match["mark"] or match["between"].upper() == "T":
            with suppress(ValueError):
                is_audiomoth = _AUDIOMOTH_NAME.match(stem) is not None
                return Named(_matched_time(match), stem[: match.start()], is_audiomoth)
    return None


def _matched_time(match: re.Match[str]) -> datetime:
    year, month, day, hour, minute = map(int, match.group("year", "month", "day", "hour", "minute"))
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"].upper() == "P")
    zone = match["zone"] or ""
    if zone.startswith("-") and match["between"] == "-":  # one more field, such as a counter
        zone = ""
    second, microsecond = int(match["second"] or 0), int((match["fraction"] or "").ljust(6, "0"))
    return datetime(year, month, day, hour, minute, second, microsecond, _offset(zone.strip("_ (")))


def start_in_metadata(
    guano: bytes = b"", comment: bytes = b"", wamd: bytes = b""
) -> datetime | None:
    """The first start that is given. A later source may add the offset that it lacks.

    Args:
        guano: GUANO metadata.
        comment: Text that may hold the comment of an AudioMoth.
        wamd: The metadata of Wildlife Acoustics.
    """
    stamps = [match.groups(b"") for match in (_GUANO.search(guano), _WAMD.search(wamd)) if match]
    if match := _AUDIOMOTH.search(comment):
        time, day, month, year, zone = match.groups()
        stamps.append((b"%s-%s-%sT%s" % (year, month, day, time), zone))
    starts = []
    for time, zone in stamps:
        with suppress(ValueError):
            start = datetime.fromisoformat(time.decode()).replace(tzinfo=_offset(zone.decode()))
            if 1900 <= start.year < 2200:
                starts.append(start)
    stated = (start for start in starts if start.tzinfo and agree(start, starts[0]))
    return next(stated, starts[0] if starts else None)


def agree(stated: datetime, other: datetime) -> bool:
    """Whether two sources give one time, but for the moment that it takes to open a file.

    Args:
        stated: A start from metadata.
        other: Another. If only `stated` has an offset, this may be on its clock or in UTC.
    """
    if stated.tzinfo and other.tzinfo:
        gaps = [stated - other]
    else:
        gap = stated.replace(tzinfo=None) - other.replace(tzinfo=None)
        gaps = [gap, gap - (stated.utcoffset() or timedelta())]
    return any(abs(gap.total_seconds()) <= 5 for gap in gaps)


def time_zone(zone: str | tzinfo | None) -> tzinfo | None:
    """The zone that a user named.

    Args:
        zone: Such as Europe/Berlin, UTC, UTC-3 or +05:30, in any letter case.
    """
    zone = getattr(zone, "zone", zone)  # pytz's zones fail with `replace`, so take the name
    if zone is None or isinstance(zone, tzinfo):
        return zone
    name = str(zone).strip().replace(" ", "_")
    with suppress(ValueError):
        if offset := _offset(name):
            return offset
    if known := [key for key in available_timezones() if key.casefold() == name.casefold()]:
        return ZoneInfo(known[0])
    raise InputError(
        f"{zone!r} is no time zone; give a name such as Europe/Berlin, or an offset such as UTC-3"
    )


def _offset(text: str) -> timezone | None:
    """Raises a `ValueError` for text that is neither empty nor an offset."""
    if not text:
        return None
    if not (match := _OFFSET.fullmatch(text)):
        raise ValueError(text)
    sign, hours, minutes = match.groups("0")
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    return timezone(-offset if sign == "-" else offset)
