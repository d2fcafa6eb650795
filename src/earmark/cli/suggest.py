"""`earmark suggest`."""

from pathlib import Path

import click

from earmark.cli import options


@click.command()
@options.model
@options.audio
@click.option(
    "--labels", type=options.PATH, metavar="TABLE", help="What is known already, and is not asked."
)
@click.option(
    "-n", "--count", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
@options.output
@options.label_column
@options.label
def suggest(
    model_file: Path,
    audio: tuple[Path, ...],
    labels: Path | None,
    count: int,
    output: Path | None,
    label_column: str | None,
    label: str | None,
) -> None:
    """List the events whose verdicts would teach the model most.

    The columns are those of detect. Give each row a column `present` of yes, no or unsure, add it
    to your labels, and train again.
    """
    from earmark import applying, storage, suggesting, trained
    from earmark.cli import outputs
    from earmark.labels.data import read_all
    from earmark.labels.protecting import protect

    model = trained.Model(*storage.load(model_file, "detect"))
    sources = applying.find_sources(audio)
    outputs.check([output], model, model_file, sources)
    protect(filter(None, [output]), filter(None, [labels]))
    known = read_all([labels], label_column, label, may_be_empty=True) if labels else []
    outcomes = suggesting.suggest_each(model.fitted, sources, known, count)
    outputs.write({output: applying.table(outcomes, applying.DETECT_COLUMNS, output)})
    outputs.finish(applying.problems(outcomes), None)
