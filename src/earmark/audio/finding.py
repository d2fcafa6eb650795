"""Finding the files in users' folders, among the clutter of macOS and Windows."""

import os
from pathlib import Path

from earmark.errors import InputError

_PLAIN = {".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"}
_PLAIN |= {".mp2", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd", ".sph", ".nist", ".voc"}
_PLAIN |= {".ircam", ".sf", ".paf", ".pvf", ".svx", ".8svx", ".avr", ".wve"}
# People convert these for other programs, and keep the original beside the copy. WAC and W4V
# cannot be read, and are found so that they are not dropped unnoticed.
_ORIGINALS = {".m4a", ".m4b", ".aac", ".ac3", ".wma", ".amr", ".ape", ".wv", ".mka", ".weba"}
_ORIGINALS |= {".mp4", ".m4v", ".mov", ".3gp", ".3gpp", ".3g2", ".3ga", ".mkv", ".webm", ".avi"}
_ORIGINALS |= {".wmv", ".mpg", ".mpeg", ".mts", ".m2ts", ".ogv", ".wac", ".w4v"}
_SUFFIXES = _PLAIN | _ORIGINALS
_CLUTTER = (
    ".",
    "__macosx",
    "$recycle.bin",
    "system volume information",
    "@eadir",
    "~$",
    "lost+found",
)


def is_audio(path: Path) -> bool:
    """Whether the name is that of a recording or a video.

    Args:
        path: It need not exist.
    """
    return path.suffix.lower() in _SUFFIXES


def find_files(folder: Path, unreadable: list[Path] | None = None) -> list[Path]:
    """The files at any depth, in order. Links are followed, but never in a circle.

    Args:
        folder: Where to look.
        unreadable: A list to add the folders to that cannot be read. Without it, they are refused.
    """

    def fail(error: OSError) -> None:
        if unreadable is None:
            raise InputError(f"{error.filename}: {error.strerror}")
        unreadable.append(Path(error.filename))

    found = []
    for name, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(name)
        folders[:] = [name for name in folders if _wanted(name) and not _leads_back(here / name)]
        found += [here / name for name in files if _wanted(name)]
    return sorted(found)


def find_audio(folder: Path, keep_unreadable: bool = False) -> list[Path]:
    """The recordings at any depth, in order, but for originals that lie beside a converted copy.

    Args:
        folder: Where to look.
        keep_unreadable: List a folder that cannot be read like a recording, and do not refuse it.
            It is then named with the recordings that cannot be read.
    """
    unreadable: list[Path] = []
    paths = list(filter(is_audio, find_files(folder, unreadable if keep_unreadable else None)))
    if originals := {path for path in paths if path.suffix.lower() in _ORIGINALS}:
        copies = {path.with_suffix("") for path in paths if path not in originals}
        paths = [one for one in paths if not (one in originals and one.with_suffix("") in copies)]
    return sorted(paths + unreadable)


def _wanted(name: str) -> bool:
    return not name.lower().startswith(_CLUTTER)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(
        above.resolve() == folder.resolve() for above in folder.absolute().parents
    )
