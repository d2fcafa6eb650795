"""Which reader a label file needs, and which recording its name stands for."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from earmark.audio.finding import is_audio
from earmark.errors import InputError
from earmark.labels import label_studio, raven, tables
from earmark.labels.audacity import read_audacity
from earmark.labels.sheet import NotLabelsError, Sheet, read_text

SUFFIXES = (".txt", ".csv", ".tsv", ".json")
# What Raven and BirdNET put between a recording's name and the suffix, and what people do.
_PROGRAMS = re.compile(r"(\.Table\.\d+\.selections|\.BirdNET\.(selection\.table|results.*))$", re.I)
_PEOPLE = re.compile(r"[._ -](selections|audacity|labels?|annotations?)$", re.I)
_RAVEN = re.compile(r"selection(s|\.table)\.txt$", re.I)


def read_sheet(
    path: Path,
    label_column: str | None = None,
    label: str | None = None,
    most_bytes: int | None = None,
) -> Sheet:
    """The entries and problems of any label file `path`. The arguments are those of `Sheet`.

    `most_bytes` is another limit on the file's size than that for training.
    """
    if is_audio(path):
        raise InputError(f"{path}: is audio; give a table of labels, or a folder")
    sheet = Sheet(path, label_column, label, read_text(path, most_bytes) if most_bytes else None)
    if path.suffix.lower() == ".json":
        label_studio.read_json(sheet)
        return sheet
    headers, lines = list(sheet.possible_headers()), [*sheet.lines, ""]
    exports = (one for one in headers if label_studio.is_header(one, lines[one.line]))
    if header := next(filter(raven.is_header, headers), None):
        raven.read_raven(sheet, header)
    elif header := next(exports, None):
        label_studio.read_csv(sheet, header)
    elif header := tables.find_header(sheet, headers):
        tables.read_table(sheet, header)
    elif path.suffix.lower() == ".txt" or any(map(str.strip, sheet.lines)):
        read_audacity(sheet)
    else:
        raise NotLabelsError(f"{path}: is empty")
    return sheet


def holds_labels(path: Path) -> bool:
    """Whether the content of `path` is meant as labels, be it faulty, and is no note or result."""
    if not (path.suffix.lower() in SUFFIXES and path.is_file()):
        return False
    try:
        sheet = read_sheet(path)
    except InputError as error:
        return is_raven_name(path) or not isinstance(error, NotLabelsError)
    if sheet.header or sheet.names_files:
        return not sheet.is_result
    # A note may have a line or two that start with numbers.
    return 2 * sum(bool(entry.annotation) for entry in sheet.entries) > len(sheet.entries)


def is_raven_name(path: Path) -> bool:
    """Whether `path` is named as Raven and BirdNET name their selection tables."""
    return bool(_RAVEN.search(path.name))


def subjects(label_file: Path) -> list[Path]:
    """The recordings that `label_file` may be named after, the likeliest first.

    `take.txt` and `take.Table.1.selections.txt` give `take`, and `take.wav.csv` gives `take.wav`.
    In `take.Calls.selections.txt`, only the recordings can tell where the table's name begins.
    """
    stem = label_file.stem
    names = [_PROGRAMS.sub("", stem)]
    if names == [stem] and _PEOPLE.search(stem):
        bare = _PEOPLE.sub("", stem)
        dots = re.finditer(r"\.(?!\d)", bare) if is_raven_name(label_file) else ()
        names += [bare, *reversed([bare[: dot.start()] for dot in dots])]
    return [label_file.parent / name for name in names if name] or [label_file]


def folded(name: str | Path) -> str:
    """`name` as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def pair(files: Iterable[Path]) -> dict[Path, list[Path]]:
    """For each recording among `files` that has any, the label files that are named after it."""
    files = list(files)
    recordings = list(filter(is_audio, files))
    names = {folded(name) for path in recordings for name in (path, path.with_suffix(""))}
    about: dict[str, dict[Path, Path]] = {}
    for file in (file for file in files if file.suffix.lower() in SUFFIXES):
        subject = next((one for one in subjects(file) if folded(one) in names), None)
        if subject and (file.suffix.lower() == ".txt" or holds_labels(file)):
            about.setdefault(folded(subject), {})[file] = subject
    pairs = {}
    for path in recordings:
        stem = path.with_suffix("")
        # `take.wav.txt` before `take.txt`, and that before `TAKE.txt`.
        if found := about.get(folded(path)) or about.get(folded(stem)):
            pairs[path] = [file for file in found if found[file] in (path, stem)] or list(found)
    return pairs
