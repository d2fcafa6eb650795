"""Digests of code and data. As a rule's parameters, they make it re-run when those change."""

import ast
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from earmark.audio.finding import find_audio
from earmark.files import digest

SOURCES = Path(__file__).parents[1]
PACKAGES = ("earmark", "earmark_study")
MOST_BYTES_READ = 256 * 2**20


def code_digest(*starts: Path | str) -> str:
    """Covers `starts` and all they import: scripts, or modules as `earmark.a` or `earmark.a:b`."""
    pending = [
        file
        for start in starts
        for file in ([start] if isinstance(start, Path) else _files(start.partition(":")[0]))
    ]
    seen: set[Path] = set()
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            pending += _imported(file)
    return digest(sorted(_checksum(file) for file in seen))


@cache
def audio_digest(location: Path) -> str:
    """Covers the file or audio at `location`: by content, or by size and date if there is much."""
    files = find_audio(location) if location.is_dir() else [location] * location.exists()
    stats = [file.stat() for file in files]
    if sum(stat.st_size for stat in stats) <= MOST_BYTES_READ:
        states: list[object] = [_checksum(file) for file in files]
    else:
        states = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    return digest([[str(file.relative_to(location)) for file in files], states])


@cache
def _checksum(file: Path) -> int:
    try:
        return zlib.crc32(file.read_bytes())
    except OSError:
        return -1  # the rule that reads it will name it


def _files(module: str) -> Iterator[Path]:
    """The files of our packages that importing `module` runs."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1) if parts[0] in PACKAGES else ():
        stem = SOURCES.joinpath(*parts[:depth])
        yield from filter(Path.is_file, [stem / "__init__.py", stem.with_suffix(".py")])


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """All statements at any depth, but those that only a type checker runs."""
    yield node
    if not (isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _statements(child)


@cache
def _imported(file: Path) -> list[Path]:
    modules = set()
    for node in _statements(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(SOURCES).parts[: -node.level] if node.level else ()
            home = ".".join([*package, *filter(None, [node.module])])
            modules |= {f"{home}.{alias.name}" for alias in node.names}
    return [found for module in modules for found in _files(module)]
