"""How an update's marks join the earlier marks of the same recording."""

from collections.abc import Iterator, Sequence

import numpy as np

from earmark.detector.spans import overlaps
from earmark.labels.annotation import NO_CLASS, Annotation, Mark

_MOSTLY = 0.5  # an intersection over union


def updated(old: Annotation, new: Annotation, seconds: float) -> Annotation:
    """The `new` marks, and the `old` ones that they do not replace, in a recording of `seconds`.

    A mark replaces one of its class that it mostly coincides with, whatever each says of it.
    A clip is one event of one class, so its new class replaces its old one.
    """
    earlier, later = list(old), list(new)
    pairs = zip(*overlaps(_times(earlier, seconds), _times(later, seconds)), strict=True)
    replaced = {earlier[i] for i, j, share in pairs if _replaces(later[j], earlier[i], share)}
    return Annotation(mark for mark in earlier if mark not in replaced or mark in new) | new


def for_known_classes(annotation: Annotation, classes: Sequence[str]) -> Annotation:
    """Whoever found none of these `classes` in a stretch was not listening for a later one."""

    def spelled_out(mark: Mark) -> Iterator[Mark]:
        labels = classes if mark.label is None and mark.presence == "absent" else [mark.label]
        return (mark._replace(label=label) for label in labels)

    return Annotation(one for mark in annotation for one in spelled_out(mark))


def _times(marks: Sequence[Mark], seconds: float) -> np.ndarray:
    """A point label gets a microsecond, so that it can overlap."""
    spans = [(mark.onset, max(min(mark.offset, seconds), mark.onset + 1e-6)) for mark in marks]
    return np.array(spans).reshape(-1, 2)


def _replaces(new: Mark, old: Mark, share: float) -> bool:
    if old.extent != "event" and (new.extent == old.extent == "clip" or new == NO_CLASS):
        return True
    # A point coincides with the event that it lies in, though not with a whole recording.
    is_point = any(mark.onset == mark.offset for mark in (new, old))
    timed = all(np.isfinite(mark.offset) for mark in (new, old))
    return new.label == old.label is not None and (share > _MOSTLY or (is_point and timed))
