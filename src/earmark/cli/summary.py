"""`earmark summary`."""

from pathlib import Path
from typing import Any

import click

from earmark.cli import options


@click.command()
@click.argument("events", type=options.PATH)
@options.audio
@options.output
@click.option(
    "--by",
    type=click.Choice(["recording", "hour", "day"], case_sensitive=False),
    default="hour",
    show_default=True,
    help="The period of a row.",
)
@click.option(
    "--bout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Join the events of a class that are closer than this.",
)
@click.option(
    "--timezone",
    metavar="ZONE",
    help="Such as Europe/Berlin or UTC-3.  [default: the recorder's own times]",
)
@click.option(
    "--clock",
    metavar="ZONE",
    help="What the recorders were set to, for files that state no offset.  [default: UTC for the "
    "names of an AudioMoth, and else --timezone]",
)
@click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME",
    help="A class that gets rows even if it has no event. Repeat it for more.",
)
@options.plot("each class's activity by hour and day")
@options.label_column
@options.label
def summary(
    events: Path,
    audio: tuple[Path, ...],
    output: Path | None,
    by: str,
    plot: Path | None,
    **choices: Any,
) -> None:
    """Count events by site and hour.

    EVENTS is a table of events, such as detect writes. AUDIO is all the files or folders that were
    searched. The columns are site, start, event_label, events, seconds and recorded.
    """
    from earmark.cli import outputs
    from earmark.errors import refuse
    from earmark.events.comparing import label_files_in
    from earmark.labels.protecting import protect
    from earmark.monitoring.summary import summary_text
    from earmark.monitoring.survey import Survey

    places = [output, plot and outputs.picture_file(plot)]
    if any(places):
        protect(filter(None, places), [*label_files_in(events), *audio])
    survey = Survey(events, audio, **choices)
    table = survey.table(by)
    for remark in survey.remarks(by):
        click.echo(remark.encode(errors="replace"), err=True)
    outputs.write({output: summary_text(table, output)})
    undrawn = []
    if plot and len(survey.undated) == len(survey.recordings):
        undrawn = [f"{plot}: is not drawn, because no recording has a known start"]
    elif plot:
        from earmark.monitoring.activity import draw_activity

        hours = table if by == "hour" else survey.table("hour")
        undrawn = outputs.save_picture(plot, lambda: draw_activity(hours))
    refuse([*survey.problems, *undrawn])
