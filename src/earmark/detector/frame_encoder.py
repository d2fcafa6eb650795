"""How models without an `encoder_revision` use their encoder: on every frame, for `classify`.

It is frozen, and runs only for such a model and its updates. New models have `heads` instead.
"""

import math
import threading
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.reading import Audio, measure, sample_blocks
from earmark.detector.memory import EMBEDDING_FRAMES, embedding_rows
from earmark.detector.segmentation import Segmenter
from earmark.encoders import loading

_LONGEST_SECONDS = 4.0
_SHORTEST_SECONDS = 1.0
_one_at_a_time = threading.Lock()  # PyTorch brings its own threads


def embed(name: str, audio: Audio, frames: np.ndarray, hop: float) -> np.ndarray:
    """The encoder `name`'s output for `audio`: a row for every few of its `frames`, `hop` apart.

    An encoder mixes all that it hears at once, so each candidate event is passed on its own.
    """
    events = Segmenter(frames).segments()
    edges = sorted({0, len(frames), *(edge for span in events for edge in span)})
    edges = sorted({*(edge // EMBEDDING_FRAMES for edge in edges), embedding_rows(len(frames))})
    longest = math.ceil(_LONGEST_SECONDS / hop / EMBEDDING_FRAMES)
    edges = [at for a, b in pairwise(edges) for at in range(a, b, longest)] + edges[-1:]
    rate, blocks = measure(audio)[1], sample_blocks(audio)
    held, rows = np.zeros(0, np.float32), []
    for start, stop in pairwise(edges):
        first, last = (round(edge * EMBEDDING_FRAMES * hop * rate) for edge in (start, stop))
        while len(held) < last - first and (block := next(blocks, None)) is not None:
            held = np.concatenate([held, block.mean(axis=1)])
        with _one_at_a_time:
            states = _encode(name, held[: last - first], rate)
        # Each row is the mean of the states in its share of the time.
        cuts = np.arange(stop - start) * len(states) // (stop - start)
        counts = np.maximum(np.diff(cuts, append=len(states)), 1)
        rows.append((np.add.reduceat(states, cuts) / counts[:, None]).astype(np.float16))
        held = held[last - first :]
    return np.concatenate(rows)


@cache
def _load(name: str) -> tuple[Any, Any]:
    folder = Path(name) if Path(name).is_dir() else loading.cached(name, None)
    with loading.explained(name):
        import transformers

        from earmark.encoders import huggingface

        config = transformers.CONFIG_MAPPING[huggingface.read_settings(folder)["model_type"]]
        extractor = huggingface.read_extractor(
            folder, transformers.FEATURE_EXTRACTOR_MAPPING[config]
        )
        unused = ["decoder.", "masked_spec_embed"]
        model = huggingface.read_model(folder, transformers.MODEL_MAPPING[config], unused=unused)
    return extractor, model.get_encoder() if model.config.is_encoder_decoder else model


def _encode(name: str, samples: np.ndarray, rate: int) -> np.ndarray:
    """Time × columns: the states of the encoder's layers, side by side, over the samples."""
    extractor, model = _load(name)
    import torch
    from scipy.signal import lfilter, resample_poly

    wanted = extractor.sampling_rate
    samples = resample_poly(np.append(samples, np.float32(0)), wanted, rate)
    samples *= 0.5 / (np.abs(samples).max() or 1)
    # A faint, fixed noise hides whether the recording had a faint noise of its own.
    samples += 7e-4 * lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=len(samples)))
    padded = np.pad(samples, (0, max(wanted // 5, int(_SHORTEST_SECONDS * wanted) - len(samples))))
    whisper = model.config.model_type == "whisper"
    options = {"padding": "longest"} if whisper else {}
    inputs = extractor(padded, sampling_rate=wanted, return_tensors="pt", **options)
    with torch.inference_mode():
        if whisper:
            from earmark.encoders.whisper import layer_states

            layers = layer_states(model, inputs["input_features"])
        else:
            layers = model(**inputs, output_hidden_states=True).hidden_states
        chosen = [layers[len(layers) // 2][0], layers[-1][0]]
        states = torch.cat([torch.layer_norm(x, x.shape[-1:]) for x in chosen], dim=1).numpy()
    return states[: max(1, round(len(states) * len(samples) / len(padded)))]
