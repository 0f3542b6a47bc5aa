"""The part of training that is particular to PredNet: windows of frames, and the errors on them."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import h5py
import keras
import numpy as np

from prednet_tf.data.pipeline import grouped
from prednet_tf.data.split import Split, spread
from prednet_tf.data.video.frames import as_bytes
from prednet_tf.network.model import PredNetModel
from prednet_tf.network.state import Tensor
from prednet_tf.training.augmentation import augmented
from prednet_tf.training.config import FRESH, Config
from prednet_tf.training.recipes import Recipe
from prednet_tf.training.task import Examples
from prednet_tf.weights.native import write_model

_PICTURES = 3


class Prediction:
    """The `Task` of predicting frames.

    Args:
        model: The model as it was before its first step.
        frames: A data folder's training split.
        recipe: The settings.
        origin: Where the first weights were read from, for the record.
    """

    def __init__(
        self, model: PredNetModel, frames: Split, recipe: Recipe, origin: dict[str, Any] | None = None
    ) -> None:
        self.model, self.recipe, self.origin = model, recipe, origin or {}
        self.frames, self.held_out = frames, Split(frames.folder, "val")
        model.preparation = frames.preparation
        self.training = augmented(self._windows(self.frames), recipe)
        every = self._windows(self.held_out)
        self.validation = every._replace(ids=spread(every.ids, recipe.validation_windows))

    def _windows(self, split: Split) -> Examples:
        split.check_channels(self.model.prednet.stack_sizes[0])
        window = self.recipe.window
        return Examples(split.starts(window, overlap=True), partial(grouped, split, length=window))

    def config(self) -> Config:
        # Fresh weights follow from the seed, but not bit for bit on every machine.
        weights = b"" if self.model.is_fresh else b"".join(w.tobytes() for w in self.model.get_weights())
        layer = self.model.prednet
        return {
            "model": self.model.settings,
            "recipe": asdict(self.recipe),
            "inputs": {
                "training_data": self.frames.fingerprint(),
                "validation_data": self.held_out.fingerprint(),
                "first_weights": hashlib.sha256(weights).hexdigest()[:16] if weights else FRESH,
            },
            "source": {"data": str(self.frames.folder.absolute()), **self.origin},
            "execution": {"precision": layer.compute_dtype, "recompute": layer.recompute},
        }

    def make_optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.Adam(global_clipnorm=self.recipe.clip_norm)

    def prepare(self, batches: Iterator[Tensor]) -> None:
        self.model.start_from_data(batches)

    def loss(self, clips: Tensor) -> Tensor:
        self.model(clips, training=True)
        return sum(self.model.losses)

    def measure(self, clips: Tensor) -> dict[str, Tensor]:
        measures = self.model.measure(clips)
        return {"val_loss": measures.pop("loss"), **measures}

    def pictures(self) -> dict[str, np.ndarray]:
        pictures = {}
        for start in spread(self.validation.ids, _PICTURES):
            clips = self.held_out.read([start], self.recipe.window)  # one fits wherever training does
            rows = np.vstack([np.hstack(clip) for clip in (*clips, *self.model.predict_on_batch(clips))])
            shown = rows if rows.shape[-1] == 3 else rows.mean(axis=-1, keepdims=True)
            pictures[f"actual over predicted/from frame {start}"] = as_bytes(shown)
        return pictures

    def write(self, file: h5py.File) -> None:
        write_model(file, self.model)

    def read(self, file: h5py.File) -> None:
        layer = self.model.prednet
        layer.set_weights([file["weights"][name][()] for name in layer.architecture.weight_shapes()])
