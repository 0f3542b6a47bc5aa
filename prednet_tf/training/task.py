"""What the loop needs to know about the thing that it trains."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import h5py
import keras
import numpy as np

from prednet_tf.network.state import Tensor
from prednet_tf.training.config import Config
from prednet_tf.training.schedule import Schedule

Batch = Any  # a tensor, or a nest of them, with examples along the first axis


class Examples(NamedTuple):
    """Numbered examples. `read` yields a batch for each group of `ids`, an empty one for an empty group.

    With `varied`, a group has a row (id, draw) for each example. Draws count up from 0 over the whole run, so
    an augmentation that follows from them is the same after resuming, and on any number of workers.
    """

    ids: np.ndarray
    read: Callable[[Sequence[np.ndarray]], Iterator[Batch]]
    varied: bool = False


class Task(Protocol):
    """A model, its data and its objective."""

    training: Examples
    validation: Examples

    @property
    def model(self) -> keras.Model: ...

    @property
    def recipe(self) -> Schedule: ...

    def config(self) -> Config:
        """Its part of `config.json`. It is asked before the weights change."""

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        """The loop sets its rate before each step."""

    def prepare(self, batches: Iterator[Batch]) -> None:
        """Adapts the first weights to the first epoch's batches, which are whole and not shards."""

    def loss(self, batch: Batch) -> Tensor:
        """The mean over a batch that is not empty. It may update weights that are not trainable."""

    def measure(self, batch: Batch) -> dict[str, Tensor]:
        """The history's validation columns, `val_loss` among them, as means over such a batch."""

    def pictures(self) -> dict[str, np.ndarray]:
        """RGB or grey bytes that show what the model does now, by title."""

    def write(self, file: h5py.File) -> None:
        """Makes `file` a model file."""

    def read(self, file: h5py.File) -> None:
        """Takes the weights back from such a file."""
