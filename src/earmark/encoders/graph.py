"""Networks in one file that take a waveform of a fixed length, as BirdNET and Perch do."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from earmark.audio.reading import RATES
from earmark.encoders.encoder import Encoder

EMBEDDING = r"(?i)embeddings?"  # the name of the output that is wanted
NO_EMBEDDING = "it has no output named `embedding`, and no dense layer whose input could serve"
NO_WAVEFORM = "it does not take one float32 waveform"
# These files do not state their rate, but their window tells them apart.
_RATES = {3 * 48_000: 48_000, 5 * 32_000: 32_000}  # BirdNET 2.4 and Perch
_USUAL_SECONDS = 3  # for a network that takes any length
_SHORTEST_WINDOW = 64  # samples


class Graph(NamedTuple):
    run: Callable[[np.ndarray], np.ndarray]  # from the input to the embedding
    shape: tuple[int, ...]  # of the input; −1 for an axis of any length
    rate: int | None = None  # if the file states one


def as_encoder(graph: Graph, rate: int | None) -> Encoder:
    """The `graph` as an encoder, for samples at the `rate` that the user gave, if any."""
    *leading, window = graph.shape or (0,)
    if any(size > 1 for size in leading) or 0 <= window < _SHORTEST_WINDOW:
        raise ValueError(f"{NO_WAVEFORM}, but an array of the shape {graph.shape}")
    if not (rate := rate or graph.rate or _RATES.get(window)):
        raise ValueError("its sample rate is not known; add it to the name, as in FILE@16000")
    if rate not in RATES:
        raise ValueError(f"a sample rate of {rate} Hz is out of range")
    shape = *[1] * len(leading), window if window > 0 else _USUAL_SECONDS * rate

    def forward(waveform: np.ndarray) -> np.ndarray:
        # A short sound is repeated, since these networks average over their window.
        output = graph.run(np.resize(waveform, shape))
        return output.reshape(math.prod(output.shape[:-1]), -1).mean(axis=0)

    return Encoder(rate, shape[-1], forward)
