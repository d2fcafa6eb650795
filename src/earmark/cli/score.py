"""`earmark score`."""

from pathlib import Path
from typing import Any

import click

from earmark.cli import options
from earmark.errors import refuse
from earmark.events.matching import RULES


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("estimate", type=options.PATH)
@click.option("--per-class", is_flag=True, help="A row for each class, with its best threshold.")
@click.option(
    "--match",
    type=click.Choice(list(RULES), case_sensitive=False),
    default="onset",
    show_default=True,
    help="A hit has its onset within 100 ms, or an intersection over union of at least 0.3.",
)
@options.plot("precision against recall for each class")
@options.output
@options.label_column
@options.label
def score(
    reference: Path,
    estimate: Path,
    per_class: bool,
    match: str,
    plot: Path | None,
    output: Path | None,
    **choices: Any,
) -> None:
    """Compare found events with true ones.

    Each side is a table of events, an Audacity or Raven label file, or a folder of label files.
    Precision, recall and F are in percent. To find the best thresholds, make ESTIMATE with a low
    one, such as `detect --threshold 0.1`.
    """
    from earmark import scoring
    from earmark.cli import outputs
    from earmark.events.comparing import align, label_files_in
    from earmark.labels.protecting import protect
    from earmark.labels.tables import table_text

    places = [output, plot and outputs.picture_file(plot)]
    protect(filter(None, places), [*label_files_in(reference), *label_files_in(estimate)])
    by_class, rule = per_class or bool(plot), RULES[match]
    sides = align(reference, estimate, with_scores=by_class, **choices)
    if plot:
        scoring.require_scores(sides)
    curves = scoring.curves_of(sides, rule) if by_class else {}
    columns, rows = scoring.class_rows(curves) if per_class else scoring.metric_rows(sides, rule)
    cells = [["" if cell is None else cell for cell in row] for row in rows]
    outputs.write({output: table_text(columns, cells)})
    if plot:
        from earmark.events.plots import draw_curves

        refuse(outputs.save_picture(plot, lambda: draw_curves(curves)))
