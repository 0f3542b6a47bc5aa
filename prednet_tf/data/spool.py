"""Arrays set aside on disk, for jobs that need two passes in constant memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from prednet_tf.files import making_folder


class Spool:
    """A list of arrays that only grows."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._entries: list[tuple[int, int, tuple[int, ...], np.dtype]] = []
        self._end = 0

    def append(self, array: np.ndarray) -> None:
        self._file.seek(self._end)
        self._entries.append((self._end, array.nbytes, array.shape, array.dtype))
        self._end += self._file.write(array.tobytes())

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: int) -> np.ndarray:
        offset, size, shape, dtype = self._entries[index]
        self._file.seek(offset)
        return np.frombuffer(self._file.read(size), dtype).reshape(shape)


@contextmanager
def spooling(folder: Path) -> Iterator[Spool]:
    """In `folder`, since the system's own scratch folder is often memory. It leaves no file."""
    with making_folder(folder), tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)
