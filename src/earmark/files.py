"""Files that are either whole or absent, and digests to name them by."""

import csv
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_drafts: set[Path] = set()


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which replaces it if the block succeeds."""
    path = Path(path)
    if path.exists() and not path.is_file():
        yield path  # a device or a pipe, such as /dev/null, must not be replaced
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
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
    """For a process that is about to end at once."""
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)


def write_json(path: str | Path, content: object) -> None:
    with atomic(path) as draft:
        draft.write_text(json.dumps(content))


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_text())


def digest(value: object) -> str:
    """A short name for `value` that is the same in every process."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def write_tsv(path: str, rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as draft, draft.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
