"""Fetching and unpacking archives. A failure says how to supply a local copy.

A `location` is an address or a path, and `cache` the folder that keeps downloads. A `checksum` is a
SHA-256, or has a prefix like `md5:`.
"""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

import pooch
import requests
import tenacity

from earmark.errors import InputError

LARGEST_UNPACKED = 20 * 2**30
PAUSES = (1, 2, 4)  # seconds before each further attempt at a download
_BUSY = (408, 429, 500, 502, 503, 504)


def refusal(location: str, cause: object) -> InputError:
    """The error for a `location` that failed for some `cause`."""
    return InputError(
        f"cannot use {location}: {cause}\n"
        "Get a copy yourself and name it, or another address, with `--config source=PATH`."
    )


def fetch(location: str, cache: Path, checksum: str | None = None) -> Path:
    """The file at `location`, checked against `checksum`, and in `cache` if it was downloaded."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        stop=tenacity.stop_after_attempt(1 + len(PAUSES)),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, PAUSES)),
        before_sleep=lambda _: print(f"{location} failed; trying again."),
        reraise=True,
    )
    try:
        if "://" in location:
            return Path(retrying(pooch.retrieve, location, checksum, path=cache))
        path = Path(location).expanduser()
        path.stat()
        pooch.hashes.hash_matches(str(path), checksum, strict=True)
    except (OSError, ValueError) as error:  # the errors of requests are OSErrors
        raise refusal(location, str(error).partition(" Deleted download")[0]) from None
    return path


def unpack(location: str, folder: Path, cache: Path, checksum: str | None = None) -> None:
    """Put the content of a zip archive, or of a local copy already unpacked, into `folder`."""
    if (unpacked := Path(location).expanduser()).is_dir():
        shutil.copytree(unpacked, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        return
    path = fetch(location, cache, checksum)
    try:
        with zipfile.ZipFile(path) as archive:
            _check_members(archive.infolist())
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        forget(location, cache)
        raise refusal(location, f"not a whole, safe zip archive ({error})") from None


def forget(location: str, cache: Path) -> None:
    """Drop a download that proved wrong, so that the next run asks for it again."""
    (cache / pooch.utils.unique_file_name(location)).unlink(missing_ok=True)


def _is_transient(error: BaseException) -> bool:
    """True for a busy server or a broken connection, but not for a missing file or a checksum."""
    if isinstance(error, requests.HTTPError):
        return error.response is not None and error.response.status_code in _BUSY
    cut = requests.exceptions.ChunkedEncodingError
    return isinstance(error, requests.ConnectionError | requests.Timeout | cut)


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    for member in members:
        name = PureWindowsPath(member.filename)  # knows both separators, and drives
        if name.anchor or ".." in name.parts:
            raise zipfile.BadZipFile(f"{member.filename} points outside the folder")
    if sum(member.file_size for member in members) > LARGEST_UNPACKED:
        raise zipfile.BadZipFile(f"it unpacks to more than {LARGEST_UNPACKED >> 30} GiB")
