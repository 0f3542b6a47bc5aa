"""A look at each batch's values before Keras's step runs on it, since a graph cannot refuse them."""

from collections.abc import Callable, Iterable
from typing import Any

import keras

from prednet_tf.network.backend import is_tensorflow

StepFunction = Callable[[Iterable[Any]], Any]


class CheckedModel(keras.Model):
    """On TensorFlow with one device, its steps take each batch through `_checked`."""

    def _checked(self, step: StepFunction, scored: bool) -> Callable[[Any], Any]:
        """A function that checks one batch, and calls `step([batch])`. Only prediction is not `scored`."""
        raise NotImplementedError

    def make_train_function(self, force: bool = False) -> Any:
        is_whole = self.trainable_weights and all(layer.built for layer in self.layers)
        if is_tensorflow() and is_whole and self.optimizer and not self.optimizer.built:
            # TensorFlow traces a step twice if the first trace makes variables.
            with self.distribute_strategy.scope():
                self.optimizer.build(self.trainable_weights)
        return self._make("train_function", super().make_train_function, force)

    def make_test_function(self, force: bool = False) -> Any:
        return self._make("test_function", super().make_test_function, force)

    def make_predict_function(self, force: bool = False) -> Any:
        return self._make("predict_function", super().make_predict_function, force)

    def _make(self, name: str, make: Callable[[bool], Any], force: bool) -> StepFunction:
        if force or getattr(self, name) is None:
            make(force)
            if (
                is_tensorflow()
                and self.steps_per_execution == self.distribute_strategy.num_replicas_in_sync == 1
            ):
                run = self._checked(getattr(self, name), scored=name != "predict_function")
                setattr(self, name, lambda batches: run(next(iter(batches))))
        return getattr(self, name)
