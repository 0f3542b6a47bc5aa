"""A copy of a data folder with frames of another size."""

import hashlib
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from prednet_tf.data.folder import FILE_NAMES, SPLITS, Recording, recordings_in, write_folder
from prednet_tf.data.split import Split
from prednet_tf.data.video.frames import DEPTHS, Extent, as_depth, prepared
from prednet_tf.data.video.source import Source
from prednet_tf.preparation import Preparation
from prednet_tf.progress import Progress, silent


def resized(data: Path, size: tuple[int, int], parent: Path, progress: Progress = silent) -> Path:
    """The folder in `parent` that holds these frames at that size. It is made the first time."""
    splits = [Split(data, name) for name in SPLITS]
    record = replace(splits[0].preparation or Preparation(), size=size)
    digest = hashlib.sha256("".join(split.fingerprint() for split in splits if split.sources).encode())
    out = parent / f"data-{size[0]}x{size[1]}-{digest.hexdigest()[:8]}"
    if all((out / name).exists() for name in FILE_NAMES):
        return out
    types = {split.frames.dtype.name for split in splits if split.sources}
    dtype = max(types, key=DEPTHS.index, default="uint8") if types <= set(DEPTHS) else "float32"
    done, total = itertools.count(1), sum(len(split.sources) for split in splits)

    def frames(split: Split, numbers: range) -> Iterator[np.ndarray]:
        source = Source(
            split.path, len(numbers), split.frame_shape[:2], lambda ns: (split.frames[n] for n in ns)
        )
        for _, frame in prepared(source, Preparation(size, record.resize), numbers, Extent()):
            progress("Resizing", next(done), total)
            yield as_depth(frame, dtype)

    def recordings(split: Split) -> Iterator[Recording]:
        return ((name, frames(split, numbers)) for name, numbers in recordings_in(split.sources))

    shape = (*size, splits[0].frame_shape[-1])
    write_folder(out, {split.name: recordings(split) for split in splits}, shape, dtype, True, record)
    return out
