"""`earmark detect`."""

from pathlib import Path

import click

from earmark.cli import options


@click.command()
@options.model
@options.audio
@options.output
@click.option(
    "--format",
    "form",
    type=click.Choice(["dcase", "audacity", "raven"], case_sensitive=False),
    default="dcase",
    show_default=True,
    help="Audacity and Raven have one file per recording; for several, -o names a folder.",
)
@options.threshold
@click.option(
    "--plot",
    type=options.PATH,
    help="Draw the events over the spectrogram: a .png, .svg or .pdf file for one recording, or a "
    "folder for any number.",
)
def detect(
    model_file: Path,
    audio: tuple[Path, ...],
    output: Path | None,
    form: str,
    threshold: float | None,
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
