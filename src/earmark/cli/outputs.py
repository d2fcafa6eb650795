"""Where results go. Each file is written whole or not at all, and none depends on another."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.audio.reading import salvaged
from earmark.errors import InputError, refuse
from earmark.files import atomic, write_text
from earmark.labels.annotation import Detection
from earmark.labels.protecting import protect
from earmark.labels.writing import FORMS, below_common, full, homes_of, named_after
from earmark.progress import progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from earmark.applying import Outcome, Row, Source
    from earmark.resuming import Store
    from earmark.trained import Model

_PICTURES = (".png", ".svg", ".pdf")


def check(
    outputs: Iterable[Path | None], model: Model, model_file: Path, sources: list[Source]
) -> None:
    """Refuse, before the work, outputs that cannot be written or that would replace an input.

    Args:
        outputs: The files to write. None is standard output.
        model: The model, which knows the data that it was trained on.
        model_file: Its file.
        sources: The recordings.
    """
    inputs = [model_file, *model.training.get("data", []), *(source.name for source in sources)]
    protect(filter(None, outputs), map(Path, inputs))


def write(texts: Mapping[Path | None, str]) -> None:
    """Write each text. All that fail are named together, once the others are written.

    Args:
        texts: By file. The file None is standard output.
    """
    failed = []
    for place, text in texts.items():
        if place is None:
            sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
            sys.stdout.buffer.flush()
            continue
        try:
            write_text(place, text)
        except OSError as error:
            failed.append(f"{place}: {error.strerror}")
    refuse(failed)


def finish(problems: Iterable[str], store: Store | None) -> None:
    """End a run. After a problem its work stays, so that the next run does only the rest.

    Args:
        problems: What could not be read or drawn.
        store: The run's finished work.
    """
    refuse(problems)
    if store:
        store.remove()


def label_files(
    output: Path | None, form: str, audio: Sequence[Path], sources: list[Source]
) -> Sequence[Path | None]:
    """One place for each source.

    Args:
        output: A file, a folder, or None for standard output.
        form: `audacity` or `raven`.
        audio: The files and folders that the user named.
        sources: The recordings in those.
    """
    if output and _is_folder(output):
        return _in_folder(output, FORMS[form].ending, audio, sources)
    if len(sources) > 1:
        raise InputError(
            f"--format {form} writes a file for each of the {len(sources)} recordings; "
            "name a folder for them with -o"
        )
    return [output]


def picture_files(plot: Path, audio: Sequence[Path], sources: list[Source]) -> list[Path]:
    """One place for each source.

    Args:
        plot: A picture's name, or a folder.
        audio: The files and folders that the user named.
        sources: The recordings in those.
    """
    if _is_folder(plot):
        return _in_folder(plot, ".png", audio, sources)
    if len(sources) > 1:
        raise InputError(f"--plot draws each of the {len(sources)} recordings; name a folder")
    return [picture_file(plot)]


def picture_file(path: Path) -> Path:
    """The same path, if it names a kind of picture that can be written.

    Args:
        path: What `--plot` was given.
    """
    if path.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot takes a name that ends in {', '.join(_PICTURES)}, not {path}")
    return path


def _is_folder(path: Path) -> bool:
    """A new name with no suffix is taken for a folder; `found.2027` has none."""
    return path.is_dir() if path.exists() else not path.suffix[1:].isalpha()


def _in_folder(
    folder: Path, ending: str, audio: Sequence[Path], sources: list[Source]
) -> list[Path]:
    """The recordings' own folders are repeated below `folder`, so that equal names stay apart."""
    names = below_common(homes_of(audio), [full(Path(source.name)) for source in sources])
    return [folder / name for name in named_after(names, ending)]


def label_text(form: str, rows: Sequence[Row], recording: str) -> str:
    """The text of one recording's label file.

    Args:
        form: `audacity` or `raven`.
        rows: Its events.
        recording: Its path.
    """
    return FORMS[form].text(map(Detection._make, rows), recording)


def draw_timelines(places: list[Path], outcomes: list[Outcome], model: Model) -> list[str]:
    """Draw each recording that was read, and give a line for each picture that failed.

    Args:
        places: A file for each recording.
        outcomes: The recordings and their events.
        model: The model that found them.
    """
    from earmark.events.plots import draw_timeline

    failed = []
    with progress("Drawing", len(places)) as advance:
        for place, ((name, audio), rows, _, read, _) in zip(places, outcomes, strict=True):
            if read:
                draw = partial(draw_timeline, salvaged(audio), model.features, rows, title=name)
                failed += save_picture(place, draw)
            advance(1)
    return failed


def draw_templates(plot: Path, model: Model) -> list[str]:
    """Draw the classes, and give a line if that fails.

    Args:
        plot: The picture's file.
        model: Whose classes.
    """
    from earmark.events.plots import draw_classes

    return save_picture(
        plot, lambda: draw_classes(model.classes, model.fitted.templates(), model.features)
    )


def save_picture(place: Path, draw: Callable[[], Figure]) -> list[str]:
    """Write the figure that `draw` gives to `place`, and give a line if that fails."""
    from earmark.events.plots import save_figure

    try:
        with atomic(place) as draft:
            save_figure(draw(), draft, place.suffix)
    except Exception as error:  # Matplotlib fails in many ways, and the other pictures go on
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return [f"{place}: could not be drawn ({' '.join(reason.split())})"]
    return []
