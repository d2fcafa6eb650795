"""One spelling for each config value, so that equal configs give equal paths and parameters."""

import math
from typing import Any

import yaml

# Text stays text under these keys, even if it looks like a number.
_TEXT = {"dataset", "noise", "source", "checksum", "labels", "recordings", "label_column"}
_TEXT |= {"unlabelled", "label"}


def canonical(value: Any, key: str = "") -> Any:
    """The `value` under `key`. `--config` gives "10" where a file gives 10, and 5.0 means 5."""
    if isinstance(value, dict):
        return {name: canonical(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [canonical(item, key) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if value in ("null", "true", "false"):
        return yaml.safe_load(value)
    if key in _TEXT:
        return str(value)
    try:
        number = value if isinstance(value, int) else float(value)
    except TypeError, ValueError:
        return value
    if not math.isfinite(number):
        return str(value)
    return int(number) if number == int(number) else number
