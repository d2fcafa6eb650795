"""A file of results for each recording: its name, and its text in an editor's format."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from earmark.labels.annotation import Detection
from earmark.labels.audacity import audacity_text
from earmark.labels.label_files import folded
from earmark.labels.raven import raven_text


class Form(NamedTuple):
    ending: str
    text: Callable[[Iterable[Detection], str], str]  # from the events and their recording's path


FORMS = {
    "audacity": Form(".txt", lambda found, recording: audacity_text(found)),
    "raven": Form(".Table.1.selections.txt", raven_text),
}


def full(path: Path) -> Path:
    """The absolute `path`, with its links kept."""
    return Path(os.path.normpath(path.absolute()))


def homes_of(audio: Iterable[Path]) -> list[Path]:
    """For each file or folder of `audio` that the user named, the folder that stands for it."""
    return [full(path if path.is_dir() else path.parent) for path in audio]


def below_common(homes: Sequence[PurePath], files: Sequence[PurePath]) -> list[PurePath]:
    """Files' names below the folder that holds them all. Each of several drives gets a folder.

    Args:
        homes: Absolute folders.
        files: Absolute names below those.
    """
    if len({home.anchor.lower() for home in homes}) > 1:
        drives = [re.sub(r"\W+", "_", file.anchor).strip("_") for file in files]
        return [
            drive / file.relative_to(file.anchor) for drive, file in zip(drives, files, strict=True)
        ]
    top = os.path.commonpath(homes)
    return [file.relative_to(top) for file in files]


def named_after(recordings: Sequence[PurePath], ending: str) -> list[PurePath]:
    """A name with this `ending` for each of `recordings`. Two of one stem keep their suffixes."""
    stems = [folded(str(name.parent / name.stem)) for name in recordings]
    counts = Counter(stems)
    return [
        name.parent / ((name.stem if counts[stem] == 1 else name.name) + ending)
        for name, stem in zip(recordings, stems, strict=True)
    ]
