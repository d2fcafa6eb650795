"""Where results go. Nothing is written until all of it is ready."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import InputError
from earmark.files import atomic
from earmark.labels.annotation import Detection
from earmark.labels.audacity import audacity_text
from earmark.labels.label_files import folded
from earmark.labels.protecting import protect
from earmark.labels.raven import raven_text
from earmark.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from earmark.applying import Outcome, Row, Source
    from earmark.trained import Model

_ENDINGS = {"audacity": ".txt", "raven": ".Table.1.selections.txt"}
_PICTURES = (".png", ".svg", ".pdf")


def check(
    outputs: Iterable[Path | None], model: "Model", model_file: Path, sources: "list[Source]"
) -> None:
    inputs = [model_file, *model.training.get("data", []), *(source.name for source in sources)]
    protect(filter(None, outputs), map(Path, inputs))


def write(texts: Mapping[Path | None, str], figures: "Iterable[tuple[Path, Figure]]" = ()) -> None:
    """Write each text and figure to its file. The file `None` is standard output."""
    data = {path: text.encode(errors="surrogateescape") for path, text in texts.items()}
    with ExitStack() as drafts:
        for path, figure in figures:
            from earmark.events.plots import save_figure

            save_figure(figure, drafts.enter_context(atomic(path)), path.suffix)
        for place in filter(None, data):
            drafts.enter_context(atomic(place)).write_bytes(data[place])
    if None in data:
        sys.stdout.buffer.write(data[None])
        sys.stdout.buffer.flush()


def label_files(
    output: Path | None, form: str, audio: Sequence[Path], sources: "list[Source]"
) -> Sequence[Path | None]:
    """One place for each source."""
    if output and _is_folder(output):
        return _in_folder(output, _ENDINGS[form], audio, sources)
    if len(sources) > 1:
        raise InputError(
            f"--format {form} writes a file for each of the {len(sources)} recordings; "
            "name a folder for them with -o"
        )
    return [output]


def picture_files(plot: Path, audio: Sequence[Path], sources: "list[Source]") -> list[Path]:
    if _is_folder(plot):
        return _in_folder(plot, ".png", audio, sources)
    if len(sources) > 1:
        raise InputError(f"--plot draws each of the {len(sources)} recordings; name a folder")
    return [_picture(plot)]


def _picture(path: Path) -> Path:
    if path.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot takes a name that ends in {', '.join(_PICTURES)}, not {path}")
    return path


def _is_folder(path: Path) -> bool:
    """A new name with no suffix is taken for a folder; `found.2027` has none."""
    return path.is_dir() if path.exists() else not path.suffix[1:].isalpha()


def _in_folder(
    folder: Path, ending: str, audio: Sequence[Path], sources: "list[Source]"
) -> list[Path]:
    """The recordings' own folders are repeated below `folder`, so that equal names stay apart."""
    top = os.path.commonpath([_full(path if path.is_dir() else path.parent) for path in audio])
    names = [_full(Path(source.name)).relative_to(top) for source in sources]
    stems = [folded(name.parent / name.stem) for name in names]
    counts = Counter(stems)
    return [
        folder / name.parent / ((name.stem if counts[stem] == 1 else name.name) + ending)
        for name, stem in zip(names, stems, strict=True)
    ]


def _full(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def label_text(form: str, rows: "Sequence[Row]") -> str:
    return (audacity_text if form == "audacity" else raven_text)(map(Detection._make, rows))


def timelines(
    places: list[Path], outcomes: "list[Outcome]", model: "Model"
) -> "Iterator[tuple[Path, Figure]]":
    if not places:
        return
    from earmark.events.plots import draw_timeline

    with progress("Drawing", len(places)) as advance:
        for place, (source, rows, problem) in zip(places, outcomes, strict=True):
            if not problem:
                yield place, draw_timeline(source.audio, model.features, rows, title=source.name)
            advance(1)


def portraits(plot: Path | None, model: "Model") -> "Iterator[tuple[Path, Figure]]":
    if plot:
        from earmark.events.plots import draw_classes

        yield _picture(plot), draw_classes(model.classes, model.fitted.portraits(), model.features)
