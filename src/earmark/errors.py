"""The one exception that users see."""

from collections.abc import Iterable
from typing import Any

_MOST_SHOWN = 200


class InputError(ValueError):
    """Something the user can fix. The message names the file, the line and the remedy."""

    # If only some recordings could not be read: the DataFrame for the others.
    results: Any = None


def refuse(problems: Iterable[str]) -> None:
    """Raise all `problems` together, if there are any, so that one round of edits fixes them."""
    lines = list(dict.fromkeys(line for problem in problems for line in problem.splitlines()))
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN} more problems"]
    if lines:
        raise InputError("\n".join(lines))


def within_limit(what: str, amount: float, limit: float) -> None:
    """Refuse training data whose `amount` of `what`, such as hours of audio, passes the `limit`."""
    if amount > limit:
        raise InputError(f"training takes at most {limit:,g} {what}, and DATA has {amount:,g}")
