"""`.npy`, `.npz` and HDF5 arrays, read a little at a time and never unpickled."""

import functools
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import h5py
import numpy as np

from prednet_tf.errors import InputError
from prednet_tf.files import open_hdf5

Read = Callable[[tuple[int, ...]], np.ndarray]  # from an index into the leading axes
_BLOCK_BYTES = 2**26


class StoredArray(NamedTuple):
    shape: tuple[int, ...]
    open: Callable[[], AbstractContextManager[Read]]


def stored_arrays(path: Path) -> dict[str, StoredArray]:
    """A file's arrays by name. That of a `.npy` file is named ""."""
    if path.suffix.lower() == ".npy":
        return {"": _numpy_array(path, lambda: path.open("rb"), mappable=True)}
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name[:-4]: _numpy_array(path, functools.partial(_member, path, name)) for name in members}
    with open_hdf5(path) as file:
        names: list[str] = []
        file.visit(names.append)
        return {
            name: StoredArray(file[name].shape or (), functools.partial(_dataset, path, name))
            for name in names
            if isinstance(file[name], h5py.Dataset)
        }


@contextmanager
def _member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(name) as stream:
        yield stream


def _numpy_array(
    path: Path, opener: Callable[[], AbstractContextManager[IO[bytes]]], mappable: bool = False
) -> StoredArray:
    """`np.load` would hold a whole array in memory, or keep its mapped pages there."""
    npy = np.lib.format
    with opener() as stream:
        short = npy.read_magic(stream) == (1, 0)
        shape, fortran, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(stream)
        offset = stream.tell()

    def read(stream: IO[bytes], index: tuple[int, ...]) -> np.ndarray:
        rest = shape[len(index) :]
        size = math.prod(rest) * dtype.itemsize
        stream.seek(offset + size * int(np.ravel_multi_index(index, shape[: len(index)])))
        if len(content := stream.read(size)) < size:
            raise InputError(f"{path} is cut short. Get a whole copy.")
        return np.frombuffer(content, dtype).reshape(rest)

    def gather(index: tuple[int | slice, ...]) -> np.ndarray:
        """In Fortran order, a frame is spread over the whole file. A part of that is mapped at a time."""
        leading, rest = shape[: len(index)], shape[len(index) :]
        rows, row_bytes, parts = math.prod(rest), math.prod(leading) * dtype.itemsize, []
        for row in range(0, rows, step := _BLOCK_BYTES // row_bytes + 1):
            start, count = offset + row * row_bytes, min(step, rows - row)
            parts.append(np.memmap(path, dtype, "r", start, (*leading, count), "F")[index].copy("F"))
        return np.concatenate(parts, axis=-1).reshape(*parts[0].shape[:-1], *rest, order="F")

    @contextmanager
    def opened() -> Iterator[Read]:
        if dtype.hasobject:
            raise InputError(f"{path} holds pickled objects, which are never loaded. Save plain arrays.")
        with opener() as stream:
            if not fortran:
                yield functools.partial(read, stream)
            elif mappable:
                sizes = (math.prod(shape[axis + 1 :]) * dtype.itemsize for axis in range(len(shape)))
                yield _by_block(gather, [_BLOCK_BYTES // size + 1 for size in sizes])
            else:  # a zip would be inflated again for each block
                yield npy.read_array(stream).__getitem__

    return StoredArray(shape, opened)


@contextmanager
def _dataset(path: Path, name: str) -> Iterator[Read]:
    with open_hdf5(path) as file:
        dataset = file[name]
        # A chunk that spans many frames is inflated once for all of them.
        yield _by_block(dataset.__getitem__, dataset.chunks or (1,) * dataset.ndim)


def _by_block(fetch: Callable[[tuple[int | slice, ...]], np.ndarray], lengths: Sequence[int]) -> Read:
    """Fetches a frame with its neighbours, as many as `lengths` gives for its axis, and keeps them."""

    @functools.lru_cache(1)
    def block(clip: tuple[int, ...], first: int) -> np.ndarray:
        return fetch((*clip, slice(first, first + lengths[len(clip)])))

    def read(index: tuple[int, ...]) -> np.ndarray:
        if not index:
            return fetch(())
        within = index[-1] % lengths[len(index) - 1]
        return block(index[:-1], index[-1] - within)[within]

    return read
