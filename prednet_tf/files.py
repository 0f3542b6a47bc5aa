"""Writing files so that they appear whole or not at all, and opening HDF5 with clear errors."""

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from prednet_tf.errors import InputError

PathLike = str | os.PathLike[str]
PARTIAL_PREFIX = ".partial-"


def as_path(path: PathLike) -> Path:
    """With `~` as the home folder, which would otherwise become a folder of that name."""
    found = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's own refuses a file named ~draft.mp4
    return found.absolute() if means_home(found) else found  # Path drops the dot of ./~, which is not home


def means_home(path: Path) -> bool:
    return os.path.expanduser(path) != str(path)  # noqa: PTH111


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which takes the place of `path` on success."""
    path = as_path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    scratch = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    with making_folder(path.parent):
        try:
            yield scratch
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def making_folder(path: Path) -> Iterator[None]:
    """Creates a folder and its parents, and removes them again if a failure leaves them empty."""
    if path.is_file():
        raise NotADirectoryError(errno.ENOTDIR, "This is a file, where a folder is needed", str(path))
    new = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for folder in new:
                folder.rmdir()
        raise


def check_not_input(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises if writing would replace something that is read, under whatever name."""
    if existing := [path for path in outputs if path.exists()]:
        for given in filter(Path.exists, inputs):
            if any(map(given.samefile, existing)):
                raise InputError(f"{given} is an input, and is never overwritten. Choose another --out.")


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        # Undecodable bytes in a file's name arrive as surrogates, which UTF-8 cannot hold.
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def parse_json(text: str | bytes, origin: PathLike) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{origin} does not hold valid JSON ({error}).") from error


def open_hdf5(path: Path, stream: BinaryIO | None = None) -> h5py.File:
    """Opens `path` for reading, or `stream` in its name."""
    if not path.is_file():
        raise InputError(f"{path} does not exist.")
    try:
        return h5py.File(stream or path, "r")
    except PermissionError:
        raise
    except OSError as error:
        raise InputError(
            f"{path} is not an HDF5 file, or is cut short ({error}). Get a fresh copy."
        ) from error


def check_format_version(file: h5py.File, path: Path, newest: int) -> None:
    """Raises if a later release wrote the file."""
    try:
        version = int(file.attrs["format_version"])
    except (KeyError, TypeError, ValueError, OSError) as error:
        raise InputError(f"{path} is damaged ({error}). Get a fresh copy.") from error
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {newest}. Upgrade prednet_tf."
        )


def as_text(value: Any) -> str:
    """An HDF5 string, which h5py gives as bytes or as str according to how it was written."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
