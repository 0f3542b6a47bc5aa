"""What all models over a PredNet layer share: their input, and how their steps are compiled."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops, tree

from prednet_tf.errors import InputError
from prednet_tf.network.checked_model import CheckedModel, StepFunction
from prednet_tf.network.layer import PredNet
from prednet_tf.network.pixels import check_frames, check_shape, scale_pixels
from prednet_tf.network.state import Tensor


class ClipModel(CheckedModel):
    """A model of channels-last clips.

    On TensorFlow, each of its step functions is one graph for all batch sizes and lengths. Keras alone
    would trace a new graph the first time that each of the two changes.
    """

    def __init__(self, prednet: PredNet, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.prednet = prednet
        self.autocast = False  # the loss needs the pixels at full precision
        self.built = True

    def accept(self, clips: Any, scored: bool = False) -> Tensor:
        """Checked clips as float32."""
        clips = ops.convert_to_tensor(clips)
        self.check(clips, scored)
        return ops.cast(scale_pixels(clips), "float32")

    def check(self, clips: Any, scored: bool = False) -> None:
        check_shape(clips.shape, self.prednet.stack_sizes[0], ["batch", "time"])
        if scored and clips.shape[1] == 1:
            raise InputError("The loss needs clips of at least 2 frames, since the first is never scored.")

    def _checked(self, step: StepFunction, scored: bool) -> Callable[[Any], Any]:
        import tensorflow as tf

        graphs: dict[str, Any] = {}

        def open_spec(x: Any) -> Any:
            if x is None:
                return None
            free = 2 if len(x.shape) == 5 else 1  # only clips have a time axis
            return tf.TensorSpec([None] * free + list(x.shape[free:]), x.dtype)

        def run(data: Any) -> Any:
            clips = tree.flatten(data)[0]
            self.check(clips, scored)  # the graph cannot see the true shape
            for end in (0, -1):  # either end may be blank
                check_frames(clips[:, end], self.prednet.pixel_max)
            if self.run_eagerly or self.prednet.unroll:
                return step([data])
            if scored:  # in one form, `fit` and `train_on_batch` share a graph
                data = keras.utils.unpack_x_y_sample_weight(data)
            specs = tree.map_structure(open_spec, data)
            if (key := repr(specs)) not in graphs:
                traced = tf.function(lambda data: step([data]), autograph=False)
                graphs[key] = traced.get_concrete_function(specs)
            return graphs[key](data)

        return run
