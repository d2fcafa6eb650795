"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys

from earmark.cli.commands import commands
from earmark.cli.stopping import on_signals, stop
from earmark.errors import InputError


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit.

    Args:
        arguments: The words after `earmark`. By default, those of this process.
    """
    on_signals(stop)
    try:
        commands(arguments, prog_name="earmark")
    except InputError as error:
        sys.exit("\n".join(f"Error: {line}" for line in str(error).splitlines()))
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'the output'}: {error.strerror or error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory")
