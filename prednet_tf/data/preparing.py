"""From anyone's video to a data folder."""

import dataclasses
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prednet_tf.data.folder import FILE_NAMES, SPLITS, Recording, check_free, write_folder
from prednet_tf.data.splitting import SHARES, Piece, check_shares, split_recordings
from prednet_tf.data.spool import spooling
from prednet_tf.data.video.frames import DEPTHS, Extent, as_depth, prepared, with_channels
from prednet_tf.data.video.search import find_sources
from prednet_tf.data.video.source import Source
from prednet_tf.defaults import WINDOW
from prednet_tf.errors import InputError, check_count
from prednet_tf.files import PathLike, as_path, check_not_input
from prednet_tf.preparation import Preparation
from prednet_tf.progress import Progress, silent

DEFAULT_SIZE = (128, 160)


class Summary(NamedTuple):
    """What `prepare` took, what was too short, and what it wrote."""

    taken: list[Source]
    too_short: list[Source]
    pieces: list[Piece]
    preparation: Preparation
    frame_shape: tuple[int, int, int]
    dtype: str
    extent: Extent


def prepare(
    videos: PathLike | Sequence[PathLike],
    out: PathLike,
    preparation: Preparation | None = None,
    *,
    own_size: bool = False,
    split: Sequence[float] = SHARES,
    window: int = WINDOW,
    seed: int = 0,
    key: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Summary:
    """Writes a data folder, holding one frame at a time. It is as deep and as coloured as any input is.

    Args:
        videos: Video, image and array files, and folders of them.
        out: The data folder.
        preparation: The size, stride and so on. Without a size, frames with more pixels than 128x160
            become that, and smaller ones keep their own.
        own_size: Whether, without a size, large frames keep theirs too.
        split: The shares of train, val and test.
        window: The fewest frames that a recording or a split needs, after the stride.
        seed: Decides which recordings go to which split.
        key: Which arrays to take from a file of several.
        overwrite: Whether to replace a data folder that is already there.
        progress: Told of each frame.
    """
    out, preparation = as_path(out), preparation or Preparation()
    check_shares(split)
    window, seed = check_count("window", window), check_count("seed", seed, least=0)
    found = find_sources([videos] if isinstance(videos, str | os.PathLike) else videos, key)
    check_not_input([out / name for name in FILE_NAMES], [source.path for source in found])
    check_free(out, FILE_NAMES, overwrite)
    least = (window - 1) * preparation.stride + 1
    taken = [source for source in found if source.length >= least]
    if not taken:
        longest = max(found, key=lambda source: source.length, default=None)
        raise InputError(
            f"No recording is as long as a window of {window} frames at stride {preparation.stride}"
            + (f"; the longest, {longest}, has {longest.length}." if longest else ".")
        )
    numbers = [range(0, source.length, preparation.stride) for source in taken]
    total, extent = sum(map(len, numbers)), Extent()
    try:
        pieces = split_recordings(list(map(len, numbers)), split, window, seed)
    except InputError as error:
        raise InputError(f"Cannot split {max(taken, key=lambda source: source.length)}: {error}") from None
    keeps_size = preparation.size is None and (
        own_size or all(math.prod(source.size) <= math.prod(DEFAULT_SIZE) for source in taken)
    )
    if preparation.size is None and not keeps_size:
        preparation = dataclasses.replace(preparation, size=DEFAULT_SIZE)

    # The depth and the channels are known only after decoding.
    with spooling(out) as spool:
        firsts, shapes, depth = [], dict[tuple[int, ...], str](), 0
        for source, wanted in zip(taken, numbers, strict=True):
            firsts.append(len(spool))
            for place, frame in prepared(source, preparation, wanted, extent):
                if frame.shape not in shapes:
                    shapes[frame.shape] = place
                    _check_alike(shapes)
                depth = max(depth, DEPTHS.index(frame.dtype.name))
                spool.append(frame)
                progress("Reading", len(spool), total)
        (height, width, channels), dtype = max(shapes), DEPTHS[depth]
        preparation = dataclasses.replace(preparation, size=(height, width))
        names, written = _names(taken), iter(range(1, len(spool) + 1))

        def frames(piece: Piece) -> Iterator[np.ndarray]:
            for number in piece.frames:
                progress("Writing", next(written), len(spool))
                frame = as_depth(spool[firsts[piece.recording] + number], dtype)
                yield with_channels(frame, channels, taken[piece.recording])

        splits: dict[str, list[Recording]] = {name: [] for name in SPLITS}
        for piece in pieces:
            splits[piece.split].append((names[piece.recording], frames(piece)))
        steps = (source.applied for source in taken)
        earlier, *others = {step and Preparation(stride=step.stride, range=step.range) for step in steps}
        record = preparation.after(earlier) if earlier and not others else preparation
        write_folder(out, splits, (height, width, channels), dtype, overwrite, record)
    too_short = [source for source in found if source.length < least]
    return Summary(taken, too_short, pieces, preparation, (height, width, channels), dtype, extent)


def _check_alike(shapes: dict[tuple[int, ...], str]) -> None:
    """Raises unless the newest shape can share a folder with the first. Each comes with where it was met."""
    (first, origin), (last, place) = next(iter(shapes.items())), next(reversed(shapes.items()))
    if first[:2] != last[:2]:
        raise InputError(
            f"{place} is {last[0]}x{last[1]}, and {origin} is {first[0]}x{first[1]}. Give one --size for all."
        )
    if first[2] != last[2] and {first[2], last[2]} != {1, 3}:
        raise InputError(f"{place} has {last[2]} channels, and {origin} has {first[2]}.")


def _names(sources: Sequence[Source]) -> list[str]:
    """A different name for each, without the folders that all are in."""
    paths = [Path(os.path.abspath(source.path)) for source in sources]  # noqa: PTH100 - links keep their names
    root, seen, names = os.path.commonpath([path.parent for path in paths]), Counter[str](), []
    for path, source in zip(paths, sources, strict=True):
        name = f"{path.relative_to(root).as_posix()}{source.part}".encode(errors="replace").decode()
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
