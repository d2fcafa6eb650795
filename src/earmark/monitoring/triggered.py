"""The silences that an AudioMoth leaves out of a triggered recording.

In place of each, it writes one sector of 256 samples: 32 that spell the number of sectors in the
silence, lowest bit first and as 1 or −1, and then zeros. Events are found in the file's own time,
so they happened later by all the silence before them.
"""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.audio.headers import Header

_SECTOR, _BITS = 256, 32  # samples
_SECTORS_AT_ONCE = 8192
_TRIGGERED_NAME = re.compile(r"(\d{8}_\d{6}|^[0-9A-F]{8})T(?![a-z])", re.IGNORECASE)
_EXPANDED_NAME = re.compile(r"\d{8}_\d{6}(_\d{3})?$")  # as the makers' app writes it
_TRIGGER = re.compile(rb"AudioMoth.*(Amplitude threshold|Frequency trigger)")


class Silences(NamedTuple):
    """In seconds."""

    places: np.ndarray  # where each lies in the file
    totals: np.ndarray  # all that is left out before the first, the second, and so on, to the end

    def before(self, times: np.ndarray) -> np.ndarray:
        """How much was left out before each of these `times` in the file."""
        return self.totals[np.searchsorted(self.places, times)]


def find_silences(path: Path, header: Header) -> Silences | None:
    """The silences of a file, if it has any. It is read only if its name or comment suggests so.

    Args:
        path: A file of PCM.
        header: Its header.
    """
    is_renamed = _TRIGGER.search(header.info) and not _EXPANDED_NAME.search(path.stem)
    if header.encoding[:4] != ("i", 2, "<", 1) or not (
        is_renamed or _TRIGGERED_NAME.search(path.stem)
    ):
        return None
    places, counts = [], []
    with path.open("rb") as file:
        while len(samples := np.fromfile(file, "<i2", _SECTOR * _SECTORS_AT_ONCE)):
            first = file.tell() // 2 - len(samples) - header.start // 2
            sectors = samples[: len(samples) // _SECTOR * _SECTOR].reshape(-1, _SECTOR)
            bits, rest = sectors[:, :_BITS], sectors[:, _BITS:]
            marks = np.flatnonzero((np.abs(bits) == 1).all(axis=1) & ~rest.any(axis=1))
            places += (first + _SECTOR * marks).tolist()
            counts += ((bits[marks] == 1) @ 2 ** np.arange(_BITS)).tolist()
    if not places:
        return None
    left_out = _SECTOR * np.maximum(np.array(counts) - 1, 0)  # the mark itself takes one sector
    rate = header.encoding.rate
    return Silences(np.array(places) / rate, np.cumsum([0, *left_out]) / rate)
