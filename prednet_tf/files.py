"""Writing files so that they appear whole or not at all, and opening HDF5 with clear errors."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py

from prednet_tf.errors import InputError

PathLike = str | os.PathLike[str]
PARTIAL_PREFIX = ".partial-"


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, which takes the place of `path` on success."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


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


def as_text(value: Any) -> str:
    """An HDF5 string, which h5py gives as bytes or as str according to how it was written."""
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
