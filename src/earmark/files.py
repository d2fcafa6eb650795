"""Files that are either whole or absent, and digests to name them by."""

import csv
import hashlib
import json
import os
import platform
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

_DRAFT = re.compile(r"\.earmark-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{12}(\..*)?")  # machine, process
_ABANDONED_SECONDS = 24 * 3600
_LONGEST_NAME = 255
_drafts: set[Path] = set()


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which replaces it if the block succeeds.

    Args:
        path: The file to write. Its folder is made, and cleared of the drafts of killed runs.
    """
    path = Path(path)
    if is_stream(path):
        yield path  # a device or a pipe, such as /dev/null, must not be replaced
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(path.parent)
    name = f".earmark-{_machine()}-{os.getpid()}-{secrets.token_hex(6)}{path.suffix[:16]}"
    draft = path.with_name(name)
    _drafts.add(draft)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def discard_drafts() -> None:
    """Delete the unfinished files of this process, which is about to end without cleaning up."""
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)


@cache
def _clear_abandoned(folder: Path) -> None:
    """Delete the drafts of killed runs. The cache keeps a folder from being listed repeatedly."""
    for draft in folder.glob(".earmark-*"):
        with suppress(OSError):
            if (owner := _DRAFT.fullmatch(draft.name)) and draft not in _drafts:
                # Another machine's process cannot be asked, so its draft must be old.
                ended = owner[1] == _machine() and _has_ended(int(owner[2]))
                if ended or time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                    draft.unlink()


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, this signal would interrupt the process
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return process == os.getpid()  # in a container, each run has the same number


def _machine() -> str:
    return digest(platform.node())[:8]


def absence(path: Path) -> str | None:
    """A line on why nothing can be reached at `path`, or None if something can."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return f"{path}: no such file or folder"
    except OSError as error:
        return f"{path}: {error.strerror}"
    return None


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, such as /dev/null.

    Args:
        path: It need not exist.
    """
    return path.exists() and not (path.is_file() or path.is_dir())


def write_fault(path: Path, tried: set[Path]) -> str | None:
    """Why `atomic` would fail, if that can be told beforehand. Nothing is left behind.

    Args:
        path: The file to write.
        tried: Folders that are known to take a file. This adds to it.
    """
    if path.exists() and not os.access(path, os.W_OK):
        return "is read-only"
    if is_stream(path):
        return None
    real = path.resolve()
    if os.name == "posix" and any(len(os.fsencode(part)) > _LONGEST_NAME for part in real.parts):
        return "is too long a name"
    folder = next((above for above in real.parents if above.exists()), real.parent)
    try:
        # Only a trial shows a full disk, or a share that refuses what its permissions allow.
        if folder not in tried:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(b"\0")
    except OSError as error:
        return f"cannot be written in {folder}: {error.strerror}"
    tried.add(folder)
    return None


def stamp(path: Path) -> tuple[int, ...]:
    """A file's size and two dates. The second changes even when a copy keeps its source's date.

    Args:
        path: The file. One that cannot be reached has the size 0 and no dates.
    """
    try:
        status = path.stat()
    except OSError:
        return (0,)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8, whole or not at all. File names in other encodings keep their bytes.

    Args:
        path: The file.
        text: What it is to hold.
    """
    with atomic(path) as draft:
        draft.write_bytes(text.encode(errors="surrogateescape"))


def write_json(path: str | Path, content: object) -> None:
    """Write JSON, whole or not at all.

    Args:
        path: The file.
        content: What it is to hold.
    """
    write_text(path, json.dumps(content))


def read_json(path: str | Path) -> Any:
    """What `write_json` was given.

    Args:
        path: The file.
    """
    return json.loads(Path(path).read_text())


def digest(value: object) -> str:
    """A short name that is the same in every process.

    Args:
        value: Anything whose `repr` says all about it.
    """
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def write_tsv(path: str, rows: Iterable[Iterable[object]]) -> None:
    """Write a tab-separated table, whole or not at all.

    Args:
        path: The file.
        rows: The header and the rows.
    """
    with atomic(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
