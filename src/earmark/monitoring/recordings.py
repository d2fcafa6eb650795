"""What a summary needs to know of each recording: its site, its length and its stated starts."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import soundfile

from earmark.audio.headers import read_header
from earmark.audio.parts import is_joined_flac
from earmark.audio.reading import RATES, duration, expansion
from earmark.errors import InputError
from earmark.monitoring.starts import Named, start_in_metadata, start_in_name
from earmark.monitoring.triggered import Silences, find_silences
from earmark.progress import progress

_COMPARED_BYTES = 4096


@dataclass(slots=True, eq=False)
class Recording:
    path: Path
    site: str
    named: Named | None  # what its name says
    stated: datetime | None = None  # what its metadata says
    seconds: float = 0.0  # of real time, with the `silences`
    expansion: float = 1.0
    silences: Silences | None = None
    problem: str | None = None  # why it cannot be read
    start: datetime | None = None  # what `clocks.settle` makes of the sources

    @property
    def recorder(self) -> str | None:
        return self.named.recorder if self.named else None

    @property
    def file_seconds(self) -> float:
        """The length that an editor shows, and that the events' times count in."""
        return (self.seconds - (self.silences.totals[-1] if self.silences else 0)) * self.expansion


def inspect(paths: Sequence[Path]) -> list[Recording]:
    """Look at each file, and at no more of it than is needed.

    Args:
        paths: The files. One that cannot be read gets a `problem`.
    """
    sites: dict[str, str] = {}

    @cache
    def site_of(folder: str) -> str:
        """The folder as the user first spelt it. The working folder gets its own name, not `.`."""
        real, here = os.path.realpath(folder), Path.cwd().name
        is_free = not folder and here and not Path(here).exists()
        return sites.setdefault(real, here if is_free else Path(folder).as_posix())

    recordings = []
    with progress("Reading", len(paths)) as advance:
        for path in paths:
            site = site_of(os.path.dirname(path))  # noqa: PTH120
            recordings.append(recording := Recording(path, site, start_in_name(path.stem)))
            with suppress(OSError, soundfile.LibsndfileError):  # `_measure` explains these
                _read_header(recording)
            if not recording.seconds:
                _measure(recording)
            advance(1)
    return recordings


def _read_header(recording: Recording) -> None:
    """Set the stated start and the length, without decoding the file as `_measure` may."""
    if not recording.path.is_file():
        return
    with recording.path.open("rb") as file:
        if header := read_header(file):
            recording.stated = start_in_metadata(header.guano, header.info, header.wamd)
            kind, width, _, channels, rate = header.encoding
            if kind and RATES[0] <= rate * header.expansion <= RATES[-1]:
                recording.expansion = header.expansion
                recording.seconds = header.size // (width * channels) / (rate * header.expansion)
                if silences := find_silences(recording.path, header):
                    recording.silences = silences
                    recording.seconds += silences.totals[-1]
            return
    if recording.path.suffix.lower() == ".flac":
        with recording.path.open("rb") as file, soundfile.SoundFile(file) as flac:
            with suppress(UnicodeError):
                recording.stated = start_in_metadata(comment=flac.comment.encode())
            flac.seek(flac.frames - 1)  # this fails if the file was cut short
            if len(flac.read(1)) and not is_joined_flac(file):
                recording.seconds = flac.frames / flac.samplerate


def _measure(recording: Recording) -> None:
    """Set the length that `detect` would find, or the problem."""
    try:
        recording.seconds, recording.expansion = duration(recording.path), expansion(recording.path)
    except InputError as error:
        recording.problem = str(error)


def find_copies(recordings: Sequence[Recording]) -> dict[Recording, Recording]:
    """For each copy, the earlier recording that it repeats.

    A copy has the same site, start and length, and either the same name but for the suffix, or
    the same samples. Two recorders on one schedule differ in both.

    Args:
        recordings: With their starts settled.
    """
    alike: dict[object, list[Recording]] = {}
    for one in recordings:
        alike.setdefault((one.site, one.start or one.path.stem, round(one.seconds)), []).append(one)
    copies = {}
    for group in (group for group in alike.values() if len(group) > 1):
        seen: dict[object, Recording] = {}
        for one in group:
            keys = [one.path.stem, _excerpt(one)]
            first = next((seen[key] for key in keys if key in seen), one)
            seen |= dict.fromkeys(keys, first)
            if first is not one:
                copies[one] = first
    return copies


def _excerpt(recording: Recording) -> object:
    """A key that only copies share: some bytes from the middle of the sound.

    Digital silence is alike everywhere, so the recorder's name joins bytes that may be silence.
    """
    try:
        with recording.path.open("rb") as file:
            header = read_header(file)
            start, size = (header.start, header.size) if header else (0, file.seek(0, os.SEEK_END))
            file.seek(start + size // 2)
            excerpt = file.read(min(_COMPARED_BYTES, size // 2))
    except OSError:
        return recording
    if header and len(set(excerpt)) > 2:
        return excerpt
    return (excerpt, recording.recorder) if recording.named else recording
