"""`earmark score`."""

from pathlib import Path
from typing import Any

import click

from earmark.cli import options


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("estimate", type=options.PATH)
@options.output
@options.label_column
@options.label
def score(reference: Path, estimate: Path, output: Path | None, **choices: Any) -> None:
    """Compare found events with true ones.

    Each side is a table of events, an Audacity or Raven label file, or a folder of label files.
    Precision, recall and F are in percent.
    """
    from earmark.cli.outputs import write
    from earmark.events.comparing import compare, label_files_in
    from earmark.events.metrics import Score
    from earmark.labels.protecting import protect
    from earmark.labels.tables import table_text

    protect(filter(None, [output]), [*label_files_in(reference), *label_files_in(estimate)])
    scores = compare(reference, estimate, **choices)
    rows = [(metric, *(round(float(x), 3) for x in values)) for metric, *values in scores]
    write({output: table_text(Score._fields, rows)})
