"""Resumable downloads of zip archives, and taking known files out of them."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path, PurePosixPath, PureWindowsPath

import remotezip
import requests
import urllib3

from prednet_tf.data.folder import staging
from prednet_tf.errors import InputError
from prednet_tf.progress import Progress, silent

TIMEOUT = (15, 60)  # seconds to connect, and to wait for more data
_BLOCK = 1 << 16


class DownloadError(InputError):
    """The server could not be reached, or did not send the file."""


def is_url(origin: str) -> bool:
    return origin.startswith(("http://", "https://"))


@contextmanager
def explained(origin: str) -> Iterator[None]:
    """Turns the network's and the archive's exceptions into one plain sentence."""
    try:
        yield
    except remotezip.RangeNotSupported as error:
        raise DownloadError(
            f"{origin} did not answer a range request: it sent a sign-in page, or has no such support."
        ) from error
    except (requests.RequestException, urllib3.exceptions.HTTPError, remotezip.RemoteZipError) as error:
        cause = error.__context__ if isinstance(error, remotezip.RemoteIOError) else error
        if isinstance(cause, requests.HTTPError):
            reason = f"the server answered {cause.response.status_code} {cause.response.reason}"
        elif isinstance(cause, requests.exceptions.SSLError):
            reason = "its certificate was not accepted"
        elif isinstance(cause, requests.ConnectionError | requests.Timeout):
            reason = "the server could not be reached. Run the same command again to resume"
        else:
            reason = "the transfer was cut off. Run the same command again to resume"
        raise DownloadError(f"Could not download {origin}: {reason}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DownloadError(f"{origin} is not a whole zip archive ({error}).") from error


def fetch(url: str, partial: Path, progress: Progress) -> None:
    """Completes `partial`, asking only for the bytes that it lacks."""
    version = partial.with_suffix(".version")
    done = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if done:
        headers["Range"] = f"bytes={done}-"
        if version.exists() and (tag := version.read_text()):
            headers["If-Range"] = tag  # a file that has changed since is sent whole
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if done and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise DownloadError(f"{url} sent a web page, such as a sign-in page, in place of the archive.")
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            done = 0
        total = done + int(length) if (length := response.headers.get("Content-Length")) else None
        with partial.open("ab" if done else "wb") as file:
            version.write_text(response.headers.get("ETag") or response.headers.get("Last-Modified", ""))
            for block in response.iter_content(_BLOCK):
                done += file.write(block)
                progress("Downloading", done, total)


def safe_members(archive: zipfile.ZipFile, origin: str) -> list[zipfile.ZipInfo]:
    """An archive's files. Their names are never used as paths, but one that escapes marks a bad archive."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    for member in members:
        path = PureWindowsPath(member.filename)  # splits at both kinds of slash
        if path.anchor or ".." in path.parts:
            raise DownloadError(f"{origin} holds {member.filename!r}, which points outside the folder.")
    return members


def unpack(
    origin: str,
    names: Sequence[str],
    out: Path,
    overwrite: bool = False,
    progress: Progress = silent,
    check: Callable[[Path], None] | None = None,
) -> None:
    """Puts the named files of a zip, at a URL or on disk, into `out`: all of them, or none.

    `check` sees them in a scratch folder first, and raises if they should not replace anything.
    """
    with staging(out, names, overwrite) as scratch, explained(origin):

        def extract(archive: Path) -> None:
            _extract(archive, origin, names, scratch, progress)
            try:
                if check:
                    check(scratch)
            except InputError as error:
                raise DownloadError(f"In {origin}, {str(error).replace(f'{scratch}{os.sep}', '')}") from error

        if not is_url(origin):
            extract(Path(origin))
            return
        partial = out / f".download-{hashlib.sha256(origin.encode()).hexdigest()[:12]}.part"
        fetch(origin, partial, progress)
        try:
            extract(partial)
        except (zipfile.BadZipFile, zlib.error, EOFError, DownloadError):
            _discard(partial)  # resuming cannot mend these, unlike a full disk or Ctrl-C
            raise
        _discard(partial)


def _discard(partial: Path) -> None:
    partial.unlink()
    partial.with_suffix(".version").unlink(missing_ok=True)


def _extract(path: Path, origin: str, names: Sequence[str], folder: Path, progress: Progress) -> None:
    if not path.is_file():
        raise InputError(f"{origin} is neither a zip file nor a URL.")
    with zipfile.ZipFile(path) as archive:
        members = sorted(safe_members(archive, origin), key=lambda member: len(member.filename))
        chosen = {}
        for name in names:
            matches = [member for member in members if PurePosixPath(member.filename).match(name)]
            if not matches:
                raise DownloadError(f"{origin} holds no {name}.")
            chosen[name] = matches[0]
        done, total = 0, sum(member.file_size for member in chosen.values())
        for name, member in chosen.items():
            (folder / name).parent.mkdir(exist_ok=True)
            with archive.open(member) as source, (folder / name).open("wb") as target:
                while block := source.read(16 * _BLOCK):
                    done += target.write(block)
                    progress("Unpacking", done, total)
