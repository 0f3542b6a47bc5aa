"""One recording as a model is shown it."""

from collections.abc import Iterator

import numpy as np

from prednet_tf.data.video.frames import Extent, as_depth, prepared, with_channels
from prednet_tf.data.video.search import find_sources
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike
from prednet_tf.preparation import Preparation


class Video:
    """Iterates over a recording's frames as float32 from 0 to 1, holding one at a time.

    Args:
        path: A video file, a folder of frames, or an array file.
        preparation: How to treat the frames, such as `model.preparation`. None leaves them as they are.
            The stride and range that a data folder's frames have had are not applied again.
        channels: The model's. Grey is repeated for 3, and colour is converted for 1. By default, the first
            frame's.
        start, stop: The frames to take, counting from 0 and before any stride.
        key: Which array to take from a file of several.

    Attributes:
        numbers: Where each frame stands in the recording.
        extent: The values met so far.
    """

    def __init__(
        self,
        path: PathLike,
        preparation: Preparation | None = None,
        channels: int | None = None,
        *,
        start: int = 0,
        stop: int | None = None,
        key: str | None = None,
    ) -> None:
        sources = find_sources([path], key)
        if len(sources) != 1:
            such = f", such as {sources[0]} and {sources[1]}" if sources else ""
            raise InputError(f"{path} holds {len(sources)} recordings{such}. Give one recording.")
        self.source, self.preparation, self.channels = sources[0], preparation or Preparation(), channels
        if applied := self.source.applied:
            self.preparation = self.preparation.without(applied)
        self.numbers = range(self.source.length)[start : stop : self.preparation.stride]
        if not self.numbers:
            raise InputError(
                f"{path} has {self.source.length} frames, and none of them is among those chosen."
            )
        self.extent = Extent()

    @property
    def rate(self) -> float:
        """Frames a second, after the stride."""
        return self.source.rate / self.preparation.stride

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[np.ndarray]:
        channels = self.channels
        for place, frame in prepared(self.source, self.preparation, self.numbers, self.extent):
            channels = channels or frame.shape[2]
            yield with_channels(as_depth(frame, "float32"), channels, place)
