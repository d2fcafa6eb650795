"""The summary of the `annotate` target, and a page that needs no other file."""

import base64
import io
from datetime import tzinfo
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from earmark.applying import DETECT_COLUMNS, Outcome, as_frame, problems
from earmark.errors import InputError
from earmark.events.plots import draw_classes, save_figure
from earmark.files import write_text
from earmark.monitoring.activity import draw_activity
from earmark.monitoring.finds import Find, draw_find, extremes
from earmark.monitoring.summary import summary_text
from earmark.monitoring.survey import Survey
from earmark.monitoring.template import PAGE
from earmark.trained import Model

_FINDS, _MOST_FINDS = 5, 600  # the surest or least sure of a class; all on the page
_MOST_LINES = 200


def write_report(
    model: Model,
    estimate: str,
    outcomes: list[Outcome],
    table: Path,
    page: Path,
    by: str | None = None,
    bout: float | None = None,
    timezone: str | tzinfo | None = None,
    clock: str | tzinfo | None = None,
) -> None:
    """Write the summary and the page. A recording that could not be searched is in neither.

    Args:
        model: The model that found the events.
        estimate: Its table of classes, as `train` prints it.
        outcomes: Each recording's events.
        table: The file for the summary.
        page: The HTML file.
        by: As for `summarize`. By default, by hour if any recording has a known start.
        bout, timezone, clock: As for `summarize`.
    """
    searched = [outcome._replace(problem=None) for outcome in outcomes if outcome.read]
    events, audio = as_frame(searched, DETECT_COLUMNS), [one.source.audio for one in searched]
    survey = Survey(events, audio, bout, timezone, clock, model.classes)
    each = survey.table("recording")
    starts = each.start.dropna().str[:10]
    hours = survey.table("hour") if len(starts) else None
    by = by or ("hour" if len(starts) else "recording")
    ready = {"recording": each, "hour": hours}.get(by)
    write_text(table, summary_text(survey.table(by) if ready is None else ready, table))

    notes = [*problems(outcomes), *survey.problems, *survey.remarks(by)]
    print("".join(f"{note}\n" for note in notes), end="")
    if len(notes) > _MOST_LINES:
        notes[_MOST_LINES:] = [f"The log has {len(notes) - _MOST_LINES:,} more."]
    chosen = extremes(searched, max(1, min(_FINDS, _MOST_FINDS // (2 * len(model.classes)))))
    finds = {
        name: [[_card(find, model) for find in kind] for kind in chosen.get(name, ())]
        for name in model.classes
    }
    templates = draw_classes(model.classes, model.fitted.templates(), model.features)
    jinja = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    jinja.filters |= {"number": "{:,}".format, "counted": _counted, "span": _span}
    text = jinja.from_string(PAGE).render(
        unit="Event" if bout is None else "Bout",
        totals=_totals(each),
        sites=_sites(each),
        dates=(starts.min(), starts.max()) if len(starts) else None,
        notes=notes,
        activity=None if hours is None else _figure_source(draw_activity(hours)),
        method=model.method,
        estimate=estimate,
        templates=_figure_source(templates),
        finds=finds,
    )
    write_text(page, text)


def _totals(each: pd.DataFrame) -> pd.DataFrame:
    classes = each.assign(recordings=each.events > 0).groupby("event_label")
    return classes[["events", "seconds", "recorded", "recordings"]].sum()


def _sites(each: pd.DataFrame) -> pd.DataFrame:
    files = each.groupby(["site", "filename"]).agg({"events": "sum", "recorded": "first"})
    return files.assign(recordings=1).groupby("site").sum()


def _card(find: Find, model: Model) -> dict[str, Any]:
    card = {"event": find.event, "path": Path(find.outcome.source.name).absolute()}
    try:
        picture = draw_find(find, model.features)
    except InputError as error:
        return card | {"source": None, "remark": f"not drawn: {error}"}
    return card | {
        "source": _source(picture.png),
        "left": f"{picture.left:.1%}",
        "right": f"{1 - picture.right:.1%}",
        "remark": f"up to {picture.top_hertz / 1000:.3g} kHz",
    }


def _figure_source(figure: Figure) -> str:
    save_figure(figure, png := io.BytesIO(), ".png")
    return _source(png.getvalue())


def _source(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _span(seconds: float) -> str:
    unit, length = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{seconds / length:,.1f} {unit}"
