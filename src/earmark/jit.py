"""Numba as earmark uses it: free of the GIL, and compiled once per install."""

import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock

# Everything in fastmath but the assumption that no value is infinite or NaN.
_FLOAT_RULES = {"contract", "reassoc", "arcp", "nsz"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use. Processes that start together take turns.

    Args:
        function: Python that Numba can compile without objects.
    """
    function.__qualname__ += f"_{_imported_code(function):08x}"
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=_FLOAT_RULES)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the install nor the home folder is writable, as in a container
        numba.config.CACHE_DIR = str(_private_folder())  # type: ignore[attr-defined]
        compiled.enable_caching()
    compile_or_load = compiled.compile

    def in_turn(signature: Any) -> Any:
        with FileLock(Path(compiled.stats.cache_path, "compile.lock"), is_singleton=True):
            return compile_or_load(signature)

    compiled.compile = in_turn
    return compiled


def _private_folder() -> Path:
    """Numba runs what it finds in its cache, so a temporary one must be ours alone."""
    if not hasattr(os, "getuid"):  # on Windows, each user has a temporary folder of their own
        return Path(tempfile.gettempdir(), "earmark")
    folder = Path(tempfile.gettempdir(), f"earmark-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    ours = status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700
    return folder if ours else Path(tempfile.mkdtemp())


def _imported_code(function: Callable[..., Any]) -> int:
    """A checksum for the cache's file name: Numba misses edits to what a kernel imports."""
    homes = {getattr(value, "__module__", None) or "" for value in function.__globals__.values()}
    files = [sys.modules[home].__file__ for home in sorted(homes) if home.startswith("earmark.")]
    return zlib.crc32(b"".join(Path(str(file)).read_bytes() for file in files))
