"""`earmark train`."""

from pathlib import Path
from typing import Any

import click

from earmark.cli import options
from earmark.registry import DEFAULT_METHOD, METHODS


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", required=True, type=options.PATH, metavar="MODEL", help="The new model."
)
@click.option(
    "--method", type=click.Choice(list(METHODS)), default=DEFAULT_METHOD, show_default=True
)
@click.option(
    "--unlabelled",
    multiple=True,
    type=options.PATH,
    metavar="AUDIO",
    help="A file or folder about which nothing is known. May be repeated.",
)
@click.option("--complete", is_flag=True, help="Every event in the labelled recordings is marked.")
@click.option(
    "--update", type=options.PATH, metavar="MODEL", help="Add DATA to what this model knows."
)
@click.option(
    "--encoder",
    metavar="ENCODER",
    help="A pretrained encoder: an ONNX or TFLite file, such as BirdNET, or a Hugging Face name.",
)
@options.label_column
@options.label
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def train(output: Path, **choices: Any) -> None:
    """Learn sounds from labelled recordings.

    \b
    Each DATA is one of:
      a folder of clips, <class>/*.wav or <class><number>.wav
      a table of weak labels: filename, event_labels
      a table of events: filename, onset, offset, event_label
      a folder of recordings with Audacity, Raven or other label files
      a folder of label files, with their recordings as another DATA
      an export of Label Studio
    """
    from earmark import training
    from earmark.cli.describing import class_table

    model = training.train(output=output, **choices)
    click.echo(f"Wrote {click.format_filename(output)}.\n\n{class_table(model)}", err=True)
