"""Whisper's encoder (Radford et al., 2022)."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu
from transformers import WhisperFeatureExtractor, WhisperModel

from earmark.encoders import huggingface
from earmark.encoders.encoder import Encoder


def open_folder(folder: Path) -> Encoder:
    """The encoder in this `folder`."""
    extractor = huggingface.read_extractor(folder, WhisperFeatureExtractor)
    model = huggingface.read_model(folder, WhisperModel, unused=["decoder."]).encoder
    rate = extractor.sampling_rate

    def forward(waveform: np.ndarray) -> np.ndarray:
        padded = huggingface.padded_speech(waveform, rate)
        inputs = extractor(padded, sampling_rate=rate, return_tensors="pt", padding="longest")
        states = layer_states(model, inputs["input_features"])
        return huggingface.pooled_layers(states, len(waveform) / len(padded))

    return Encoder(rate, huggingface.SPEECH_SECONDS * rate, forward)


def layer_states(model: Any, features: torch.Tensor) -> list[torch.Tensor]:
    """The states of the `model`'s layers for these `features`, of any length.

    Its own `forward` insists on 30 s of input, which takes 20 times as long.
    """
    state = gelu(model.conv2(gelu(model.conv1(features)))).transpose(1, 2)
    states = [state + model.embed_positions.weight[: state.shape[1]]]
    for layer in model.layers:
        output = layer(states[-1], None, layer_head_mask=None)
        states.append(output[0] if isinstance(output, tuple) else output)
    return states
