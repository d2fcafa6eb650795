"""Held-out precision and recall of `detect` for each class, or why they cannot be known.

They are counted against people's labels alone, at the default threshold. Each range is a Wilson
score interval, which allows for the number of events, but not for other places and recorders.
"""

import numpy as np
from scipy.special import ndtri

from earmark.detector.assessment import Assessment
from earmark.detector.calibration import Source
from earmark.detector.settings import Settings
from earmark.detector.spans import matched
from earmark.detector.training_set import TrainingSet
from earmark.model import Performance, Share

_CLIPS = "Clips do not show how a sound is found in recordings. Mark it in one, all through"
_FEW = "Too few labels to test on some. Label ten or more, or every one in a few recordings"
_INCOMPLETE = "Unmarked finds may be right. Mark every one in a stretch, and say it is checked"
_INCOMPLETE_LISTS = "The lists seem to leave some out. List it wherever it occurs"
_NEVER_FOUND = "It was not found in any held-out recording. Label it in more recordings"
_BY_RECORDING = "Counted by recording, as lists have no times"


def performance(
    data: TrainingSet, held_out: Assessment | None, settings: Settings
) -> dict[str, Performance]:
    """By class.

    Args:
        data: The training audio and its labels.
        held_out: The candidates, each found and judged without its own fold, if there were enough
            labels for that to mean anything.
        settings: The method's constants.
    """
    marks = data.timed_marks
    in_recordings = np.isin(range(len(data.classes)), marks[:, 2]) | data.listed.any(axis=0)
    unknown = [Performance(None, None, _FEW if known else _CLIPS) for known in in_recordings]
    if not held_out:
        return dict(zip(data.classes, unknown, strict=True))
    seen, complete = held_out.seen, held_out.completeness.complete
    found, classes = held_out.logits >= 0, len(data.classes)
    hit = matched(marks, held_out.finds.events[found], settings.match)
    fired = np.bincount(seen.bags, found, len(seen.rows)) > 0
    graded = fired & complete[seen.sources, seen.rows]
    in_list = seen.sources == Source.LISTS
    lists = data.listed[[take.is_whole for take in data.takes]].sum(axis=0)

    def per_class(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=classes)

    labels = per_class(marks[:, 2]) + lists
    recalled = per_class(marks[hit, 2]) + per_class(seen.rows[in_list & fired & seen.labelled])
    finds, right = per_class(seen.rows[graded]), per_class(seen.rows[graded & seen.labelled])
    # Verdicts on chosen finds, and recordings that hold nothing, are no fair sample of the finds.
    fair = per_class(seen.rows[seen.labelled & complete[seen.sources, seen.rows]])

    def of_class(row: int) -> Performance:
        if held_out.lone[row] or labels[row] < settings.fewest_to_estimate:
            return unknown[row]
        recall = _share(recalled[row], labels[row], settings)
        note = _BY_RECORDING if lists[row] else "" if finds[row] else _NEVER_FOUND
        if fair[row] < settings.fewest_to_estimate and fair[row] < labels[row] / 2:
            return Performance(None, recall, _INCOMPLETE_LISTS if lists[row] else _INCOMPLETE)
        return Performance(_share(right[row], finds[row], settings), recall, note)

    return {name: of_class(row) for row, name in enumerate(data.classes)}


def _share(hits: int, trials: int, settings: Settings) -> Share | None:
    if not trials:
        return None
    z = ndtri((1 + settings.confidence) / 2)
    centre = (hits + z * z / 2) / (trials + z * z)
    radius = z * np.sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return Share(
        *(round(float(x), 3) + 0 for x in (hits / trials, centre - radius, centre + radius))
    )
