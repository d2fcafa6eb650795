"""From users' DATA to a trained model. The commands, the studies and the benchmarks call `fit`."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.applying import find_sources
from earmark.audio.reading import duration, expansion, measure
from earmark.errors import InputError, within_limit
from earmark.examples import MUCH_FASTER
from earmark.labels.annotation import Annotation, Recording, class_names, mention_lookalikes
from earmark.labels.data import read_all
from earmark.labels.frames import Data, as_tables
from earmark.labels.protecting import protect
from earmark.model import Method, Options, Remembered
from earmark.registry import DEFAULT_METHOD, METHODS, method_class
from earmark.threads import map_or_refuse
from earmark.trained import Model, load

MOST_HOURS = 10
MOST_RECORDINGS = 100_000
MOST_CLASSES = 500
_EXTENTS = {"weak": "somewhere", "clip": "clip", "timed": "event"}  # by an annotation's kind


def train(
    data: "Data | Iterable[Data]",
    method: str = DEFAULT_METHOD,
    seed: int = 0,
    encoder: str | os.PathLike[str] | None = None,
    update: str | os.PathLike[str] | Model | None = None,
    label_column: str | None = None,
    *,
    label: str | None = None,
    unlabelled: Any = None,
    complete: bool = False,
    output: str | os.PathLike[str] | None = None,
) -> Model:
    """Learn the classes that `data` names.

    Args:
        data: A folder of clips, a table of weak labels or of events, a folder of recordings with
            Audacity or Raven label files, or a list of those. A table is a path or a DataFrame.
            The file names in a DataFrame are relative to the working folder.
        method: `earmark`, `lrm-nmd` or `exemplar-nmf`.
        seed: Draws the random choices.
        encoder: A pretrained encoder: an ONNX or TFLite file, or a Hugging Face name or folder.
        update: A model, or its file, to add to. It stays as it is.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.
        unlabelled: Audio about which nothing is known, in any form that `Model.detect` takes.
        complete: Whether every event in the labelled recordings is marked.
        output: Where to save the model. A place that will not do is refused before training.

    Returns:
        A model, which can `detect`, `classify`, `suggest`, `stream` and `save`.

    Example:
        >>> marks = pd.DataFrame(
        ...     [("monday.wav", 12.4, 13.1, "owl"), ("monday.wav", 40.2, 40.8, "owl")],
        ...     columns=["filename", "onset", "offset", "event_label"],
        ... )
        >>> events = earmark.train(marks).detect("recordings")
    """
    tables = as_tables(data)
    paths = [one.path for one in tables if one.frame is None]
    recordings = read_all(tables, label_column, label)
    recordings += _unlabelled(unlabelled, recordings)
    if output:
        inputs = [*paths, *(recording.name for recording in recordings), update]
        protect([Path(output)], (Path(one) for one in inputs if isinstance(one, str | os.PathLike)))
    old = load(Path(update)) if isinstance(update, str | os.PathLike) else update
    if not (old or any(annotation.labels for _, annotation in recordings)):
        names = ", ".join(str(one.path) for one in tables)
        raise InputError(f"{names}: no recording has a label")
    options = Options(seed=seed, encoder=os.fspath(encoder) if encoder else None, complete=complete)
    model = fit(recordings, method, options, old)
    model.training["data"] = list(dict.fromkeys([*model.training["data"], *map(str, paths)]))
    if output:
        model.save(Path(output))
    return model


def fit(
    recordings: Sequence[Recording], method: str, options: Options, update: Model | None = None
) -> Model:
    """Check the recordings against the limits and the method's abilities, and fit it.

    Args:
        recordings: Each recording once, with all its marks.
        method: A name in `registry.METHODS`.
        options: How to train.
        update: A model to add to. It sets `options.previous`, the method and the encoder.
    """
    if update:
        options = _for_update(update.fitted, method, options)
    kind = _able_method(update.method if update else method, recordings, options)
    names = {
        *class_names(one.annotation for one in recordings),
        *(update.classes if update else ()),
    }
    within_limit("classes", len(names), MOST_CLASSES)
    within_limit("recordings", len(recordings), MOST_RECORDINGS)
    rates = map_or_refuse(lambda recording: measure(recording.audio)[1], recordings)
    if not kind.takes_slow_background:
        recordings = _without_slow_background(recordings, rates)
    recordings = list(map(_in_true_time, recordings))
    given = [Remembered(known, duration(audio), measure(audio)[1]) for audio, known in recordings]
    within_limit("hours of audio", sum(one.seconds for one in given) / 3600, MOST_HOURS)
    mention_lookalikes(names)
    fitted = kind.fit(recordings, options)
    if update:
        fitted.thresholds = {k: v for k, v in update.thresholds.items() if k in fitted.classes}
    learned, before = fitted.recordings() or given, update.training if update else {}
    summary = {
        "data": list(before.get("data", [])),
        "recordings": dict(Counter(one.annotation.kind for one in learned)),
        "seconds": round(sum(one.seconds for one in learned), 2),
        "rates": sorted({*(one.rate for one in given), *before.get("rates", [])}),
        "examples": dict(sorted(_examples_per_class(one.annotation for one in learned).items())),
        "seed": options.seed,
    }
    return Model(fitted, summary)


def _unlabelled(audio: Any, labelled: Sequence[Recording]) -> list[Recording]:
    """A file that has labels keeps them, so `audio` may be a folder of everything."""
    known = {Path(recording.name).resolve() for recording in labelled}
    return [
        Recording(source.audio, Annotation())
        for source in find_sources([] if audio is None else audio)
        if Path(source.name).resolve() not in known
    ]


def _for_update(old: Method, name: str, options: Options) -> Options:
    if not method_class(old.name).can_update:
        raise InputError(f"a model of the method {old.name} cannot be updated; train it afresh")
    if name not in (DEFAULT_METHOD, old.name):
        raise InputError(f"an update keeps the model's method, {old.name}")
    return replace(options, previous=old, encoder=options.encoder or old.encoder)


def _able_method(name: str, recordings: Sequence[Recording], options: Options) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    if options.seed < 0:
        raise InputError(f"the seed must not be negative, as {options.seed} is")
    kind = method_class(name)
    if options.encoder and not kind.takes_encoder:
        able = " or ".join(other for other in METHODS if method_class(other).takes_encoder)
        raise InputError(f"only the method {able} takes an encoder, not {name}")
    for recording in recordings:
        known = recording.annotation
        if known.labels and (extent := _EXTENTS[known.kind]) not in kind.extents:
            able = " or ".join(other for other in METHODS if extent in method_class(other).extents)
            raise InputError(
                f"{recording.name} has {known.kind} labels, from which {name} cannot learn; "
                f"use the method {able}"
            )
    return kind


def _without_slow_background(recordings: Sequence[Recording], rates: list[int]) -> list[Recording]:
    """Background at a low rate must not cost the model the bands in which its classes lie."""
    pairs = list(zip(recordings, rates, strict=True))
    least = min((rate for one, rate in pairs if one.annotation.labels), default=0) / MUCH_FASTER
    for name in (one.name for one, rate in pairs if rate < least):
        logging.getLogger("earmark").warning(
            "%s is left out: it has no labels, and a lower rate than those that do.", name
        )
    return [one for one, rate in pairs if rate >= least]


def _in_true_time(recording: Recording) -> Recording:
    """Labels count in the file's own time, and methods in that of the sound before expansion."""
    audio, annotation = recording
    if (slower := expansion(audio)) == 1:
        return recording
    marks = (
        mark._replace(
            onset=mark.onset / slower,
            offset=mark.offset / slower,
            low_freq=mark.low_freq and mark.low_freq * slower,
            high_freq=mark.high_freq and mark.high_freq * slower,
        )
        for mark in annotation
    )
    return Recording(audio, Annotation(marks))


def _examples_per_class(annotations: Iterable[Annotation]) -> Counter[str]:
    """Each timed event counts, and each class that a recording holds without times."""
    counts: Counter[str] = Counter()
    for annotation in annotations:
        counts += Counter(event.label for event in annotation.events) | Counter(annotation.labels)
    return counts
