"""Windows through `tf.data`. TensorFlow is imported late, so that downloads do not wait for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from prednet_tf.data.split import Split
from prednet_tf.errors import check_count
from prednet_tf.files import PathLike

if TYPE_CHECKING:
    import tensorflow as tf


def windows(
    folder: PathLike,
    split: str = "train",
    length: int = 10,
    batch_size: int = 4,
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
    return _read_batches(frames, order, length, batch_size)


def batches(frames: Split, starts: np.ndarray, length: int, batch_size: int) -> Iterator[Any]:
    """The windows at `starts`, in that order, read ahead of their use."""
    import tensorflow as tf

    done = 0
    try:
        for batch in _read_batches(frames, tf.data.Dataset.from_tensor_slices(starts), length, batch_size):
            yield batch
            done += batch_size
    except tf.errors.OpError:
        frames.read(starts[done : done + batch_size], length)  # raises the cause without tf.data's wrapping
        raise


def _read_batches(
    frames: Split, starts: "tf.data.Dataset", length: int, batch_size: int
) -> "tf.data.Dataset":
    import tensorflow as tf

    @tf.autograph.experimental.do_not_convert
    def read(batch: Any) -> Any:
        clips = tf.numpy_function(lambda first: frames.read(first, length), [batch], tf.float32)
        return tf.ensure_shape(clips, (None, length, *frames.frame_shape))

    return starts.batch(check_count("batch_size", batch_size)).map(read).prefetch(2)
