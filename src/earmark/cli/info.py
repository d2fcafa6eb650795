"""`earmark info`."""

from pathlib import Path

import click

from earmark.cli import options
from earmark.errors import refuse


@click.command()
@options.model
@options.plot("each class")
def info(model_file: Path, plot: Path | None) -> None:
    """Show a model's classes, thresholds and training data."""
    from earmark.cli import outputs
    from earmark.cli.describing import describe
    from earmark.trained import load

    model = load(model_file)
    outputs.check([plot and outputs.picture_file(plot)], model, model_file, [])
    outputs.write({None: describe(model)})
    refuse(outputs.draw_templates(plot, model) if plot else [])
