"""PredNet as a model that trains on clips alone."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from prednet_tf.defaults import BATCH_SIZE, HORIZON
from prednet_tf.errors import InputError, check_count
from prednet_tf.network.circuit import mean_error
from prednet_tf.network.clip_model import ClipModel
from prednet_tf.network.layer import PredNet, json_bytes
from prednet_tf.network.losses import Loss
from prednet_tf.network.pixels import check_frames
from prednet_tf.network.presets import preset_settings
from prednet_tf.network.reader import CHUNK, Reader
from prednet_tf.network.state import Activity, Tensor
from prednet_tf.network.stream import Stream
from prednet_tf.preparation import Preparation

_BATCHES_FOR_MEAN = 8
_LOSS_ARGUMENTS = ("layer_loss_weights", "keep_channels_alive", "detach_targets", "precision_weighted")
MODEL_ARGUMENTS = (*_LOSS_ARGUMENTS, "preparation")


@keras.saving.register_keras_serializable("prednet_tf")
class PredNetModel(ClipModel):
    """Maps channels-last clips to their predicted frames, and brings its own loss.

    The loss is each level's mean E, weighted, and averaged over all steps but the first. For a layer
    that extrapolates, it is half the mean absolute pixel error over those steps. Both are the original's.

    Args:
        prednet: The layer. Its output settings, data format and statefulness are ignored.
        layer_loss_weights: One weight for each level. Defaults to level 0 alone.
        keep_channels_alive: Whether to stop colour channels from dying behind the predicted frame's relu.
            The loss's gradient then passes through that relu, and training from fresh weights starts its
            bias at the data's mean pixel. False trains exactly as the original does.
        preparation: How the training video became frames, for commands to treat other video alike.
        detach_targets: Whether an upper level's loss leaves its target A alone. Otherwise the network can
            lower that loss by silencing the target.
        precision_weighted: Whether an upper level's weight is multiplied by its precision: level 0's mean E
            over its own, for that clip and step, and taken as a constant.
    """

    def __init__(
        self,
        prednet: PredNet,
        layer_loss_weights: Sequence[float] | None = None,
        keep_channels_alive: bool = True,
        preparation: Preparation | dict[str, Any] | None = None,
        detach_targets: bool = False,
        precision_weighted: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(prednet, **kwargs)
        self.layer_loss_weights = _checked_loss_weights(layer_loss_weights, prednet.architecture.levels)
        self.keep_channels_alive = keep_channels_alive
        self.detach_targets = detach_targets
        self.precision_weighted = precision_weighted
        self.preparation = None if preparation is None else Preparation.from_config(preparation)
        # Kept between calls, since compiling takes longer than reading.
        self.reader = functools.lru_cache(4)(functools.partial(Reader, prednet))

    @classmethod
    def from_settings(cls, **settings: Any) -> "PredNetModel":
        """Builds a model from its own arguments and its layer's, mixed."""
        own = {name: settings.pop(name) for name in MODEL_ARGUMENTS if name in settings}
        settings = {"output_mode": "prediction", "return_sequences": True, **settings}
        settings["data_format"] = "channels_last"
        return cls(PredNet(**settings), **own)

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> "PredNetModel":
        """Builds "kitti", "kitti_lall", "plus", "plus_small" or a row of the survey's Table 3, untrained."""
        return cls.from_settings(**preset_settings(name, **overrides))

    @property
    def settings(self) -> dict[str, Any]:
        """What `from_settings` needs to build this model again, as JSON values."""
        return self.prednet.architecture.get_config() | self._own_config()

    def _own_config(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _LOSS_ARGUMENTS},
            "layer_loss_weights": list(self.layer_loss_weights),
            **({"preparation": self.preparation.get_config()} if self.preparation else {}),
        }

    def call(self, clips: Tensor, training: bool = False) -> Tensor:
        clips = self.accept(clips, scored=training)

        def read(activity: Activity) -> tuple[Tensor, Tensor]:
            return ops.cast(activity.units["Ahat0"], "float32"), self._objective(activity)

        (predictions, losses), _ = self.prednet.run(clips, read, training)
        self.add_loss(ops.mean(losses[:, 1:]))
        return predictions

    def measure(self, clips: Tensor) -> dict[str, Tensor]:
        """The loss and what explains it, each a mean over the clips and all steps but the first.

        `pixel_loss` is level 0's term of `loss`. `copy_last_loss` is that term for repeating the last frame
        that the model was shown. `error_0`, `error_1`, ... are the levels' mean E.
        """
        clips, architecture = self.accept(clips, scored=True), self.prednet.architecture

        def read(activity: Activity) -> list[Tensor]:
            errors = [mean_error(activity, level) for level in range(architecture.levels)]
            return [self._objective(activity), self._objective.of_pixels(activity), *errors]

        steps, _ = self.prednet.run(clips, read)
        loss, pixel_loss, *errors = (ops.mean(values[:, 1:]) for values in steps)
        last_shown = ops.arange(ops.shape(clips)[1] - 1)
        if architecture.extrap_start_time is not None:
            last_shown = ops.minimum(last_shown, max(architecture.extrap_start_time - 1, 0))
        copy_last = ops.mean(self._objective.of_frames(ops.take(clips, last_shown, axis=1), clips[:, 1:]))
        by_level = {f"error_{level}": error for level, error in enumerate(errors)}
        return {"loss": loss, "pixel_loss": pixel_loss, "copy_last_loss": copy_last, **by_level}

    @property
    def _objective(self) -> Loss:
        return Loss(self.prednet.architecture, **{name: getattr(self, name) for name in _LOSS_ARGUMENTS})

    def compute_output_spec(self, clips: Any, training: bool = False) -> keras.KerasTensor:
        return keras.KerasTensor(clips.shape, "float32")

    def features(
        self, clips: Any, units: Sequence[str], batch_size: int = BATCH_SIZE
    ) -> dict[str, np.ndarray]:
        """The activity of units such as "R0" and "E2" at every step, from one pass over the clips."""
        return self._read(clips, [units] if isinstance(units, str) else units, batch_size)

    def forecast(self, clips: Any, horizon: int = HORIZON, batch_size: int = BATCH_SIZE) -> np.ndarray:
        """The `horizon` frames after each clip's last one. Uses every frame, even if there is only one.

        Each predicted frame is taken for the true one. A model with an `extrap_start_time` is fed as it
        was trained, in the original's way: with the prediction of the step before, unless it has `motion`.
        """
        return self._read(clips, ["Ahat0"], batch_size, check_count("horizon", horizon))["Ahat0"]

    def _read(
        self, clips: Any, units: Sequence[str], batch_size: int, horizon: int | None = None
    ) -> dict[str, np.ndarray]:
        reader = self.reader(tuple(units))
        clips, _ = _for_keras(clips, batch_size)
        if hasattr(clips, "shape"):
            return reader.read(clips, batch_size, horizon)
        parts = [reader.read(tree.flatten(batch)[0], batch_size, horizon) for batch in clips]
        if not parts:
            raise InputError("clips holds no batches. A generator can be read only once.")
        return {unit: np.concatenate([part[unit] for part in parts]) for unit in units}

    def stream(self) -> Stream:
        """Returns an object whose `push(frame)` predicts the following frame.

        It uses the weights as they are now, and every frame given, whatever `extrap_start_time` is.
        """
        return Stream(self.prednet.circuit(extrap_start_time=None))

    def start_from_data(self, batches: Iterable[Any]) -> None:
        """Moves the predicted frame's bias to the mean pixel of the first batches, if the weights are fresh.

        `fit` and `train_on_batch` call this; a custom training loop should too.
        """
        if not (self.keep_channels_alive and self.prednet.trainable and self.is_fresh):
            return
        sample = (tree.flatten(batch)[0] for batch in itertools.islice(batches, _BATCHES_FOR_MEAN))
        means = []
        for clips in map(self.accept, sample):
            check_frames(clips, self.prednet.pixel_max)
            means.append(ops.mean(clips, axis=(0, 1, 2, 3)))
        if means and not self.prednet.motion:  # a carried frame has its brightness already
            self.prednet.named_weights["ahat_0_bias"].assign(ops.mean(ops.stack(means), axis=0))

    @property
    def is_fresh(self) -> bool:
        """Whether the weights are untrained, which shows in their biases all being zero."""
        weights = self.prednet.named_weights
        return not any(weights[name].numpy().any() for name in weights if name.endswith("_bias"))

    def fit(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        x, batch_size = _for_keras(x, batch_size)
        if hasattr(x, "shape"):
            self.start_from_data([x[:: max(1, len(x) // (BATCH_SIZE * _BATCHES_FOR_MEAN))]])
        elif isinstance(x, Iterator):
            first = list(itertools.islice(x, _BATCHES_FOR_MEAN))
            self.start_from_data(first)
            x = _in_tuples(itertools.chain(first, x))
        else:
            self.start_from_data(x)
        if hasattr(x, "element_spec") and not args:
            kwargs.setdefault("shuffle", False)  # or Keras warns that it cannot shuffle a tf.data.Dataset
        if "validation_data" in kwargs:
            kwargs["validation_data"], _ = _for_keras(kwargs["validation_data"], None)
        return super().fit(x, y, batch_size, *args, **kwargs)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        if y is None and (self.loss or sample_weight is not None):
            raise InputError("PredNetModel brings its own loss, which takes no loss= and no sample_weight=.")
        return super().compute_loss(x, y, y_pred, sample_weight, training)

    def train_on_batch(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        self.start_from_data([x])
        return super().train_on_batch(x, *args, **kwargs)

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        x, batch_size = _for_keras(x, batch_size)
        return super().evaluate(x, y, batch_size, *args, **kwargs)

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> np.ndarray:
        x, batch_size = _for_keras(x, batch_size)
        if _is_long(x):
            return self.features(x, ["Ahat0"], batch_size or BATCH_SIZE)["Ahat0"]
        return super().predict(x, batch_size, *args, **kwargs)

    def predict_on_batch(self, x: Any) -> np.ndarray:
        return self.predict(x, len(x)) if _is_long(x) else super().predict_on_batch(x)

    def load_weights(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        if str(filepath).endswith((".h5", ".hdf5")) and not str(filepath).endswith(".weights.h5"):
            # Keras would fail on our files, and would not flip the kernels of Theano's.
            raise InputError(
                f"load_weights reads .weights.h5 and .keras files. Use prednet_tf.load for {filepath}."
            )
        super().load_weights(filepath, *args, **kwargs)

    def save_own_variables(self, store: Any) -> None:
        store["settings"] = json_bytes(self._own_config())

    def load_own_variables(self, store: Any) -> None:
        """Loading weights leaves the loss as it is; the stored settings are for `prednet_tf.load`."""

    def get_config(self) -> dict[str, Any]:
        layer = keras.saving.serialize_keras_object(self.prednet)
        return {"name": self.name, "trainable": self.trainable, "prednet": layer, **self._own_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "PredNetModel":
        layer = keras.saving.deserialize_keras_object(config["prednet"], custom_objects)
        return cls(**config | {"prednet": layer})


def _is_long(data: Any) -> bool:
    shape: Sequence[int] = getattr(data, "shape", ())
    return len(shape) == 5 and shape[1] > CHUNK


def _for_keras(data: Any, batch_size: int | None) -> tuple[Any, int | None]:
    """Keras would read a list of clips as several inputs, and takes only tuples from a generator."""
    if isinstance(data, list) and data and np.ndim(data[0]) == 4:
        data = np.asarray(data)
    if isinstance(data, Iterator):
        return _in_tuples(data), batch_size
    return data, BATCH_SIZE if batch_size is None and hasattr(data, "shape") else batch_size


def _in_tuples(batches: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    return (batch if isinstance(batch, tuple) else (batch,) for batch in batches)


def _checked_loss_weights(weights: Sequence[float] | None, levels: int) -> tuple[float, ...]:
    if weights is None:
        return (1.0,) + (0.0,) * (levels - 1)
    values = np.ravel(weights)  # the original holds them as a column
    if not (
        values.dtype.kind in "fiu"
        and len(values) == levels
        and np.all(np.isfinite(values) & (values >= 0))
        and values.any()
    ):
        raise InputError(
            f"layer_loss_weights needs {levels} numbers, one for each level, none negative and not all "
            f"zero; got {weights!r}."
        )
    return tuple(map(float, values))
