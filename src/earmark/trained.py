"""A trained model as users hold it: it takes any audio, gives tables, and can be saved."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark import applying, storage, suggesting
from earmark.audio.features import MelSettings
from earmark.labels.data import read_all
from earmark.labels.protecting import protect
from earmark.live import Stream
from earmark.model import Method, Performance, Threshold

if TYPE_CHECKING:
    import pandas as pd

_CLASSES_SHOWN = 8


@dataclass(eq=False)
class Model:
    fitted: Method
    training: dict[str, Any] = field(default_factory=dict)  # a summary of the data

    def __repr__(self) -> str:
        names = [*map(repr, self.classes[:_CLASSES_SHOWN]), "..."][: len(self.classes)]
        count = "1 class" if len(self.classes) == 1 else f"{len(self.classes)} classes"
        band = f"{self.features.low:,.0f} to {self.features.high:,.0f} Hz"
        return f"<Model of method {self.method}, {band}, {count}: {', '.join(names)}>"

    @property
    def method(self) -> str:
        return self.fitted.name

    @property
    def classes(self) -> list[str]:
        return self.fitted.classes

    @property
    def features(self) -> MelSettings:
        return self.fitted.features

    @property
    def estimate(self) -> dict[str, float]:
        """Per class, the cross-validated share found, from 0 to 1."""
        return self.fitted.estimate

    @property
    def performance(self) -> dict[str, Performance]:
        """Per class, the held-out precision and recall of `detect`, or why they are not known."""
        return self.fitted.performance

    @property
    def thresholds(self) -> dict[str, float]:
        """The thresholds that were chosen, by class. They can be changed, and are saved."""
        return self.fitted.thresholds

    @thresholds.setter
    def thresholds(self, chosen: dict[str, float]) -> None:
        self.fitted.thresholds_for(chosen)
        self.fitted.thresholds = dict(chosen)

    def save(self, path: str | Path) -> None:
        """Write the model to the one file `path`, which `earmark.load` opens."""
        protect([Path(path)], map(Path, self.training.get("data", [])))
        storage.save(self.fitted, self.training, Path(path))

    def classify(self, audio: Any) -> "pd.DataFrame":
        """The best class of each recording: `filename`, `event_label`, `score`.

        Args:
            audio: A file, a folder or (samples, rate), or a list of those. If some cannot be read,
                the `InputError` names them, and its `results` holds the rows of the others.
        """
        outcomes = applying.classify_each(self.fitted, applying.find_sources(audio))
        return applying.as_frame(outcomes, applying.CLASSIFY_COLUMNS)

    def detect(self, audio: Any, threshold: Threshold = None) -> "pd.DataFrame":
        """The events in each recording: `filename`, `onset`, `offset`, `event_label`, `score`.

        Args:
            audio: As for `classify`.
            threshold: From 0 to 1. A higher one gives fewer false alarms and more misses. A
                dict gives one for each class. By default, those in `thresholds`, or else 0.5.
        """
        outcomes = applying.detect_each(self.fitted, applying.find_sources(audio), threshold)
        return applying.as_frame(outcomes, applying.DETECT_COLUMNS)

    def stream(self, rate: float, threshold: Threshold = None) -> Stream:
        """`detect` for audio that is still arriving: `push` each chunk, and `flush` at the end.

        Args:
            rate: Of the samples, in Hz.
            threshold: As for `detect`.
        """
        return Stream(self.fitted, rate, threshold)

    def suggest(self, audio: Any, count: int = 20, labels: Any = None) -> "pd.DataFrame":
        """The events whose verdicts would teach the model most, in the columns of `detect`.

        Args:
            audio: As for `classify`.
            count: The most to give.
            labels: What is known already, as a table or a DataFrame. It is not asked again.
        """
        known = [] if labels is None else read_all(labels, may_be_empty=True)
        outcomes = suggesting.suggest_each(self.fitted, applying.find_sources(audio), known, count)
        return applying.as_frame(outcomes, applying.DETECT_COLUMNS)


def load(path: str | Path) -> Model:
    """Open the file that `Model.save` or `earmark train` wrote at `path`, in any release so far."""
    return Model(*storage.load(path))
