"""`earmark listen`."""

import json
import os
import re
import select
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from earmark.cli import options
from earmark.cli.stopping import stopping_afterwards
from earmark.errors import InputError

if TYPE_CHECKING:
    from earmark.listening.listener import TimedEvent

_ENCODINGS = ["s16le", "s24le", "s32le", "f32le", "f64le", "s16be", "u8"]
_COLUMNS = ("time", "onset", "offset", "event_label", "score", "clip")


@click.command()
@options.model
@click.argument("sources", metavar="[SOURCE]", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object on each line, not TSV.")
@click.option(
    "--clips",
    type=options.PATH,
    metavar="FOLDER",
    help="Keep a WAV file of each event here. Otherwise no audio is stored.",
)
@options.threshold
@click.option("--device", metavar="NAME", help="The microphone: its number, or part of its name.")
@click.option(
    "--rate",
    type=click.IntRange(100, 2_000_000),
    metavar="HZ",
    help="Of the microphone, or of raw samples, which have no header to state it.",
)
@click.option(
    "--channels",
    type=click.IntRange(1, 1024),
    default=1,
    show_default=True,
    metavar="N",
    help="Of the microphone, or of raw samples.",
)
@click.option(
    "--encoding",
    type=click.Choice(_ENCODINGS, case_sensitive=False),
    default="s16le",
    show_default=True,
    help="Of raw samples.",
)
def listen(
    model_file: Path,
    sources: tuple[str, ...],
    as_json: bool,
    clips: Path | None,
    threshold: float | None,
    device: str | None,
    rate: int | None,
    channels: int,
    encoding: str,
) -> None:
    """Print each sound as it happens.

    SOURCE is - for standard input, mic for the microphone, a stream's address such as
    rtsp://camera/live, or a file. Without it, earmark reads what is piped in, or else the
    microphone. The columns are time, onset, offset, event_label and score. Ctrl-C ends it.
    """
    # Click's own messages would repeat an address, which may hold a password.
    if len(sources) > 1:
        raise click.UsageError("give one SOURCE; run earmark once for each")
    source_name = sources[0] if sources else None
    if re.match(r"\w{3,}:/", model_file.as_posix()) or str(source_name).endswith(".earmark"):
        raise click.UsageError("MODEL, a file, comes before SOURCE")

    from earmark.listening.feed import Feed
    from earmark.listening.sources import choose_source

    source = choose_source(source_name, device, rate, channels, encoding)
    with closing(Feed(source, _tell)) as feed:
        if source.cannot_wait:
            feed.start()

        from earmark import storage
        from earmark.files import write_fault
        from earmark.listening.listener import Listener

        if clips and (fault := write_fault(clips / "clip", set())):
            raise InputError(f"{clips}: a clip {fault}")
        listener = Listener(storage.load(model_file, "detect")[0], threshold, clips, _tell)
        columns = _COLUMNS if clips else _COLUMNS[:-1]
        with stopping_afterwards() as stopped, suppress(BrokenPipeError):
            if not as_json:
                _print("\t".join(columns) + "\n")
            for timed in listener.events(feed, lambda: stopped() or _output_is_closed()):
                _print(_line(timed, columns, as_json))


def _line(timed: TimedEvent, columns: tuple[str, ...], as_json: bool) -> str:
    from earmark.labels.tables import table_text

    time, clip = timed.time.isoformat(timespec="milliseconds"), timed.clip and str(timed.clip)
    row = (time, *timed.event[:4], clip)[: len(columns)]
    if as_json:
        return json.dumps(dict(zip(columns, row, strict=True))) + "\n"
    cells = ["" if cell is None else cell for cell in row]
    return table_text(columns, [cells]).partition("\n")[2]


def _print(text: str) -> None:
    """Unbuffered, so that the line leaves at once, and a closed pipe leaves nothing to flush."""
    data = text.encode(errors="surrogateescape")
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]


def _tell(message: str) -> None:
    with suppress(OSError):  # a closed log must not end the listening
        os.write(2, f"{message}\n".encode(errors="backslashreplace"))


def _output_is_closed() -> bool:
    """A failed write would show it too, but the next event may be hours away."""
    if sys.platform == "win32":
        return False
    watch = select.poll()
    watch.register(sys.stdout, 0)
    return any(state & (select.POLLERR | select.POLLHUP) for _, state in watch.poll(0))
