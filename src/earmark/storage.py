"""The model file: a ZIP archive of `model.json` and one `.npy` for each array. No pickle."""

import json
import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from earmark.audio.features import MelSettings
from earmark.errors import InputError
from earmark.files import atomic
from earmark.layouts import FEATURES, LAYOUTS, SHARED, Layout
from earmark.model import Method

FORMAT = "earmark model"
VERSION = max(version for _, version in LAYOUTS)
MOST_BYTES = 2 * 10**9
_MOST_JSON_BYTES = 20 * 10**6
_MOST_INFLATION = 100  # earmark does not compress; a file that was repacked may
_LARGEST = 1e18  # of a stored number; its square still fits float32
_DOCUMENT = "model.json"
_FOREIGN = "is not an earmark model; `earmark train` makes one"


def own_fields(model: Method) -> dict[str, Any]:
    """What the method stores beyond what all do, by the names in the file.

    Args:
        model: A fitted method.
    """
    layout = LAYOUTS[_layout_key(model)]
    absent = tuple(f"{name}." for name in layout.optional if getattr(model, name) is None)
    present = {name: own for name, own in layout.fields.items() if not own.startswith(absent)}
    return _values(model, present)


def save(model: Method, training: dict[str, Any], path: Path) -> None:
    """Write a model file, in the version of the method's class.

    Args:
        model: A fitted method.
        training: A summary of its data, as JSON can hold it.
        path: The file.
    """
    name, version = _layout_key(model)
    model.thresholds_for()
    fields = _values(model, SHARED) | own_fields(model)
    if not model.thresholds:
        del fields["thresholds"]  # so that a release that has no such field opens the file
    fields |= {"features": _values(model.features, FEATURES[version]), "training": training}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    if sum(array.nbytes for array in arrays.values()) > MOST_BYTES - _MOST_JSON_BYTES:
        raise InputError(f"{path}: a model may have {MOST_BYTES // 10**9} GB; train on less")
    document = {
        "format": FORMAT,
        "version": version,
        "method": name,
        "fields": {name: value for name, value in fields.items() if name not in arrays},
        "arrays": {name: _fingerprint(array) for name, array in arrays.items()},
    }
    document = json.loads(json.dumps(document, default=_plain))
    document["checksum"] = _checksum(document)
    # A bare ZipInfo has a fixed date, so equal models make equal files.
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, indent=1))
        for field, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{field}.npy"), "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(
    path: str | Path, use: Literal["classify", "detect"] | None = None
) -> tuple[Method, dict[str, Any]]:
    """What `save` was given, in this release or an older one.

    Args:
        path: The file.
        use: The one thing that the model will do. It is then tried on that alone, which saves
            importing what the other needs.
    """
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; expected a model file") from None
    with file, _explained(path):
        # The first member's name survives when the end of the file is lost.
        if _DOCUMENT.encode() not in file.read(64) and not zipfile.is_zipfile(file):
            raise InputError(_FOREIGN)
        with zipfile.ZipFile(file) as archive:
            document = _document(archive, Path(path).stat().st_size)
            fields = document["fields"]
            layout = LAYOUTS.get((document["method"], document["version"]))
            features, training = fields.pop("features"), fields.pop("training")
            for name, fingerprint in document["arrays"].items():
                fields[name] = _array(archive, name, fingerprint)
        if not layout or fields.keys() - (names := SHARED | layout.fields).keys():
            raise InputError(
                f"needs a newer earmark for its method {document['method']!r}; upgrade it"
            )
        values = {names[name]: value for name, value in fields.items()}
        for attribute, maker in layout.parts:
            inner = [key for key in values if key.rpartition(".")[0] == attribute]
            parts = {key.rpartition(".")[2]: values.pop(key) for key in inner}
            if parts or attribute not in layout.optional:
                values[attribute] = resolve_name(maker)(**values.get(attribute, parts))
        features = {FEATURES[document["version"]][name]: value for name, value in features.items()}
        model = resolve_name(layout.home)(features=MelSettings(**features), **values)
        _check(model)
        _check_shapes(model, layout)
        _check_summary(training)
        _try_out(model, use)
    return model, training


def _layout_key(model: Method) -> tuple[str, int]:
    home = f"{type(model).__module__}:{type(model).__name__}"
    return {layout.home: key for key, layout in LAYOUTS.items()}[home]


def _values(owner: object, names: dict[str, str]) -> dict[str, Any]:
    return {stored: attrgetter(attribute)(owner) for stored, attribute in names.items()}


def _plain(value: Any) -> Any:
    """A NumPy number or a dataclass, as JSON can hold it."""
    return value.item() if isinstance(value, np.generic) else asdict(value)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # ZIP, zlib, JSON and NumPy each fail in their own ways
        raise InputError(
            f"{path}: the model file is damaged ({error}); copy it anew or train again"
        ) from None


def _document(archive: zipfile.ZipFile, size: int) -> dict[str, Any]:
    if _DOCUMENT not in archive.namelist():
        raise InputError(f"{_FOREIGN}. It lacks {_DOCUMENT}")
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(MOST_BYTES, _MOST_INFLATION * size):
        raise ValueError(f"it would unpack to {unpacked:,} bytes")
    with archive.open(_DOCUMENT) as member:
        document = json.loads(member.read(_MOST_JSON_BYTES), parse_constant=_not_a_number)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise ValueError("it states no format version")
    if version > VERSION:
        raise InputError(
            f"comes from a newer earmark (format version {version}; this one reads up to "
            f"{VERSION}). Upgrade earmark to open it"
        )
    if document.pop("checksum", None) != _checksum(document):
        raise ValueError(f"{_DOCUMENT} does not match its checksum")
    return document


def _not_a_number(text: str) -> float:
    raise ValueError(f"one of its settings is {text}")


def _array(archive: zipfile.ZipFile, name: str, fingerprint: dict[str, Any]) -> np.ndarray:
    if f"{name}.npy" not in archive.namelist():
        raise ValueError(f"the array {name} is missing")
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
    if _fingerprint(array) != fingerprint:
        raise ValueError(f"the array {name} is not the one that was saved")
    if not -_LARGEST < float(array.min(initial=0)) <= float(array.max(initial=0)) < _LARGEST:
        raise ValueError(f"the array {name} holds NaN, infinite or absurdly large numbers")
    return array


def _check(model: Method) -> None:
    """Checksums show that the file is as it was written; this, that it was written sensibly."""
    features, classes = model.features, model.classes
    if not (0 < features.bands <= 1024 and 0 <= features.low < features.high <= 1e6):
        raise ValueError("its bands are out of range")
    if not (1e-5 <= features.hop <= 10 and 0 < features.window <= min(10, 100 * features.hop)):
        raise ValueError("its frames are out of range")
    if not (isinstance(classes, list) and classes and all(isinstance(one, str) for one in classes)):
        raise ValueError("it names no classes")
    if len(set(classes)) < len(classes):
        raise ValueError("it names a class twice")
    if not all(0 <= share <= 1 for share in model.estimate.values()):
        raise ValueError("its estimate is out of range")
    pinned = model.encoder, getattr(model, "encoder_revision", None)
    if not all(isinstance(one, str | None) for one in pinned):
        raise ValueError("its encoder is malformed")
    model.thresholds_for()
    for name, value in vars(model).items():
        usual = getattr(type(model), name, None)
        if isinstance(usual, int | float) and not (
            isinstance(value, int | float) and value * usual >= 0
        ):
            raise ValueError(f"its setting {name} is {value!r}, where the default is {usual}")
    if [template.shape[1:] for template in model.templates()] != [(features.bands,)] * len(classes):
        raise ValueError("its arrays do not fit its classes and bands")


def _check_shapes(model: Method, layout: Layout) -> None:
    lengths = {"classes": len(model.classes), "bands": model.features.bands}
    fields = own_fields(model)
    for name, axes in (one for one in layout.shapes if one[0] in fields):
        shape = np.shape(fields[name])
        expected = tuple(map(lengths.setdefault, axes.split(), shape, strict=False))
        if shape != expected or len(shape) < len(axes.split()):
            raise ValueError(f"the array {name} has the shape {shape}, not that of its {axes}")


def _check_summary(training: dict[str, Any]) -> None:
    kinds = {"data": list, "rates": list, "recordings": dict, "examples": dict}
    if not all(isinstance(training.get(key, kind()), kind) for key, kind in kinds.items()):
        raise ValueError("its summary of the training data is malformed")


def _try_out(model: Method, use: str | None) -> None:
    """Only the method knows which shapes and settings it can work with, so it is run once."""
    if model.encoder and not use:
        return  # opening a model must not need the encoder, which may be large or absent
    features = model.features
    rate = math.ceil(features.high / 0.45)
    samples = np.random.default_rng(0).normal(0, 0.1, min(round(60 * features.hop * rate), 10**6))
    samples[: len(samples) // 3] /= 100  # a sound that stands out reaches more of the method
    samples[-len(samples) // 3 :] /= 100
    with warnings.catch_warnings(action="ignore"):
        scores = [] if use == "detect" else [model.best_class((samples, rate))[1]]
        if use != "classify":
            stream = model.stream(rate, wait=1)
            events = [*stream.push(samples.astype(np.float32)[:, None]), *stream.flush()]
            scores += [event.score for event in events]
    if not np.isfinite(scores).all():
        raise ValueError("its scores are not numbers")


def _fingerprint(array: np.ndarray) -> dict[str, Any]:
    # A Fortran-ordered array is read back as one, and is contiguous when transposed.
    data = np.ascontiguousarray(array.T if np.isfortran(array) else array)
    return {"shape": list(array.shape), "type": array.dtype.str, "crc32": zlib.crc32(data.data)}


def _checksum(document: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(document, sort_keys=True).encode())
