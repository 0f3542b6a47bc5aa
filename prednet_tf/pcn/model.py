"""What the global and the local PCN share: weights, the way in, the head, and a record of a pass."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
from keras import ops, tree

from prednet_tf.errors import InputError, check_count
from prednet_tf.network.checked_model import CheckedModel, StepFunction
from prednet_tf.network.convolution import Convolution
from prednet_tf.network.pixels import check_range, scale_pixels
from prednet_tf.network.state import Tensor
from prednet_tf.pcn.architecture import Architecture
from prednet_tf.preparation import Preparation

Map = Callable[[Tensor], Tensor]
_FIRST_RATES = {"a": 1.0, "b": 0.5, "c": 0.0}


class Pair(NamedTuple):
    """A layer at one moment: what it reads, its own activity, and its prediction of the former, if any."""

    below: Tensor
    above: Tensor
    prediction: Tensor | None


class Trace(NamedTuple):
    """One pass.

    Attributes:
        logits: As a call of the model gives them.
        features: The maps that the head averages.
        pairs: `pairs[l][t]` is layer l + 1 after t cycles.
    """

    logits: Tensor
    features: Tensor
    pairs: list[list[Pair]]


class PCN(CheckedModel):
    """From images of shape (batch, height, width, channels), of any size, to logits.

    Images are floats from 0 to 1, or unsigned integers. The model standardises them; see `adapt`.

    Args:
        layers: Each layer's channels, with `p` after those that end with 2x2 max pooling: "16 32p 32".
        classes: How many there are.
        channels: Of the images.
        cycles: T. With 0 it is the plain network.
        tied: Whether each feedback kernel is the transpose of the forward one.
        stem: Whether a 7x7 convolution of stride 2 comes first (local only).
        class_names: For the record, in the order of the logits.
        preparation: For the record, how image files were brought to one size.

    Attributes:
        trained_on: The fingerprint of the image set that it was last trained with; empty if that is unknown.
    """

    kind: ClassVar[str]

    def __init__(
        self,
        layers: str,
        classes: int = 10,
        channels: int = 3,
        cycles: int = 2,
        tied: bool = False,
        stem: bool = False,
        class_names: Sequence[str] | None = None,
        preparation: Preparation | dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(autocast=False, **kwargs)
        self.architecture = Architecture(self.kind, layers, classes, channels, cycles, tied, stem)
        if class_names is not None and len(class_names) != classes:
            raise InputError(f"class_names has {len(class_names)} names for {classes} classes.")
        self.class_names = None if class_names is None else tuple(map(str, class_names))
        self.preparation = None if preparation is None else Preparation.from_config(preparation)
        self.trained_on = ""
        self.own = {
            name: self.add_weight(shape, self._initializer(name, shape), name=name, autocast=False)
            for name, shape in self.architecture.weight_shapes().items()
        }
        for name, value in (("pixel_mean", "zeros"), ("pixel_deviation", "ones")):
            self.own[name] = self.add_weight((channels,), value, trainable=False, name=name, autocast=False)
        self.norms = {}
        for name, width in self.architecture.normalised_widths().items():
            # PyTorch's constants, which the authors used.
            settings = {"momentum": 0.9, "epsilon": 1e-5, "dtype": self.dtype_policy, "name": name}
            self.norms[name] = keras.layers.BatchNormalization(**settings)
            self.norms[name].build((None, None, None, width))
        self.built = True

    def _initializer(self, name: str, shape: tuple[int, ...]) -> keras.initializers.Initializer:
        role = name.split("_")[0]
        if role in _FIRST_RATES or len(shape) == 1:
            return keras.initializers.Constant(_FIRST_RATES.get(role, 0.0))
        if role == "forward" and self.architecture.tied:
            return keras.initializers.GlorotNormal()
        return keras.initializers.VarianceScaling(1 / 3, "fan_in", "uniform")  # within 1 / sqrt(fan-in)

    @property
    def named_weights(self) -> dict[str, keras.Variable]:
        """Every weight, under the name that it has in a file."""
        inner = {f"{name}_{w.name}": w for name, norm in self.norms.items() for w in norm.weights}
        return dict(self.own) | inner

    @property
    def settings(self) -> dict[str, Any]:
        """The kind and the constructor's arguments, as JSON holds them."""
        return asdict(self.architecture) | {
            "class_names": self.class_names and list(self.class_names),
            "preparation": self.preparation and self.preparation.get_config(),
        }

    def get_config(self) -> dict[str, Any]:
        config = self.settings | {"name": self.name, "dtype": self.dtype_policy.name}
        del config["kind"]
        return config

    def adapt(self, images: np.ndarray) -> None:
        """Takes each channel's mean and standard deviation, by which images are standardised, from these."""
        pixels = ops.convert_to_numpy(self._pixels(images)).astype("float64")
        deviation = pixels.std(axis=(0, 1, 2))
        self.own["pixel_mean"].assign(pixels.mean(axis=(0, 1, 2)))
        self.own["pixel_deviation"].assign(np.where(deviation > 1e-6, deviation, 1))

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        return self._head(self._features(self._standardised(images), self.architecture.cycles, training)[0])

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, int]:
        return input_shape[0], self.architecture.classes

    def _checked(self, step: StepFunction, scored: bool) -> Callable[[Any], Any]:
        def run(data: Any) -> Any:
            check_range(tree.flatten(data)[0], 1)
            return step([data])

        return run

    def trace(self, images: Tensor, cycles: int | None = None) -> Trace:
        """A pass as in `predict`, with all that happens in it, and with other than T cycles if asked."""
        cycles = self.architecture.cycles if cycles is None else check_count("cycles", cycles, least=0)
        if cycles and not self.architecture.cycles:
            raise InputError("A plain network has no feedback weights, so it cannot run cycles.")
        features, states = self._features(self._standardised(images), cycles, False)
        pairs = []
        for number, moments in enumerate(states, 1):
            predict = self._feedback(number) if self.architecture.cycles else None
            pairs.append([Pair(below, above, predict and predict(above, below)) for below, above in moments])
        return Trace(self._head(features), features, pairs)

    def _features(
        self, images: Tensor, cycles: int, training: bool
    ) -> tuple[Tensor, list[list[tuple[Tensor, Tensor]]]]:
        """The maps for the head, and each layer's (below, above) at the start and after each cycle."""
        raise NotImplementedError

    def _feedback(self, number: int) -> Callable[[Tensor, Tensor], Tensor]:
        """From a layer's activity, and what it reads, to its prediction of the latter."""
        raise NotImplementedError

    def _pixels(self, images: Tensor) -> Tensor:
        channels, shape = self.architecture.channels, tuple(np.shape(images))
        if len(shape) != 4 or shape[-1] != channels:
            raise InputError(f"Expected images of shape (batch, height, width, {channels}); got {shape}.")
        images = ops.convert_to_tensor(images)
        if hasattr(images, "numpy"):  # in a graph it has no values yet
            check_range(images, 1)
        return ops.cast(scale_pixels(images), "float32")

    def _standardised(self, images: Tensor) -> Tensor:
        centred = self._pixels(images) - self.own["pixel_mean"]
        return ops.cast(centred / self.own["pixel_deviation"], self.compute_dtype)

    def _head(self, features: Tensor) -> Tensor:
        means = ops.cast(ops.mean(features, axis=(1, 2)), "float32")
        return ops.matmul(means, self.own["head_kernel"]) + self.own["head_bias"]

    def _convolution(self, kernel: Tensor) -> Map:
        """Prepares the kernel once for all cycles."""
        convolution = Convolution([(kernel, ops.zeros(kernel.shape[-1:]))], self.compute_dtype)
        return lambda maps: convolution([maps])[0]

    def _feedback_kernel(self, number: int) -> Tensor:
        """At stride 1, a transposed convolution is an ordinary one with this kernel."""
        kernel = self.own[f"{'forward' if self.architecture.tied else 'feedback'}_{number}"]
        return ops.transpose(ops.flip(kernel, (0, 1)), (0, 1, 3, 2))


def pooled(maps: Tensor, pools: bool) -> Tensor:
    """2x2 max pooling that keeps an odd last row or column, if `pools`."""
    return ops.max_pool(maps, 2, 2, padding="same", data_format="channels_last") if pools else maps
