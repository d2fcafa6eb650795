"""The commands and their options."""

from pathlib import Path
from typing import Any

import click

from earmark.errors import refuse
from earmark.registry import DEFAULT_METHOD, METHODS

_PATH = click.Path(path_type=Path, readable=False)

_model = click.argument("model_file", metavar="MODEL", type=_PATH)
_audio = click.argument("audio", nargs=-1, required=True, type=_PATH)
_output = click.option(
    "-o",
    "--output",
    type=_PATH,
    metavar="FILE",
    help="Write here, not to standard output.",
    callback=lambda context, option, path: None if str(path) == "-" else path,
)
_label_column = click.option(
    "--label-column", metavar="NAME", help="The column of labels, where a table has several."
)
_label = click.option("--label", metavar="NAME", help="The class of events that have no label.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earmark")
def commands() -> None:
    """Learn sounds from cheap labels and find when they happen."""


@commands.command()
@click.argument("data", nargs=-1, required=True, type=_PATH)
@click.option("-o", "--output", required=True, type=_PATH, metavar="MODEL", help="The new model.")
@click.option(
    "--method", type=click.Choice(list(METHODS)), default=DEFAULT_METHOD, show_default=True
)
@click.option(
    "--unlabelled",
    multiple=True,
    type=_PATH,
    metavar="AUDIO",
    help="A file or folder about which nothing is known. May be repeated.",
)
@click.option("--complete", is_flag=True, help="Every event in the labelled recordings is marked.")
@click.option("--update", type=_PATH, metavar="MODEL", help="Add DATA to what this model knows.")
@click.option("--encoder", metavar="NAME_OR_FOLDER", help="Use a Hugging Face audio encoder.")
@_label_column
@_label
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def train(output: Path, **options: Any) -> None:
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

    model = training.train(output=output, **options)
    click.echo(f"Wrote {click.format_filename(output)}.\n\n{class_table(model)}", err=True)


@commands.command()
@_model
@_audio
@_output
def classify(model_file: Path, audio: tuple[Path, ...], output: Path | None) -> None:
    """Name the sound in each recording.

    AUDIO is files or folders. The columns are filename, event_label and score.
    """
    from earmark import applying, storage, trained
    from earmark.cli import outputs
    from earmark.resuming import Store

    model = trained.Model(*storage.load(model_file, "classify"))
    sources = applying.find_sources(audio)
    outputs.check([output], model, model_file, sources)
    store = Store.beside(output, model_file, "classify")
    outcomes = applying.classify_each(model.fitted, sources, store)
    outputs.write({output: applying.table(outcomes, applying.CLASSIFY_COLUMNS, output)})
    outputs.finish(applying.problems(outcomes), store)


@commands.command()
@_model
@_audio
@_output
@click.option(
    "--format",
    "form",
    type=click.Choice(["dcase", "audacity", "raven"], case_sensitive=False),
    default="dcase",
    show_default=True,
    help="Audacity and Raven have one file per recording; for several, -o names a folder.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    default=0.5,
    show_default=True,
    help="Higher gives fewer false alarms and more misses.",
)
@click.option(
    "--plot",
    type=_PATH,
    help="Draw the events over the spectrogram: a .png, .svg or .pdf file for one recording, or a "
    "folder for any number.",
)
def detect(
    model_file: Path,
    audio: tuple[Path, ...],
    output: Path | None,
    form: str,
    threshold: float,
    plot: Path | None,
) -> None:
    """Find when each sound happens.

    AUDIO is files or folders. The columns are filename, onset, offset, event_label and score.
    With -o, a run that was stopped goes on where it was when you repeat the command.
    """
    from earmark import applying, storage, trained
    from earmark.cli import outputs
    from earmark.resuming import Store

    model = trained.Model(*storage.load(model_file, "detect"))
    sources = applying.find_sources(audio)
    places = [output] if form == "dcase" else outputs.label_files(output, form, audio, sources)
    pictures = outputs.picture_files(plot, audio, sources) if plot else []
    outputs.check([*places, *pictures], model, model_file, sources)
    store = Store.beside(output, model_file, threshold)
    outcomes = applying.detect_each(model.fitted, sources, threshold, store)
    if form == "dcase":
        texts = {output: applying.table(outcomes, applying.DETECT_COLUMNS, output)}
    else:
        texts = {
            place: outputs.label_text(form, outcome.rows, outcome.source.name)
            for place, outcome in zip(places, outcomes, strict=True)
            if outcome.read
        }
    outputs.write(texts)
    undrawn = outputs.draw_timelines(pictures, outcomes, model) if plot else []
    outputs.finish([*applying.problems(outcomes), *undrawn], store)


@commands.command()
@click.argument("reference", type=_PATH)
@click.argument("estimate", type=_PATH)
@_output
@_label_column
@_label
def score(reference: Path, estimate: Path, output: Path | None, **options: Any) -> None:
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
    scores = compare(reference, estimate, **options)
    rows = [(metric, *(round(float(x), 3) for x in values)) for metric, *values in scores]
    write({output: table_text(Score._fields, rows)})


@commands.command()
@_model
@click.option("--plot", type=_PATH, metavar="FILE", help="Draw each class: .png, .svg or .pdf.")
def info(model_file: Path, plot: Path | None) -> None:
    """Show a model's classes, training data and settings."""
    from earmark.cli import outputs
    from earmark.cli.describing import describe
    from earmark.trained import load

    model = load(model_file)
    outputs.check([plot and outputs.picture_file(plot)], model, model_file, [])
    outputs.write({None: describe(model)})
    refuse(outputs.draw_portraits(plot, model) if plot else [])
