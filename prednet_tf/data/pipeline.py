"""Windows through `tf.data`. TensorFlow is imported late, so that downloads do not wait for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from prednet_tf.data.split import Split
from prednet_tf.defaults import BATCH_SIZE, WINDOW
from prednet_tf.errors import check_count
from prednet_tf.files import PathLike

if TYPE_CHECKING:
    import tensorflow as tf


def windows(
    folder: PathLike,
    split: str = "train",
    length: int = WINDOW,
    batch_size: int = BATCH_SIZE,
    *,
    shuffle: bool | None = None,
    overlap: bool | None = None,
    seed: int | None = None,
) -> "tf.data.Dataset":
    """Every window of a split once, streamed from disk in batches of float32 clips from 0 to 1.

    No window crosses recordings, and the last batch may be short.

    Args:
        folder: A data folder.
        split: "train", "val" or "test".
        length: Frames in a window.
        batch_size: Windows in a batch.
        shuffle: Whether each pass has a new random order. By default, only for "train".
        overlap: Whether windows start at every frame, or follow one another. By default, all but
            "test" overlap.
        seed: Fixes the orders.
    """
    import tensorflow as tf

    frames = Split(folder, split)
    starts = frames.starts(length, split != "test" if overlap is None else overlap)
    order = tf.data.Dataset.from_tensor_slices(starts)
    if split == "train" if shuffle is None else shuffle:
        order = order.shuffle(len(starts), seed=seed)
    return _read_ahead(frames, order.batch(check_count("batch_size", batch_size)), length, np.asarray)


def batches(frames: Split, starts: np.ndarray, length: int, batch_size: int) -> Iterator[Any]:
    """The windows at `starts`, in that order, read ahead of their use."""
    return grouped(frames, in_groups(starts, batch_size), length)


def in_groups(values: np.ndarray, batch_size: int) -> list[np.ndarray]:
    """The last group may be short."""
    size = check_count("batch_size", batch_size)
    return [values[first : first + size] for first in range(0, len(values), size)]


def grouped(frames: Split, groups: Sequence[np.ndarray], length: int) -> Iterator[Any]:
    """A batch of windows for each group of starts, read ahead of its use. A group may be empty."""
    import tensorflow as tf

    done = 0
    try:
        for batch in _read_ahead(frames, tf.data.Dataset.range(len(groups)), length, groups.__getitem__):
            yield batch
            done += 1
    except tf.errors.OpError:
        _read(frames, groups[done], length)  # raises the cause without tf.data's wrapping
        raise


def _read(frames: Split, starts: np.ndarray, length: int) -> np.ndarray:
    return frames.read(starts, length) if len(starts) else np.empty((0, length, *frames.frame_shape), "f4")


def _read_ahead(
    frames: Split, keys: "tf.data.Dataset", length: int, starts_of: Callable[[Any], np.ndarray]
) -> "tf.data.Dataset":
    import tensorflow as tf

    @tf.autograph.experimental.do_not_convert
    def read(key: Any) -> Any:
        clips = tf.numpy_function(lambda key: _read(frames, starts_of(key), length), [key], tf.float32)
        return tf.ensure_shape(clips, (None, length, *frames.frame_shape))

    return keys.map(read).prefetch(2)
