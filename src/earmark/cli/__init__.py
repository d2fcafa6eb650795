"""The command line. Each command imports what it needs, so that `--help` is quick."""

import os
import signal
import sys

from earmark.cli.commands import commands
from earmark.errors import InputError
from earmark.files import discard_drafts


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit.

    Args:
        arguments: The words after `earmark`. By default, those of this process.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        commands(arguments, prog_name="earmark")
    except InputError as error:
        sys.exit("\n".join(f"Error: {line}" for line in str(error).splitlines()))
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'the output'}: {error.strerror or error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory")


def _stop(number: int, frame: object) -> None:
    """End at once: an exception could be swallowed by a compiler, or wait for busy threads."""
    discard_drafts()
    signal.signal(number, signal.SIG_DFL)
    os.write(2, b"\nStopped.\n")
    signal.raise_signal(number)
