"""What all models over a PredNet layer share: their input, and how their steps are compiled."""

from collections.abc import Callable, Iterable
from typing import Any

import keras
from keras import ops, tree

from prednet_tf.errors import InputError
from prednet_tf.network.layer import PredNet
from prednet_tf.network.pixels import check_range, check_shape, scale_pixels
from prednet_tf.network.state import Tensor

StepFunction = Callable[[Iterable[Any]], Any]


class ClipModel(keras.Model):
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

    def make_train_function(self, force: bool = False) -> Any:
        return self._make("train_function", super().make_train_function, force)

    def make_test_function(self, force: bool = False) -> Any:
        return self._make("test_function", super().make_test_function, force)

    def make_predict_function(self, force: bool = False) -> Any:
        return self._make("predict_function", super().make_predict_function, force)

    def _make(self, name: str, make: Callable[[bool], Any], force: bool) -> StepFunction:
        if force or getattr(self, name) is None:
            make(force)
            if keras.backend.backend() == "tensorflow":
                setattr(self, name, self._opened(getattr(self, name), scored=name != "predict_function"))
        return getattr(self, name)

    def _opened(self, function: StepFunction, scored: bool) -> StepFunction:
        import tensorflow as tf

        plain = self.steps_per_execution == 1 and self.distribute_strategy.num_replicas_in_sync == 1
        if self.run_eagerly or not plain or self.prednet.unroll:
            return function
        graphs: dict[str, Any] = {}

        def open_spec(x: Any) -> Any:
            if x is None:
                return None
            free = 2 if len(x.shape) == 5 else 1  # only clips have a time axis
            return tf.TensorSpec([None] * free + list(x.shape[free:]), x.dtype)

        def run(batches: Iterable[Any]) -> Any:
            data = next(iter(batches))
            clips = tree.flatten(data)[0]
            self.check(clips, scored)  # the graph cannot see the true shape
            check_range(clips[0, 0], self.prednet.pixel_max)
            specs = tree.map_structure(open_spec, data)
            if (key := repr(specs)) not in graphs:
                traced = tf.function(lambda data: function([data]), autograph=False)
                graphs[key] = traced.get_concrete_function(specs)
            return graphs[key](data)

        return run
