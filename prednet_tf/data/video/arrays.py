"""Array files as recordings: which array, which axes, and where one recording ends."""

import dataclasses
import fnmatch
import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from prednet_tf.data import hkl
from prednet_tf.data.folder import recordings_in
from prednet_tf.data.video.source import NoFramesError, Source, check_channels, decoding
from prednet_tf.data.video.stores import Read, StoredArray, stored_arrays
from prednet_tf.errors import InputError
from prednet_tf.files import as_text, open_hdf5

SUFFIXES = {".h5", ".hdf5", ".npy", ".npz"}
_SOURCES = "sources"
_MOST_COLOURS = 4


def open_arrays(path: Path, key: str | None = None) -> list[Source]:
    """The recordings in a file. `key` chooses among several arrays, and may hold wildcards."""
    with decoding(path):
        arrays = stored_arrays(path)
        names = _chosen(path, arrays, key)
        labels = _labels(path, arrays)
        parts = {name: f":{name}" if len(names) > 1 else "" for name in names}
        found = [each for name in names for each in _recordings(path, parts[name], arrays[name], labels)]
        if not path.match("X_*.hkl"):
            return found
        with open_hdf5(path) as file:
            applied = hkl.read_preparation(file)
        return [dataclasses.replace(source, applied=applied) for source in found]


def _chosen(path: Path, arrays: dict[str, StoredArray], key: str | None) -> list[str]:
    if "" in arrays:
        return [""]
    names = [name for name, array in arrays.items() if len(array.shape) >= 3]
    if not names:
        raise NoFramesError(f"{path} holds no array of shape (time, height, width, channels).")
    chosen = [name for name in names if key is None or name == key or fnmatch.fnmatchcase(name, key)]
    if not chosen or (key is None and len(names) > 1):
        listed = ", ".join(names[:6] + ["..."] * (len(names) > 6))
        raise InputError(f"{path} holds the arrays {listed}. Choose with --key NAME, or --key '*' for all.")
    return chosen


def _labels(path: Path, arrays: dict[str, StoredArray]) -> list[str] | None:
    """Each frame's recording, where the file or a data folder says."""
    if _SOURCES in arrays:
        with arrays[_SOURCES].open() as read:
            return [as_text(label) for label in np.ravel(read(()))]
    beside = path.with_name(path.name.replace("X_", "sources_", 1))
    return hkl.read_labels(beside) if path.match("X_*.hkl") and beside.is_file() else None


def _recordings(path: Path, part: str, array: StoredArray, labels: Sequence[str] | None) -> Iterator[Source]:
    shape = array.shape
    if not 2 <= len(shape) <= 5:
        raise NoFramesError(f"{path}{part} has shape {shape}; expected (time, height, width, channels).")
    is_picture = len(shape) == 2 or (len(shape) == 3 and shape[2] <= _MOST_COLOURS)
    leading = shape[: 0 if is_picture else max(len(shape) - 3, 1)]
    frame = (*shape[len(leading) :], 1)[:3]
    channels_first = len(shape) > 3 and frame[0] in (1, 3) and frame[2] > _MOST_COLOURS
    height, width, channels = (*frame[1:], frame[0]) if channels_first else frame
    check_channels(f"{path}{part}", shape, channels)

    handles = ExitStack()
    read: Read | None = None

    def decode(clip: tuple[int, ...], first: int, is_last: bool, numbers: range) -> Iterator[np.ndarray]:
        nonlocal read
        with decoding(path):
            # Open from one recording to the next, or a zip would be inflated from its start for each.
            read = read or handles.enter_context(array.open())
            try:
                for number in numbers:
                    pixels = np.atleast_3d(read((*clip, first + number) if leading else ()))
                    yield np.moveaxis(pixels, 0, -1) if channels_first else pixels
            finally:
                if is_last:
                    read = None
                    handles.close()

    def source(name: str, clip: tuple[int, ...], first: int, length: int) -> Source:
        is_last = (*clip, first + length - 1) >= tuple(count - 1 for count in leading)
        frames = functools.partial(decode, clip, first, is_last)
        return Source(path, length, (height, width), frames, part + name)

    if len(leading) == 2 and leading[0]:
        yield from (source(f"[{clip}]", (clip,), 0, leading[1]) for clip in range(leading[0]))
    elif not labels:
        yield source("", (), 0, math.prod(leading))
    elif len(labels) != math.prod(leading):
        raise InputError(f"{path}{part} has {math.prod(leading)} frames, but its sources name {len(labels)}.")
    else:
        yield from (source(f":{name}", (), run.start, len(run)) for name, run in recordings_in(labels))
