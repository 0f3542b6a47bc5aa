"""Units' activity over clips of any length, in working memory that does not grow with it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from prednet_tf.network.circuit import zero_state
from prednet_tf.network.clip_model import ClipModel
from prednet_tf.network.layer import PredNet
from prednet_tf.network.state import Activity, State, Tensor

CHUNK = 100  # frames handed to the backend at a time


class Reader(ClipModel):
    """Maps a stretch of clips and the state before it to the units' activity and the state after."""

    def __init__(self, prednet: PredNet, units: Sequence[str]) -> None:
        super().__init__(prednet, name="reader")
        self.units = units

    def _zero_state(self, batch: int, height: int, width: int) -> State:
        return zero_state(self.prednet.architecture, batch, height, width, self.prednet.compute_dtype)

    def call(self, inputs: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        def read(activity: Activity) -> list[Tensor]:
            return [ops.cast(activity.units[unit], "float32") for unit in self.units]

        clips, *tensors = inputs
        outputs, state = self.prednet.run(
            self.accept(clips), read, state=self._zero_state(1, 1, 1).refill(tensors)
        )
        return outputs, state.flatten()

    def read(self, clips: Any, batch_size: int) -> dict[str, np.ndarray]:
        self.check(clips)
        architecture = self.prednet.architecture
        count, length, height, width, _ = clips.shape
        shapes = {
            unit: architecture.map_shape(*architecture.units()[unit], height, width) for unit in self.units
        }
        results = {unit: np.empty((count, length, *shape), "float32") for unit, shape in shapes.items()}
        for first in range(0, count, batch_size):
            rows = slice(first, first + batch_size)
            state = self._zero_state(min(batch_size, count - first), height, width).flatten()
            for start in range(0, length, CHUNK):
                outputs, state = self.predict_on_batch([clips[rows, start : start + CHUNK], *state])
                for unit, output in zip(self.units, outputs, strict=True):
                    results[unit][rows, start : start + CHUNK] = output
        return results
