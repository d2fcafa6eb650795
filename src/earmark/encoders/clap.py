"""The audio half of CLAP (Wu et al., 2023). The embedding is the one that it matches with text."""

from pathlib import Path

import numpy as np
import torch
from transformers import ClapAudioModelWithProjection, ClapFeatureExtractor

from earmark.encoders import huggingface
from earmark.encoders.encoder import Encoder


def open_folder(folder: Path) -> Encoder:
    """The encoder in this `folder`."""
    extractor = huggingface.read_extractor(folder, ClapFeatureExtractor)
    model = huggingface.read_model(folder, ClapAudioModelWithProjection, part="audio_config")
    rate = extractor.sampling_rate
    truncation = "fusion" if model.config.enable_fusion else "rand_trunc"

    def forward(waveform: np.ndarray) -> np.ndarray:
        inputs = extractor(waveform, truncation, sampling_rate=rate, return_tensors="pt")
        # The extractor marks a random item as too long, which only training needs.
        is_longer = torch.zeros((1, 1), dtype=torch.bool)
        return model(inputs["input_features"].float(), is_longer).audio_embeds[0].numpy()

    # Nothing longer reaches the extractor, which would crop it at random.
    return Encoder(rate, extractor.nb_max_samples, forward)
