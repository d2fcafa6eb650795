"""From an encoder's name to the encoder, and to the revision that a model records.

A name is an ONNX or TFLite file, which `@RATE` may follow, a Hugging Face model's folder, or its
name on the hub. The revision is a SHA-256 of the files, or the commit on the hub. Only `pin`
downloads, and training calls it only for a name that the user gave.
"""

import hashlib
import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.encoders.encoder import Encoder
from earmark.encoders.graph import as_encoder
from earmark.errors import InputError
from earmark.files import stamp

MOVED = "EARMARK_ENCODER"  # the variable that says where a model's encoder lies now
# The module of each family, by `model_type` or by suffix, and the extra that each kind needs.
_FAMILIES = dict.fromkeys(["wav2vec2", "hubert", "wavlm"], "wav2vec2") | {
    "whisper": "whisper",
    "audio-spectrogram-transformer": "spectrogram_transformer",
    "clap": "clap",
    "clap_audio_model": "clap",
}
_EXTRAS = {".onnx": "onnx", ".tflite": "tflite"}
_FILE = re.compile(r"(?is)(.*\.(?:onnx|tflite))(?:@(\d+))?")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_SETTINGS = ["config.json", "preprocessor_config.json", "processor_config.json"]
_WEIGHTS = "model*.safetensors"
_opening = threading.Lock()  # threads that want the same encoder share one copy


class Pinned(NamedTuple):
    """An encoder as a model records it."""

    name: str
    revision: str  # `sha256:` and a checksum, or a commit


def pin(name: str) -> Pinned:
    """The encoder that the user has called `name`. One from the hub is downloaded if need be."""
    path, rate = _split(name)
    if _FILE.fullmatch(name) or path.exists() or not _HUB_NAME.fullmatch(name):
        # A link keeps its own name, since the suffix tells the format.
        path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
        return Pinned(f"{path}@{rate}" if rate else str(path), _checksum(path))
    with explained(name):
        from huggingface_hub import snapshot_download

        # The settings come first, so that a model of another family is refused before its weights.
        folder = Path(snapshot_download(name, allow_patterns=_SETTINGS))
        _family(folder)
        if not any(folder.glob(_WEIGHTS)):
            snapshot_download(name, revision=folder.name, allow_patterns=[_WEIGHTS])
    return Pinned(name, folder.name)


def load(pinned: Pinned) -> Encoder:
    """The encoder that a model records as `pinned`, from this computer."""
    path, (named, rate) = locate(pinned), _split(pinned.name)
    with _opening, explained(pinned.name):
        return _opened(path, named.suffix.lower(), rate, pinned.revision)


def locate(pinned: Pinned) -> Path:
    """The file or the folder of the encoder that is `pinned`. Another revision is refused."""
    name, revision = pinned
    if not revision.startswith("sha256:"):
        return cached(name, revision)
    path, advice = _split(name)[0], f"If the model's encoder has moved, set {MOVED} to its path"
    # The variable may be meant for another model, so the recorded place is tried too.
    places = [Path(one) for one in (os.environ.get(MOVED), path) if one and Path(one).exists()]
    if not places:
        raise InputError(f"{path}: the model needs this encoder, which is missing. {advice}")
    for place in places:
        if _checksum(place) == revision:
            return place
    raise InputError(
        f"{places[0]}: is not the encoder that the model was trained with, whose checksum is "
        f"{revision}. {advice}"
    )


def cached(name: str, revision: str | None) -> Path:
    """The folder in the hub's cache of the model `name`, at a `revision` or else the newest."""
    if not (_HUB_NAME.fullmatch(name) and re.fullmatch(r"[0-9a-f]{40}|", revision or "")):
        raise InputError(f"{name}: the model needs this encoder, which is missing")
    with explained(name):
        from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, _SETTINGS[0], revision=revision)
    if not (isinstance(found, str) and any(Path(found).parent.glob(_WEIGHTS))):
        raise InputError(
            f"{name}: the model needs this encoder, and earmark does not download it unasked. "
            f"To get it, run: hf download {name} --revision {revision or 'main'}"
        )
    return Path(found).parent


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns any failure to open the encoder `name` into a message for the user."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        extra = _EXTRAS.get(_split(name)[0].suffix.lower(), "pretrained")
        raise InputError(
            f'{name}: this encoder needs an extra: pip install ".[{extra}]" ({error})'
        ) from None
    except Exception as error:  # each runtime, and the hub, fails in its own ways
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"{name}: cannot be used as an encoder: {reason}") from None


def _split(name: str) -> tuple[Path, int | None]:
    file = _FILE.fullmatch(name)
    return Path(file[1] if file else name), int(file[2]) if file and file[2] else None


@lru_cache(maxsize=2)
def _opened(path: Path, suffix: str, rate: int | None, revision: str) -> Encoder:
    """`revision` keeps changed files from being served from the cache."""
    if path.is_dir():
        encoder = import_module(f"earmark.encoders.{_family(path)}").open_folder(path)
    elif suffix in _EXTRAS:
        runtime = import_module(f"earmark.encoders.{_EXTRAS[suffix]}_file")
        encoder = as_encoder(runtime.open_graph(path.read_bytes()), rate)
    else:
        raise ValueError("it is neither a .onnx file, a .tflite file nor a Hugging Face folder")
    # Settings that do not fit together show only when the network runs.
    encoder.embed(np.random.default_rng(0).normal(size=(encoder.rate // 2, 1)), encoder.rate)
    return encoder


def _family(folder: Path) -> str:
    if not (folder / _SETTINGS[0]).is_file():
        raise ValueError(f"it has no {_SETTINGS[0]}")
    kind = json.loads((folder / _SETTINGS[0]).read_bytes()).get("model_type")
    if kind not in _FAMILIES:
        raise ValueError(
            f"its family is {kind!r}. earmark knows Whisper, wav2vec2, HuBERT, WavLM, AST and "
            "CLAP, and ONNX or TFLite files that take a waveform"
        )
    return _FAMILIES[kind]


def _checksum(path: Path) -> str:
    """That of a file as `sha256sum` prints it. For a folder, that of its files' checksums."""
    if path.is_file():
        with explained(str(path)):
            return f"sha256:{_digest(path, stamp(path))}"
    if not path.is_dir():
        raise InputError(f"{path}: there is no such encoder file or folder")
    with explained(str(path)):
        if not (weights := sorted(path.glob(_WEIGHTS))):
            raise ValueError("it has no model.safetensors, and other weights could run code")
    files = [file for file in (*(path / one for one in _SETTINGS), *weights) if file.is_file()]
    return f"sha256:{hashlib.sha256(' '.join(map(_checksum, files)).encode()).hexdigest()}"


@lru_cache(maxsize=64)
def _digest(file: Path, version: tuple[int, ...]) -> str:
    """`version` keeps a changed file from being served from the cache."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
