"""The event detection tasks of DCASE 2013 and 2016: isolated events, and scenes with their labels.

Files are found by their names, at any depth. Fetching leaves the isolated events in `clips/`, and
an index of the scenes. The config's `source` replaces archive.org with a mirror of its layout, or
names a local copy: a folder of the archives, unpacked or not, or one archive of everything.
"""

import json
import re
import shutil
from functools import partial
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import numpy as np
import soundfile

from earmark.audio.finding import find_audio
from earmark.audio.reading import measure, sample_blocks
from earmark.errors import InputError, refuse
from earmark.labels.annotation import Annotation, Event, Recording
from earmark.labels.clips import read_clips
from earmark.labels.label_files import read_sheet
from earmark_study.datasets.dataset import Dataset, Source
from earmark_study.datasets.dcase_scenes import DEVELOPMENT, TEST, SceneFile, SceneSet
from earmark_study.datasets.download import fetch, forget, refusal, unpack

ARCHIVE = "https://archive.org"
ITEMS_2013: dict[str, str | None] = {
    f"dcase2013_event_detection_{part}": None
    for part in ("training", "development", "development_OS", "testset_OL", "testset_OS")
}
ITEMS_2016: dict[str, str | None] = {
    "dcase2016_task2_train_dev": "4e1b5e8887159193e8624dec801eb9e7",
    "dcase2016_task2_test_public": "ac98768b39a08fc0c6c2ddd15a981dd7",
}
_CLIP = re.compile(r"(?!script|test)([A-Za-z]+)\d+")
_TEST = re.compile(r"(?<![a-z])test", re.IGNORECASE)
_CONDITION = re.compile(r"(?:snr|ebr_)(-?\d+)_(low|med|high|nec_\d+_poly_\d)")
_SPELLINGS = {"keysDrop": "keys", "med": "medium"}


def clips(folder: Path) -> list[Recording]:
    """The isolated events in a fetched `folder`."""
    return read_clips(folder / "clips")


def _fetch(origin: str, items: dict[str, str | None], folder: Path, source: Source) -> None:
    raw = folder / "raw"
    raw.mkdir(parents=True)
    _fetch_items(items, raw, source)

    # By split and name. Corrected files sort last, and so replace their first versions.
    def key(path: Path, name: str) -> tuple[str, str]:
        return TEST if _TEST.search(str(path.relative_to(raw))) else DEVELOPMENT, name

    def correction(path: Path) -> tuple[bool, bool, Path]:
        return "_v2" in path.name, "_v2" in str(path.relative_to(raw)), path

    annotations: dict[tuple[str, str], dict[str, Path]] = {}
    for path in sorted(raw.rglob("[!.]*.txt"), key=correction):
        name, annotator = _parts(path)
        annotations.setdefault(key(path, name), {})[annotator] = path
    waves = [path for path in find_audio(raw) if "bformat" not in str(path.relative_to(raw))]
    audio = {key(path, _parts(path)[0]): path for path in sorted(waves, key=correction)}

    training, scenes = [], []
    for (split, name), path in sorted(audio.items()):
        files = sorted(annotations.get((split, name), {}).values())
        if split == DEVELOPMENT and (match := _CLIP.fullmatch(name)):
            label = _SPELLINGS.get(match[1], match[1])
            training.append(_isolated(path, label, files, folder / "clips" / label))
        elif files:
            condition = _condition(name, "_OS" in str(path.relative_to(raw)))
            scenes.append(SceneFile(str(path), split, *condition, list(map(_events, files))))
    if not training or not any(scene.split == DEVELOPMENT for scene in scenes):
        missing = "annotated development scenes" if training else "isolated events"
        raise refusal(source.location or ARCHIVE, f"it holds no {missing} of {origin}")
    SceneSet(origin, training, scenes).save(folder)


def _fetch_items(items: dict[str, str | None], folder: Path, source: Source) -> None:
    """Unpack each item below `folder`. One that has an MD5 here is a single zip of its own name.

    A mirror or a copy may lack the items with test scenes.
    """
    location = source.location or ARCHIVE
    if location.lower().endswith(".zip"):
        unpack(location, folder, source.cache, source.checksum)
    elif source.checksum:
        raise InputError("config, checksum: applies only if `source` is one zip archive")
    elif "://" not in location:
        unpack(location, folder, source.cache)
        for archive in sorted(folder.rglob("[!.]*.zip")):
            if _wanted(archive.name):
                unpack(str(archive), archive.with_suffix(""), source.cache)
            archive.unlink()
    else:
        for item, md5 in items.items():
            try:
                _fetch_item(location.rstrip("/"), item, md5, folder / item, source.cache)
            except InputError as error:
                if not (source.location and "test" in item and "404 Client Error" in str(error)):
                    raise
                shutil.rmtree(folder / item, ignore_errors=True)
                print(f"{location} has no {item}: going on without its test scenes.")


def _fetch_item(base: str, item: str, md5: str | None, folder: Path, cache: Path) -> None:
    # A mirror may have packed the same files anew, so the published MD5 is for archive.org alone.
    files = {f"{item}.zip": md5 if base == ARCHIVE else None} if md5 else _listed(base, item, cache)
    for name, checksum in files.items():
        address, checksum = f"{base}/download/{item}/{quote(name)}", checksum and f"md5:{checksum}"
        if name.lower().endswith(".zip"):
            unpack(address, folder / name[:-4], cache, checksum)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(fetch(address, cache, checksum), folder / name)


def _listed(base: str, item: str, cache: Path) -> dict[str, str | None]:
    """The item's archives, audio and annotations, with their MD5s."""
    address = f"{base}/metadata/{item}"
    listing = fetch(address, cache).read_bytes()
    forget(address, cache)  # a listing can change, and has no checksum to tell
    try:
        files = {file["name"]: file.get("md5") for file in json.loads(listing)["files"]}
        paths = list(map(PureWindowsPath, files))
    except ValueError, KeyError, TypeError:
        raise refusal(address, "it lists no files") from None
    if any(path.anchor or ".." in path.parts for path in paths):
        raise refusal(address, "a file's name points outside the folder")
    return {name: md5 for name, md5 in files.items() if _wanted(name)}


def _wanted(name: str) -> bool:
    """The four-channel recordings are large, and the paper did not use them."""
    return name.lower().endswith((".zip", ".wav", ".txt")) and "bformat" not in name.lower()


def _parts(path: Path) -> tuple[str, str]:
    """The recording that a file is about, and the annotator."""
    name, *marks = re.split(r"_(?=bdm$|sid$)", path.stem.removesuffix("_v2"))
    return name, "".join(marks)


def _condition(name: str, synthetic: bool) -> tuple[int | None, str | None]:
    if match := _CONDITION.search(name):
        return int(match[1]), _SPELLINGS.get(match[2], match[2])
    return None, "mixed" if synthetic else None


def _events(path: Path) -> list[Event]:
    sheet = read_sheet(path)
    refuse(sheet.problems())
    events = [event for entry in sheet.entries for event in entry.annotation.events]
    return sorted(Event(start, end, _SPELLINGS.get(label, label)) for start, end, label in events)


def _isolated(path: Path, label: str, annotations: list[Path], folder: Path) -> Recording:
    """Put the event into `folder`. As in the paper, it lasts as long as either annotator says."""
    folder.mkdir(parents=True, exist_ok=True)
    if not annotations:
        return Recording(Path(shutil.move(path, folder)), Annotation.of_labels([label], "clip"))
    times = np.concatenate([_times(file) for file in annotations])
    event, rate = Event(float(times.min()), float(times.max()), label), measure(path)[1]
    samples = np.concatenate(list(sample_blocks(path)))
    cut = samples[round(event.onset * rate) : round(event.offset * rate)]
    soundfile.write(folder / f"{path.stem}.wav", cut, rate, "FLOAT")
    return Recording(path, Annotation.of_events([event]))


def _times(path: Path) -> np.ndarray:
    try:
        times = np.array(path.read_text().split(), float)
    except ValueError:
        times = np.zeros(0)
    if len(times) < 2 or not 0 <= times.min() < times.max() < np.inf:
        raise InputError(f"{path}, line 1: expected an onset and an offset in seconds")
    return times


DCASE_2013 = Dataset(
    "The event detection task of DCASE 2013, by the Centre for Digital Music at Queen Mary "
    "University of London and IRCAM (CC BY 4.0): office sounds, live and in synthetic scenes.",
    partial(_fetch, "dcase2013", ITEMS_2013),
    clips,
)
DCASE_2016 = Dataset(
    "Task 2 of DCASE 2016, by Grégoire Lafay of IRCCYN (CC BY 3.0): isolated office sounds, and "
    "scenes that were mixed from such sounds.",
    partial(_fetch, "dcase2016", ITEMS_2016),
    clips,
)
