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
from earmark.trained import Model

_FINDS, _MOST_FINDS = 5, 600  # of either kind for a class; on the whole page
_MOST_LINES = 200

# It stands here so that the workflow, which follows imports, sees when it changes.
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What earmark found</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; color: #1c1e21; background: white;
         max-width: 66rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
  h3 { margin: 1.6rem 0 0 }
  h4 { margin: .5rem 0 .3rem; font-weight: normal; color: #555 }
  img { max-width: 100% }
  pre { white-space: pre-wrap; background: #f5f6f7; padding: .8rem }
  table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
  th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #eee }
  th:first-child, td:first-child { text-align: left; padding-left: 0 }
  .notes { background: #fff7e0; padding: .6rem .6rem .6rem 1.8rem }
  .finds { display: grid; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); gap: .7rem }
  figure { margin: 0; font-size: .75rem; line-height: 1.35; color: #555 }
  figure div { position: relative; border: 1px solid #ccc }
  figure img { display: block; width: 100%; height: 7rem }
  figure span { position: absolute; inset: 0; border: 2px solid #e8590c }
  figure b { color: #1c1e21; font-size: .9rem }
</style>
<h1>What earmark found</h1>
<p>{{ totals.events.sum() | counted(unit | lower) }} in {{ sites.recorded.sum() | span }} of audio:
{{ sites.recordings.sum() | counted("recording") }} from {{ sites | length | counted("site") }}
{%- if dates %}, {{ dates | unique | join(" to ") }}{% endif %}.</p>
{% if notes %}<ul class="notes">{% for note in notes %}<li>{{ note }}{% endfor %}</ul>{% endif %}
<table>
<tr><th>Class<th>{{ unit }}s<th>Per recorded hour<th>Total length<th>Recordings with it
{% for row in totals.itertuples() %}
<tr><td>{{ row.Index }}<td>{{ row.events | number }}
<td>{{ "{:,.1f}".format(3600 * row.events / row.recorded) }}
<td>{{ row.seconds | span }}<td>{{ row.recordings | number }}
{% endfor %}
</table>
{% if sites | length > 1 %}
<table>
<tr><th>Site<th>{{ unit }}s<th>Recordings<th>Audio
{% for row in sites.itertuples() %}
<tr><td>{{ row.Index }}<td>{{ row.events | number }}<td>{{ row.recordings | number }}
<td>{{ row.recorded | span }}
{% endfor %}
</table>
{% endif %}
<h2>Activity</h2>
{% if activity %}<img alt="Each class's events by hour and day" src="{{ activity }}">
{% else %}<p>No recording has a known start, so there is no picture by hour and day.</p>{% endif %}
<h2>The model</h2>
<p>The method is {{ method }}. This estimate comes from held-out training labels. Other places and
recorders may give other results, so look at the finds below.</p>
<pre>{{ estimate }}</pre>
<img alt="A spectrogram of each class" src="{{ portraits }}">
<h2>Finds</h2>
<p>The box marks the event. If the least sure finds are mostly right, a lower threshold may find
more. If they are mostly wrong, raise it, or add them to the labels with <code>present</code> =
<code>no</code>.</p>
{% for name, kinds in finds.items() %}
<h3>{{ name }}</h3>
{% for cards in kinds %}{% if cards %}
<h4>{{ "Surest" if loop.first else "Least sure" }}</h4>
<div class="finds">
{% for card in cards %}
<figure title="{{ card.path }}">
{% if card.source %}
<div><img alt="The spectrogram of this find" src="{{ card.source }}"><span
style="left: {{ card.left }}; right: {{ card.right }}"></span></div>
{% endif %}
<figcaption><b>{{ "%.2f" % card.event.score }}</b>
{{ "%.3f" % card.event.onset }}–{{ "%.3f" % card.event.offset }} s, {{ card.remark }}<br>
{{ card.path.parent.name }}/<wbr>{{ card.path.name }}</figcaption>
</figure>
{% endfor %}
</div>
{% endif %}{% else %}<p>Nothing was found.</p>{% endfor %}
{% endfor %}
</html>
"""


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
    jinja = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    jinja.filters |= {"number": "{:,}".format, "counted": _counted, "span": _span}
    text = jinja.from_string(_PAGE).render(
        unit="Event" if bout is None else "Bout",
        totals=each.assign(recordings=each.events > 0)
        .groupby("event_label")[["events", "seconds", "recorded", "recordings"]]
        .sum(),
        sites=_sites(each),
        dates=(starts.min(), starts.max()) if len(starts) else None,
        notes=notes,
        activity=None if hours is None else _figure_source(draw_activity(hours)),
        method=model.method,
        estimate=estimate,
        portraits=_figure_source(
            draw_classes(model.classes, model.fitted.portraits(), model.features)
        ),
        finds=finds,
    )
    write_text(page, text)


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
