"""The scenes of a detection study as files, and the audio that its methods may learn from."""

from pathlib import Path
from typing import NamedTuple, Self

from earmark.files import read_json, write_json
from earmark.labels.annotation import Annotation, Event, Mark, Recording

INDEX = "scenes.json"
DEVELOPMENT, TEST = "development", "test"


class SceneFile(NamedTuple):
    """A live recording has no `snr` and no `density`. Each annotator gives one reference."""

    path: str
    split: str
    snr: float | None
    density: str | None
    references: list[list[Event]]

    @property
    def live(self) -> bool:
        return self.snr is None and self.density is None


class SceneSet(NamedTuple):
    """`origin` is the DCASE dataset that the scenes came with, or None if they were built here."""

    origin: str | None
    training: list[Recording]
    scenes: list[SceneFile]

    def save(self, folder: Path) -> None:
        """Write the index into `folder`."""
        training = [(one.name, list(one.annotation)) for one in self.training]
        write_json(folder / INDEX, [self.origin, training, self.scenes])

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """What `save` wrote into `folder`."""
        origin, training, scenes = read_json(Path(folder, INDEX))
        return cls(
            origin,
            [Recording(Path(path), Annotation(map(Mark._make, marks))) for path, marks in training],
            [
                SceneFile._make([*facts, [list(map(Event._make, rows)) for rows in references]])
                for *facts, references in scenes
            ],
        )
