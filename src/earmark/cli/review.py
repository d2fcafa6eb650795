"""`earmark review`."""

from pathlib import Path

import click

from earmark.cli import options


@click.command()
@options.audio
@click.option(
    "--labels",
    type=options.PATH,
    metavar="TABLE",
    help="The table that keeps your marks and verdicts.  [default: earmark-review.tab among the "
    "recordings]",
)
@click.option(
    "--model",
    "model_file",
    type=options.PATH,
    metavar="MODEL",
    help="Start from this model. Its file stays as it is.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def review(
    audio: tuple[Path, ...],
    labels: Path | None,
    model_file: Path | None,
    port: int,
    no_browser: bool,
) -> None:
    """Mark a sound in the browser, and judge what is found like it.

    AUDIO is files or folders. No model and no labels are needed to start. Every mark is saved at
    once, and the same command goes on where you stopped.
    """
    from earmark.review.serving import Server
    from earmark.review.session import Session

    session = Session(audio, labels, model_file)
    server = Server(session, port)
    table = click.format_filename(session.labels.table.path)
    click.echo(
        f"Marks and verdicts are saved in {table}.\nThe page is here until Ctrl-C:", err=True
    )
    click.echo(server.address)
    if not no_browser:
        server.open_browser()
    server.run()
