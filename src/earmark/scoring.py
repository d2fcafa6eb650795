"""Found events against true ones, as the tables that `earmark score` and `earmark.score` give."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from earmark.errors import InputError
from earmark.events.comparing import Aligned, align
from earmark.events.curves import Curve, class_curves
from earmark.events.matching import RULES, Rule
from earmark.events.metrics import Score, rates, score_events
from earmark.labels.frames import Data
from earmark.model import DEFAULT_THRESHOLD

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_COUNTS = ("true", "found", "hits")
CLASS_COLUMNS = ("event_label", *Score._fields[1:], *_COUNTS, "best_threshold", "best_f")

Rows = tuple[Sequence[str], list[tuple[Any, ...]]]  # the names of the columns, and the rows


def score(
    reference: Data,
    estimate: Data,
    *,
    per_class: bool = False,
    match: str = "onset",
    label_column: str | None = None,
    label: str | None = None,
) -> "pd.DataFrame":
    """Compare found events with true ones.

    Args:
        reference: The true events: a DataFrame or a table with `filename`, `onset`, `offset` and
            `event_label`, an Audacity or Raven label file, or a folder of label files. The file
            names in a DataFrame are relative to the working folder. One without `filename` stands
            for a single recording.
        estimate: The found events in any of those forms, such as the result of `Model.detect`.
        per_class: Whether to give a row for each class in place of one for each metric.
        match: When an event of the right class is a hit. `onset`: the onsets are within 100 ms.
            `overlap`: the intersection over union is at least 0.3, which suits vague onsets.
        label_column: The column of labels, where a table has several.
        label: The class of the events that have no label.

    Returns:
        The columns `metric`, `precision`, `recall` and `f` (in percent), and `aeer` (errors per
        true event). The row `event` is the usual one to quote. `frame` counts 10 ms frames, `class`
        averages over the classes, and the rows that end in `-offset` also check the offsets.

        With `per_class`, the `event` metric by `event_label`, the counts `true`, `found` and
        `hits`, and, if the estimate has scores, the `best_threshold` and its `best_f`.

    Example:
        >>> found = model.detect("checked", threshold=0.1)
        >>> table = earmark.score("checked/events.tsv", found, per_class=True)
        >>> model.thresholds = table.set_index("event_label").best_threshold.dropna().to_dict()
    """
    import pandas as pd

    rule = _rule(match)
    sides = align(reference, estimate, label_column, label, with_scores=per_class)
    columns, rows = class_rows(curves_of(sides, rule)) if per_class else metric_rows(sides, rule)
    types = dict.fromkeys(columns, float) | {columns[0]: str}
    counts = dict.fromkeys(_COUNTS if per_class else (), int)
    return pd.DataFrame(rows, columns=list(columns)).astype(types | counts)


def plot_precision_recall(
    reference: Data,
    estimate: Data,
    *,
    match: str = "onset",
    label_column: str | None = None,
    label: str | None = None,
) -> "Figure":
    """Draw precision against recall, with the best threshold of each class.

    The arguments are those of `score`. The `estimate` needs the column `score`, and the curves
    reach only as far as the threshold that it was found with, so detect with a low one.

    Returns:
        A Matplotlib figure. A notebook shows it, and its `savefig` writes it to a file.

    Example:
        >>> earmark.plot_precision_recall(truth, model.detect("checked", threshold=0.1))
    """
    from earmark.events.plots import draw_curves

    rule = _rule(match)
    sides = align(reference, estimate, label_column, label, with_scores=True)
    require_scores(sides)
    return draw_curves(curves_of(sides, rule))


def metric_rows(sides: Aligned, rule: Rule) -> Rows:
    """A row for each metric, when the `sides` are matched by this `rule`."""
    scores = score_events(sides.references, sides.without_scores(), rule)
    return Score._fields, [(metric, *map(_rounded, values)) for metric, *values in scores]


def curves_of(sides: Aligned, rule: Rule) -> dict[str, Curve]:
    """A curve for each class, when the `sides` are matched by this `rule`."""
    return class_curves(sides.references, sides.estimates, rule, DEFAULT_THRESHOLD)


def class_rows(curves: dict[str, Curve]) -> Rows:
    """A row for each of the `curves`. What is not known is None."""
    rows = []
    for name, curve in curves.items():
        found, hits = int(curve.found.max(initial=0)), int(curve.hits.max(initial=0))
        figures = map(_rounded, rates(hits, curve.true, found))
        best: tuple[float | None, ...] = (None, None)
        if (place := curve.best) is not None:
            best = (round(curve.threshold(place), 6), _rounded(curve.f[place]))
        rows.append((name, *figures, curve.true, found, hits, *best))
    return CLASS_COLUMNS, rows


def require_scores(sides: Aligned) -> None:
    """Refuse `sides` of which no curves can be drawn."""
    if any(event.score is None for events in sides.estimates.values() for event in events):
        raise InputError(
            f"{sides.estimate_name}: precision against recall needs a number in the column score "
            "for every event, as in the tables and Raven files that detect writes"
        )


def _rule(match: str) -> Rule:
    if match not in RULES:
        raise InputError(f"match is {' or '.join(map(repr, RULES))}, not {match!r}")
    return RULES[match]


def _rounded(value: float) -> float:
    return round(float(value), 3)
