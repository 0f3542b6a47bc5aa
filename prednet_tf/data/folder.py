"""A data folder: `X_{split}.hkl` and `sources_{split}.hkl` for each split, as in the original."""

import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from prednet_tf.data import hkl
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path, making_folder
from prednet_tf.preparation import Preparation

SPLITS = ("train", "val", "test")
_SCRATCH = ".prednet-staging-"
# A name, and frames of shape (height, width, channels): in one array, or from an iterator.
Recording = tuple[str, np.ndarray | Iterator[np.ndarray]]


def split_files(folder: Path, split: str) -> tuple[Path, Path]:
    """A split's (frames, sources)."""
    return folder / f"X_{split}.hkl", folder / f"sources_{split}.hkl"


FILE_NAMES = tuple(path.name for split in SPLITS for path in split_files(Path(), split))


def recordings_in(sources: Iterable[str]) -> Iterator[tuple[str, range]]:
    """Each recording's name and frames, given the name of each frame's recording."""
    end = 0
    for name, run in itertools.groupby(sources):
        start, end = end, end + len(list(run))
        yield name, range(start, end)


def check_free(out: Path, names: Iterable[str], overwrite: bool) -> None:
    if not overwrite and (existing := [name for name in names if (out / name).exists()]):
        raise InputError(
            f"{out} already holds {existing[0]}. Pass overwrite=True (--overwrite) to replace it."
        )


@contextmanager
def staging(out: Path, names: Iterable[str], overwrite: bool) -> Iterator[Path]:
    """Yields a scratch folder. On success, the named files move from it into `out`."""
    names = list(names)
    check_free(out, names, overwrite)
    for leftover in out.glob(f"{_SCRATCH}*"):  # of a process that was killed
        shutil.rmtree(leftover)
    with making_folder(out), tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=out) as scratch:
        yield Path(scratch)
        # Old files go first, so that a kill cannot leave new frames beside old sources.
        for name in names:
            (out / name).unlink(missing_ok=True)
        for name in names:
            (out / name).parent.mkdir(exist_ok=True)
            (Path(scratch) / name).replace(out / name)


def write_folder(
    out: PathLike,
    splits: Mapping[str, Iterable[Recording]],
    frame_shape: tuple[int, int, int],
    dtype: str = "uint8",
    overwrite: bool = False,
    preparation: Preparation | None = None,
) -> None:
    """Writes a data folder, holding one recording at a time. A split that is not given is left empty.

    Args:
        out: The folder.
        splits: For "train", "val" and "test", pairs of a recording's name and its frames.
        frame_shape: (height, width, channels) of every frame.
        dtype: The type of every frame: unsigned integers, or floats from 0 to 1.
        overwrite: Whether to replace a data folder that is already there.
        preparation: How the frames were made from video, to be stored with them.
    """
    if unknown := set(splits) - set(SPLITS):
        raise InputError(f"The splits are {', '.join(SPLITS)}; got {', '.join(sorted(unknown))}.")
    if np.dtype(dtype).kind not in "uf":
        raise InputError(f"dtype must be an unsigned integer or a float type; got {dtype}.")

    def blocks(split: str, sources: list[str]) -> Iterator[np.ndarray]:
        for label, pixels in splits.get(split, ()):
            name = str(label)
            if sources[-1:] == [name]:
                raise InputError(f"Two recordings in a row are named {name!r}, and would be read as one.")
            streamed = isinstance(pixels, Iterator)
            for frames in map(np.asarray, ([frame] for frame in pixels) if streamed else [pixels]):
                if frames.shape[1:] != tuple(frame_shape) or frames.dtype != dtype:
                    raise InputError(
                        f"Recording {name!r} has {frames.dtype} frames of shape {frames.shape[1:]}; "
                        f"the folder takes {dtype} of shape {frame_shape}."
                    )
                sources += [name] * len(frames)
                yield frames

    with staging(as_path(out), FILE_NAMES, overwrite) as scratch:
        for split in SPLITS:
            frames_path, sources_path = split_files(scratch, split)
            sources: list[str] = []
            hkl.write_frames(frames_path, blocks(split, sources), frame_shape, dtype, preparation)
            hkl.write_labels(sources_path, sources)
