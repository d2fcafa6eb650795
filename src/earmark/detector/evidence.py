"""What speaks for and against a candidate, as the columns that calibration weighs."""

from collections.abc import Sequence

import numpy as np

from earmark.detector.decoding import Candidate, Durations
from earmark.detector.settings import Settings
from earmark.detector.verifier import Opinion

NAMES = ("activity", "verifier", "any class", "onset", "odd duration", "novelty", "rival's lead")
_SUREST_ONSET, _MOST_ODD, _MOST_LEAD = 2.5, 1.5, 4.0


def evidence(
    candidates: Sequence[Candidate],
    opinion: Opinion,
    prominences: np.ndarray,
    durations: Durations,
    settings: Settings,
) -> np.ndarray:
    """Candidates × `NAMES`. A column is about 0 where it says nothing.

    Args:
        candidates: From the network.
        opinion: The verifier's, on each.
        prominences: How far each rises over its background, in dB.
        durations: Of the classes.
        settings: The method's constants.
    """
    starts, stops, rows, activity, onsets, _ = map(np.array, zip(*candidates, strict=True))
    own, brevity = (np.arange(len(rows)), rows), durations.brevity(settings)[rows]
    # The features of a long, faint event are mostly those of its background.
    faintness = np.interp(prominences, settings.faint_and_clear, (1, 0))
    trust = (1 - settings.faint_distrust * faintness * (1 - brevity)).clip(0)
    stretch = np.log((stops - starts) / durations.usual[rows])
    stretch = np.where(durations.lasting[rows], np.minimum(stretch, 0), stretch)
    allowed = np.maximum(settings.duration_margin, 2 * durations.spread[rows])
    by_class = np.stack([activity, opinion.outputs], axis=2) @ settings.evidence_weights[:2]
    columns = [
        activity[own],
        trust * (opinion.outputs[own] - 0.5),
        trust * (opinion.outputs.sum(axis=1).clip(0, 1) - 0.9),
        trust * brevity * (onsets.clip(-4, _SUREST_ONSET) - _SUREST_ONSET),
        (np.abs(stretch) - allowed).clip(0, _MOST_ODD),
        trust * (opinion.novelty - settings.novelty_margin).clip(0),
        (by_class.max(axis=1) - by_class[own]).clip(0, _MOST_LEAD),
    ]
    return np.stack(columns, axis=1)
