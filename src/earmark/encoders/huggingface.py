"""Reading a Hugging Face model's folder, without running anything that comes from it.

transformers is never given a name or a folder. It gets the tensors of the safetensors files, and
those settings that its own classes define. So it loads no pickle, no adapter and no kernel from the
hub, and does not ask the hub to convert weights.
"""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file

from earmark.threads import thread_count

SPEECH_SECONDS = 4  # the window of a speech model, which could take more at a higher cost


def read_model(folder: Path, kind: Any, part: str = "", unused: Sequence[str] = ()) -> Any:
    """The model in a `folder`.

    Args:
        folder: As `save_pretrained` writes it.
        kind: The model's class in transformers.
        part: The key of its settings, if the folder holds a larger model.
        unused: Parts of the names of weights that the folder may lack.
    """
    torch.set_num_threads(thread_count())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    settings, known = read_settings(folder), kind.config_class().to_dict()
    settings = settings.get(part, settings)
    config = kind.config_class(
        **{key: value for key, value in settings.items() if key in known and key[0] != "_"}
    )
    weights = {
        name: tensor
        for file in sorted(folder.glob("model*.safetensors"))
        for name, tensor in load_file(file).items()
    }
    model, report = kind.from_pretrained(
        None, config=config, state_dict=weights, dtype=torch.float32, output_loading_info=True
    )
    if lost := [key for key in report["missing_keys"] if not any(one in key for one in unused)]:
        raise ValueError(f"it lacks weights such as {min(lost)}")
    return model.eval().requires_grad_(False)


def read_extractor(folder: Path, kind: Any) -> Any:
    """The feature extractor in a `folder`, whose class in transformers is `kind`."""
    if (file := folder / "preprocessor_config.json").is_file():
        settings = json.loads(file.read_bytes())
    else:
        settings = json.loads((folder / "processor_config.json").read_bytes())["feature_extractor"]
    with warnings.catch_warnings(action="ignore"):  # AST's own settings leave a mel filter empty
        return kind.from_dict(settings)


def read_settings(folder: Path) -> dict[str, Any]:
    """The `folder`'s `config.json`."""
    return json.loads((folder / "config.json").read_bytes())


def padded_speech(waveform: np.ndarray, rate: int) -> np.ndarray:
    """The `waveform` at this `rate`, with a pause after it, and at least a second long."""
    padded = np.pad(waveform, (0, max(rate // 5, rate - len(waveform))))
    # A faint, fixed noise hides whether the recording had a faint noise of its own.
    return padded + 3e-4 * np.random.RandomState(0).normal(size=len(padded)).astype(np.float32)


def pooled_layers(layers: Sequence[torch.Tensor], share: float) -> np.ndarray:
    """The means of the middle and the last of a speech model's `layers`, over a `share` of time.

    The last layers know the words, and the middle ones more about the sound.
    """
    chosen = [layers[len(layers) // 2][0], layers[-1][0]]
    states = torch.cat([torch.layer_norm(one, one.shape[-1:]) for one in chosen], dim=1)
    return states[: max(1, round(share * len(states)))].mean(dim=0).numpy()
