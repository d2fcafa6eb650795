"""The recent audio, kept in memory, and a file of each event in it."""

import io
import re
import secrets
from collections import deque
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile

from earmark.files import atomic

_LONGEST = 30.0  # seconds; of a longer event, the clip has the end
_MARGIN_FRAMES = 100  # on each side of the event
_WIDEST_MARGIN = 0.5  # seconds
_LATEST_FRAMES = 9000  # every method reports an event within so many frames of its end
_LONGEST_LABEL = 40  # characters of the label in a clip's name


class Clips:
    """Cuts events out of one stretch of audio.

    Args:
        folder: Where the clips go.
        rate: Of the samples, in Hz.
        hop: The seconds between the model's frames.
    """

    def __init__(self, folder: Path, rate: int, hop: float) -> None:
        self._folder, self._rate = folder, rate
        self._margin = min(_MARGIN_FRAMES * hop, _WIDEST_MARGIN)
        self._kept = (_LONGEST + self._margin + _LATEST_FRAMES * hop) * rate
        self._blocks: deque[tuple[int, np.ndarray]] = deque()  # each with its first sample's number
        self._samples = 0

    def add(self, block: np.ndarray) -> None:
        """Keep the next `block`, and forget what no event can need any more."""
        while len(self._blocks) > 1 and self._blocks[1][0] < self._samples - self._kept:
            self._blocks.popleft()
        self._blocks.append((self._samples, block.copy()))
        self._samples += len(block)

    def write(self, onset: float, offset: float, label: str, time: datetime) -> Path:
        """Write a clip under a new name.

        Args:
            onset: Of the event, in seconds into the stretch.
            offset: Its end.
            label: Its class.
            time: Its clock time.
        """
        start = round((max(onset, offset - _LONGEST) - self._margin) * self._rate)
        stop = round((offset + self._margin) * self._rate)
        parts = [block[max(0, start - at) : max(0, stop - at)] for at, block in self._blocks]
        samples = np.concatenate(parts)
        safe = re.sub(r"\W+", "-", label)[:_LONGEST_LABEL]
        # The random part keeps apart the clips of listeners that share a folder.
        path = self._folder / f"{time:%Y%m%dT%H%M%S%z}_{safe}_{secrets.token_hex(6)}.wav"
        subtype = "PCM_24" if np.abs(samples).max(initial=0) <= 1 else "FLOAT"
        # In memory first, as libsndfile does not say why a disk refuses a file.
        soundfile.write(wav := io.BytesIO(), samples, self._rate, subtype, format="WAV")
        with atomic(path) as draft:
            draft.write_bytes(wav.getvalue())
        return path
