"""What a study needs to know about a dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from earmark.labels.annotation import Recording
from earmark.labels.clips import read_clips


class Source(NamedTuple):
    """Where downloads are kept, and the config's `source` and `checksum` if they are set."""

    cache: Path
    location: str | None = None
    checksum: str | None = None


class Dataset(NamedTuple):
    """`fetch` fills a folder that does not exist yet; `clips` lists its isolated events."""

    description: str
    fetch: Callable[[Path, Source], None]
    clips: Callable[[Path], list[Recording]] = read_clips
    synthetic: bool = False
