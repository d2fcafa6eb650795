"""`earmark classify`."""

from pathlib import Path

import click

from earmark.cli import options


@click.command()
@options.model
@options.audio
@options.output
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
