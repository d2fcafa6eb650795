"""A folder of clips: `<class>/*.wav` or `<class><number>.wav`."""

import re
from pathlib import Path

from earmark.audio.finding import find_audio
from earmark.errors import InputError, refuse
from earmark.labels.annotation import Annotation, Recording, tidy

_NUMBERED = re.compile(r"(.*?)[\s_.-]*(?:\d+|\(\d+\))")
_TIME_STAMP = re.compile(r"[\d_T-]{6,}")


def read_clips(folder: Path) -> list[Recording]:
    """Each clip in `folder` with its class, in the order of their paths."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    paths = find_audio(folder)
    if not paths:
        raise InputError(f"{folder}: holds no audio files")
    places = [path.relative_to(folder).parts for path in paths]
    # Unpacking an archive often wraps the class folders in one more.
    while len({place[0] for place in places}) == 1 and min(map(len, places)) > 2:
        places = [place[1:] for place in places]
    has_folders = max(map(len, places)) > 1
    labels = [place[0] if place[1:] else _class_in(place[0], has_folders) for place in places]
    refuse(
        f"{path}: the name gives no class. Name clips <class>/*.wav or <class><number>.wav, "
        "or put an Audacity or Raven label file beside each recording"
        for path, label in zip(paths, labels, strict=True)
        if not tidy(label)
    )
    return [
        Recording(path, Annotation.of_labels([tidy(label)], "clip"))
        for path, label in zip(paths, labels, strict=True)
    ]


def _class_in(name: str, needs_number: bool) -> str:
    stem = Path(name).stem
    if numbered := _NUMBERED.fullmatch(stem):
        return "" if _TIME_STAMP.fullmatch(numbered[1]) else numbered[1]
    return "" if needs_number else stem
