"""The arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)

model = click.argument("model_file", metavar="MODEL", type=PATH)
audio = click.argument("audio", nargs=-1, required=True, type=PATH)
output = click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    help="Write here, not to standard output.",
    callback=lambda context, option, path: None if str(path) == "-" else path,
)
label_column = click.option(
    "--label-column", metavar="NAME", help="The column of labels, where a table has several."
)
label = click.option("--label", metavar="NAME", help="The class of events that have no label.")
threshold = click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="Higher gives fewer false alarms and more misses.  [default: the model's own for each "
    "class, or else 0.5]",
)


def plot(subject: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The option `--plot`, for one picture of this `subject`."""
    text = f"Draw {subject}: a .png, .svg or .pdf file."
    return click.option("--plot", type=PATH, metavar="FILE", help=text)
