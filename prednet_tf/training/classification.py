"""The part of training that is particular to the PCNs: labelled images, and their cross-entropy."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np
from keras import ops

from prednet_tf.data.images.augmentation import augmented
from prednet_tf.data.images.sets import ImageSet
from prednet_tf.data.split import spread
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path
from prednet_tf.network.state import Tensor
from prednet_tf.pcn.model import PCN
from prednet_tf.pcn.storage import read_weights, write_model
from prednet_tf.training.classification_recipes import ClassificationRecipe
from prednet_tf.training.config import FRESH, Config
from prednet_tf.training.devices import Devices
from prednet_tf.training.loop import Loop
from prednet_tf.training.position import Position
from prednet_tf.training.recipes import Options
from prednet_tf.training.task import Examples
from prednet_tf.training.watcher import Watcher

Labelled = tuple[Tensor, Tensor]  # images, labels
_ADAPTED_VALUES = 2**24  # enough for a mean, and no burden on memory


def train_classifier(
    model: PCN,
    data: ImageSet,
    out: PathLike,
    recipe: ClassificationRecipe,
    watcher: Watcher | None = None,
    options: Options | None = None,
    devices: Devices | None = None,
) -> Position:
    """Trains a fresh PCN into the run folder `out`, or continues the same run there, as `train` does."""
    data.check_outside(out)
    task = Classification(model, data, recipe)
    return Loop(task, as_path(out), watcher or Watcher(), options or Options(), devices or Devices()).run()


class Classification:
    """The `Task` of classifying images.

    Args:
        model: The model as it was before its first step.
        data: It learns from `train`, and is validated on `val`.
        recipe: The settings.
        origin: The file that its weights were read from, if any. Such a model keeps its standardisation.
    """

    def __init__(
        self, model: PCN, data: ImageSet, recipe: ClassificationRecipe, origin: Path | None = None
    ) -> None:
        self.model, self.data, self.recipe, self.origin = model, data, recipe, origin
        data.check_fits(model.architecture.channels, model.architecture.classes, model.class_names)
        if recipe.shift >= min(size := data.train.images.shape[1:3]):
            raise InputError(f"A shift of {recipe.shift} would leave nothing of {size[0]}x{size[1]} images.")
        model.class_names, model.preparation = data.class_names, data.preparation
        model.trained_on = data.fingerprint()
        self.training = Examples(np.arange(len(data.train.labels)), self._read_training, varied=True)
        self.validation = Examples(np.arange(len(data.val.labels)), self._read_validation)

    def _read_training(self, groups: Sequence[np.ndarray]) -> Iterator[Labelled]:
        (images, labels), recipe = self.data.train, self.recipe
        for ids, draws in map(np.transpose, groups):
            yield augmented(images[ids], recipe.shift, recipe.flip, recipe.seed, draws), labels[ids]

    def _read_validation(self, groups: Sequence[np.ndarray]) -> Iterator[Labelled]:
        return ((self.data.val.images[ids], self.data.val.labels[ids]) for ids in groups)

    def config(self) -> Config:
        source: dict[str, Any] = {"data": str(self.data.path.absolute())}
        first_weights = FRESH
        if self.origin:
            source["from"] = str(self.origin.absolute())
            weights = b"".join(weight.numpy().tobytes() for weight in self.model.named_weights.values())
            first_weights = hashlib.sha256(weights).hexdigest()[:16]
        return {
            "model": self.model.settings,
            "recipe": asdict(self.recipe),
            "inputs": {
                "training_data": self.data.train.fingerprint(),
                "validation_data": self.data.val.fingerprint(),
                "first_weights": first_weights,
            },
            "source": source,
            "execution": {"precision": self.model.compute_dtype},
        }

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        if self.recipe.optimizer == "sgd":
            return keras.optimizers.SGD(momentum=0.9)
        return keras.optimizers.Adam()

    def prepare(self, batches: Iterator[Labelled]) -> None:
        """The batches go unread, since the black that shifts bring in is no part of the data."""
        if not self.origin:
            images = self.data.train.images
            self.model.adapt(images[spread(self.training.ids, _ADAPTED_VALUES // images[0].size + 1)])

    def loss(self, batch: Labelled) -> Tensor:
        loss = _cross_entropy(self.model(batch[0], training=True), batch[1])
        if not self.recipe.weight_decay:
            return loss
        # The papers' decay passes through the momentum, and that of Keras's optimizers does not.
        decayed = [w for w in self.model.trainable_variables if not w.name.startswith(("a_", "b_"))]
        penalty = self.recipe.weight_decay / 2 * sum(ops.sum(ops.square(w)) for w in decayed)
        return loss + (penalty - ops.stop_gradient(penalty))  # so the history shows the cross-entropy alone

    def measure(self, batch: Labelled) -> dict[str, Tensor]:
        logits, labels = self.model(batch[0], training=False), batch[1]
        right = ops.cast(ops.equal(ops.argmax(logits, axis=-1), labels), "float32")
        return {"val_loss": _cross_entropy(logits, labels), "val_accuracy": ops.mean(right)}

    def pictures(self) -> dict[str, np.ndarray]:
        return {}

    def write(self, file: h5py.File) -> None:
        write_model(file, self.model)

    def read(self, file: h5py.File) -> None:
        read_weights(file, self.model)


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return ops.mean(ops.sparse_categorical_crossentropy(labels, logits, from_logits=True))
