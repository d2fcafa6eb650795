"""`earmark demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.errors import InputError, refuse

if TYPE_CHECKING:
    import pandas as pd

_MARKS_EACH = 5
_NEXT = """\
The sound is synthetic and easy, so these figures say nothing about real recordings.

Try next:
  cd {folder}
  earmark review recordings --labels marks.tsv --model sounds.earmark
  earmark summary events.tsv recordings --by hour --plot activity.png
  earmark score truth.tsv events.tsv --per-class

For your own sounds, mark a few in a table like marks.tsv, or with `earmark review`. Then:
  earmark train marks.tsv -o sounds.earmark
  earmark detect sounds.earmark recordings -o events.tsv"""


@click.command()
@click.argument("folder", type=options.PATH, default="earmark-demo")
def demo(folder: Path) -> None:
    """Try earmark on generated sound.

    It writes synthetic recordings and a few marks to FOLDER, trains on the marks, finds the other
    calls and draws them. FOLDER must be new or empty, and is earmark-demo unless you name another.
    """
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise InputError(
            f"{folder}: is in use, and the demo overwrites nothing; name a new or empty folder, "
            "as in `earmark demo another-folder`"
        )
    import pandas as pd

    import earmark
    from earmark import synthetic
    from earmark.cli import outputs

    calls = synthetic.write_recordings(recordings := folder / "recordings")
    truth, marks = pd.DataFrame(calls), pd.DataFrame(synthetic.first_of_each(calls, _MARKS_EACH))
    _write(folder / "truth.tsv", truth)
    _write(folder / "marks.tsv", marks)
    click.echo(
        f"Made {truth.filename.nunique()} synthetic recordings in {_shown(recordings)}, with "
        f"{len(truth)} calls among other sounds.\n"
        f"Training on the {len(marks)} calls that {_shown(folder / 'marks.tsv')} marks..."
    )
    model = earmark.train(folder / "marks.tsv", output=folder / "sounds.earmark")
    found = model.detect(recordings)
    _write(folder / "events.tsv", found)

    true, new = (table[~table.filename.isin(marks.filename)] for table in (truth, found))
    click.echo(f"\nIn the {true.filename.nunique()} recordings that training did not use:\n")
    click.echo("  class    calls  found  missed  false alarms")
    scores = earmark.score(true, new, per_class=True)
    for name, count, finds, hits in scores[["event_label", "true", "found", "hits"]].to_numpy():
        click.echo(f"  {name:7}  {count:5}  {hits:5}  {count - hits:6}  {finds - hits:12}")
    last, picture = calls[-1].filename, folder / "events.png"
    refuse(outputs.save_picture(picture, lambda: earmark.plot(last, found, truth)))
    click.echo(
        f"\nAll {len(found)} events are in {_shown(folder / 'events.tsv')}, and "
        f"{_shown(picture)} shows one recording."
    )
    place = _shown(folder)
    click.echo(_NEXT.format(folder=shlex.quote(f"./{place}" if place.startswith("-") else place)))


def _write(path: Path, table: pd.DataFrame) -> None:
    """The names are relative to the file, so that the folder can be moved."""
    from earmark.cli.outputs import write
    from earmark.labels.tables import table_text

    names = [Path(name).relative_to(path.parent).as_posix() for name in table.filename]
    rows = table.assign(filename=names).itertuples(index=False)
    write({path: table_text(list(table.columns), rows)})


def _shown(path: Path) -> str:
    return click.format_filename(path)
