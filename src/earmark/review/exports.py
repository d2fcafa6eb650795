"""The results as files to download. The events are those that `detect` gives with the model."""

import copy
import io
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.applying import DETECT_COLUMNS
from earmark.labels.annotation import Detection
from earmark.labels.tables import table_text
from earmark.labels.writing import FORMS, full, named_after
from earmark.review.finds import Search, above, by_recording, unpacked
from earmark.review.library import Library
from earmark.trained import Model


class Download(NamedTuple):
    name: str
    content: bytes


def model_file(model: Model, thresholds: dict[str, float], data: list[Path]) -> Download:
    """The `model` with these `thresholds`, and with the label files in `data` as its sources."""
    fitted = copy.copy(model.fitted)
    fitted.thresholds = thresholds
    sources = [*model.training.get("data", []), *(str(full(path)) for path in data)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.earmark")
        Model(fitted, model.training | {"data": list(dict.fromkeys(sources))}).save(path)
        return Download(path.name, path.read_bytes())


def events(form: str, search: Search, thresholds: dict[str, float], library: Library) -> Download:
    """The events of the recordings that have been searched to their ends.

    Args:
        form: `table`, or one of `FORMS` for a ZIP archive with a file for each recording.
        search: While it is not done, the download's name says so.
        thresholds: For every class.
        library: The recordings.
    """
    finished = sorted(set(np.flatnonzero(np.isinf(search.reached)).tolist()) - search.unread)
    is_partial = len(finished) + len(search.unread) < len(library)
    stem = f"-only-{len(finished)}-of-{len(library)}-recordings" if is_partial else ""
    finds, classes = search.finds(), search.model.classes
    finds = finds[above(finds, search.model, thresholds)]
    places = dict(by_recording(finds))

    def found(number: int) -> list[Detection]:
        return sorted(unpacked(finds[places.get(number, slice(0))], classes))

    if form == "table":
        # A download may land anywhere, so the names are absolute.
        paths = {number: full(library.paths[number]).as_posix() for number in finished}
        rows = ((path, *one[:4]) for number, path in paths.items() for one in found(number))
        return Download(f"events{stem}.tsv", _encoded(table_text(DETECT_COLUMNS, rows)))
    names, packed = named_after(library.names, FORMS[form].ending), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in finished:
            text = FORMS[form].text(found(number), library.sources[number].name)
            name = _encoded(names[number].as_posix()).decode(errors="backslashreplace")
            archive.writestr(name, _encoded(text))
    return Download(f"{form}{stem}.zip", packed.getvalue())


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
