"""One split of a data folder, read from disk as it is needed."""

import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np

from prednet_tf.data import hkl
from prednet_tf.data.folder import SPLITS, recordings_in, split_files
from prednet_tf.errors import InputError, check_choice, check_count
from prednet_tf.files import PathLike, as_path, open_hdf5


class Split:
    """The frames of "train", "val" or "test", and the recording that each came from."""

    def __init__(self, folder: PathLike, name: str) -> None:
        check_choice("split", name, SPLITS)
        self.folder, self.name = as_path(folder), name
        self.path, sources_path = split_files(self.folder, name)
        for path in (self.path, sources_path):
            if not path.is_file():
                raise InputError(
                    f"{path} does not exist. Name a data folder, or make one with `prednet prepare` or "
                    "`prednet download kitti`."
                )
        self.frames = frames = hkl.stored_item(open_hdf5(self.path))
        if not (isinstance(frames, h5py.Dataset) and frames.ndim == 4 and frames.dtype.kind in "uf"):
            found = (
                f"{frames.dtype} of shape {frames.shape}" if isinstance(frames, h5py.Dataset) else "no array"
            )
            raise InputError(
                f"{self.path} must hold unsigned integers or floats of shape (frames, height, width, "
                f"channels); it holds {found}."
            )
        if frames.shape[1] in (1, 3) and frames.shape[3] > 4:
            raise InputError(
                f"{self.path} has shape {frames.shape}. Store its frames with the channels last."
            )
        self.preparation = hkl.read_preparation(frames.file)
        self.sources = hkl.read_labels(sources_path)
        if len(self.sources) != len(frames):
            raise InputError(
                f"{self.path} has {len(frames)} frames, but {sources_path.name} names {len(self.sources)}."
            )

    @property
    def frame_shape(self) -> tuple[int, int, int]:
        return self.frames.shape[1:]

    def check_channels(self, channels: int) -> None:
        if self.frame_shape[-1] != channels:
            raise InputError(
                f"{self.path} has {self.frame_shape[-1]}-channel frames, and the model takes {channels}."
            )

    def starts(self, length: int, overlap: bool) -> np.ndarray:
        """The first frame of each window. Raises if there is none."""
        starts = window_starts(self.sources, check_count("The window length", length), overlap)
        if not len(starts):
            longest = max((len(frames) for _, frames in recordings_in(self.sources)), default=0)
            raise InputError(
                f"{self.path} has no recording as long as a window of {length} frames; "
                f"its longest has {longest}. Choose a shorter window (--window)."
            )
        return starts

    def read(self, starts: Sequence[int] | np.ndarray, length: int) -> np.ndarray:
        """Windows as float32 from 0 to 1, of shape (windows, length, height, width, channels)."""
        try:
            stored = np.stack([self.frames[start : start + length] for start in starts])
        except OSError as error:
            raise InputError(f"{self.path} is damaged ({error}). Get a fresh copy.") from error
        if stored.dtype.kind == "u":
            return np.divide(stored, np.iinfo(stored.dtype).max, dtype="float32")
        if not 0 <= stored.min() <= stored.max() <= 1:
            raise InputError(
                f"{self.path} holds floats from {stored.min():g} to {stored.max():g}. "
                "Store them from 0 to 1, or as uint8."
            )
        return stored.astype("float32")

    def fingerprint(self) -> str:
        """Tells data apart, wherever it is kept, from its names and a few frames."""
        digest = hashlib.sha256(repr((self.frames.shape, self.sources)).encode())
        digest.update(self.read(spread(np.arange(len(self.sources)), 16), 1).tobytes())
        return digest.hexdigest()[:16]


def check_folder(folder: Path) -> None:
    """Raises unless every split opens."""
    for name in SPLITS:
        Split(folder, name).frames.file.close()


def window_starts(sources: Sequence[str], length: int, overlap: bool) -> np.ndarray:
    """Windows never cross recordings. Those that do not overlap restart at each recording."""
    stride = 1 if overlap else length
    runs = (range(frames.start, frames.stop - length + 1, stride) for _, frames in recordings_in(sources))
    return np.fromiter(itertools.chain.from_iterable(runs), "int64")


def spread(values: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the values, evenly spaced from the first to the last."""
    return values[np.linspace(0, len(values) - 1, min(count, len(values))).round().astype(int)]
