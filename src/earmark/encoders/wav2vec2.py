"""wav2vec 2.0 (Baevski et al., 2020), and HuBERT and WavLM, which are built alike."""

from pathlib import Path

import numpy as np
from transformers import CONFIG_MAPPING, MODEL_MAPPING, Wav2Vec2FeatureExtractor

from earmark.encoders import huggingface
from earmark.encoders.encoder import Encoder


def open_folder(folder: Path) -> Encoder:
    """The encoder in this `folder`."""
    extractor = huggingface.read_extractor(folder, Wav2Vec2FeatureExtractor)
    kind = MODEL_MAPPING[CONFIG_MAPPING[huggingface.read_settings(folder)["model_type"]]]
    model = huggingface.read_model(folder, kind, unused=["masked_spec_embed"])
    rate = extractor.sampling_rate

    def forward(waveform: np.ndarray) -> np.ndarray:
        padded = huggingface.padded_speech(waveform, rate)
        inputs = extractor(padded, sampling_rate=rate, return_tensors="pt")
        states = model(**inputs, output_hidden_states=True).hidden_states
        return huggingface.pooled_layers(states, len(waveform) / len(padded))

    return Encoder(rate, huggingface.SPEECH_SECONDS * rate, forward)
