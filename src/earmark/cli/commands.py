"""The group of all commands. Each has a module of its name."""

from importlib import import_module

import click

# In the order in which people use them.
_NAMES = [
    "review",
    "train",
    "suggest",
    "detect",
    "classify",
    "listen",
    "summary",
    "score",
    "info",
    "demo",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _NAMES:
            return None
        return getattr(import_module(f"earmark.cli.{cmd_name}"), cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="earmark")
def commands() -> None:
    """Learn sounds from cheap labels and find when they happen."""
