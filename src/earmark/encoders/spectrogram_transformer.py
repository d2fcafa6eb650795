"""The Audio Spectrogram Transformer, AST (Gong, Chung and Glass, 2021).

Its tokens are patches of time and frequency, so they cannot be pooled as frames. The embedding is
the mean of its two summary tokens, which is what its own classifier reads.
"""

from pathlib import Path

import numpy as np
from transformers import ASTFeatureExtractor, ASTModel

from earmark.encoders import huggingface
from earmark.encoders.encoder import Encoder

_HOP, _WINDOW = 160, 400  # samples, which the extractor does not state


def open_folder(folder: Path) -> Encoder:
    """The encoder in this `folder`."""
    extractor = huggingface.read_extractor(folder, ASTFeatureExtractor)
    model = huggingface.read_model(folder, ASTModel)
    rate, window = extractor.sampling_rate, (extractor.max_length - 1) * _HOP + _WINDOW

    def forward(waveform: np.ndarray) -> np.ndarray:
        # A short sound is repeated, or the summary would be mostly of the padding.
        inputs = extractor(np.resize(waveform, window), sampling_rate=rate, return_tensors="pt")
        return model(**inputs).pooler_output[0].numpy()

    return Encoder(rate, window, forward)
