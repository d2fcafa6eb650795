"""NAR: domestic sounds recorded by a Nao robot. The paper uses 20 of its 42 classes."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.audio.finding import find_audio
from earmark_study.datasets.dataset import Dataset, Source
from earmark_study.datasets.download import forget, refusal, unpack

ADDRESS = "http://perception.inrialpes.fr/Free_Access_Data/Data/NAR_Dataset/NAR_dataset.zip"

# The folders of Table 1's classes, and their numbers of clips.
CLASSES = {
    **dict.fromkeys(["alarmmicrowave", "alarmfridge", "closemicrowave", "openmicrowave"], 21),
    **dict.fromkeys(["drawer", "cuttlery", "toaster", "tap", "strugling", "chair"], 21),
    **dict.fromkeys(["fingerclap", "handclap", "tongue", "doorknock", "doorkey"], 20),
    **dict.fromkeys(["dooropen", "doorclose", "paper", "zipone", "ziptwo"], 20),
}


def fetch(folder: Path, source: Source) -> None:
    """Fill `folder` from `source`. No checksum is published; the classes' counts stand in."""
    location = source.location or ADDRESS
    folder.mkdir(parents=True)
    with TemporaryDirectory(dir=folder) as scratch:
        unpack(location, Path(scratch), source.cache, source.checksum)
        files = find_audio(Path(scratch))
        clips = {name: {f.name: f for f in files if f.parent.name == name} for name in CLASSES}
        for name, count in CLASSES.items():
            if (found := len(clips[name])) != count:
                forget(location, source.cache)
                raise refusal(location, f"NAR has {count} clips in {name}/, this has {found}")
        for name in CLASSES:
            (folder / name).mkdir()
            for path in clips[name].values():
                shutil.move(path, folder / name)


NAR = Dataset(
    "NAR, by the Perception team of INRIA: domestic sounds recorded by a Nao robot, in the 20 "
    "classes that Vuegen et al. use. It is for non-commercial research.",
    fetch,
)
