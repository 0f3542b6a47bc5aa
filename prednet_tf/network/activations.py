"""Activations by name, with the meanings that they had in the original."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import ops

from prednet_tf.errors import InputError
from prednet_tf.network.state import Tensor

Activation = Callable[[Tensor], Tensor]


class Parts(NamedTuple):
    """An activation as gain * core(scale * x + shift)."""

    core: Activation
    scale: float = 1.0
    shift: float = 0.0
    gain: float = 1.0


def hard_sigmoid(x: Tensor) -> Tensor:
    """clip(0.2 x + 0.5, 0, 1), as in Keras 2. Keras 3 gives the name to a shallower slope."""
    core, scale, shift, gain = take_apart(hard_sigmoid)
    return gain * core(scale * x + shift)


def take_apart(activation: Activation) -> Parts:
    """Folded into a kernel, the scale and the shift cost no pass over memory."""
    return Parts(ops.relu6, 1.2, 3.0, 1 / 6) if activation is hard_sigmoid else Parts(activation)


def _named(name: str) -> Activation | None:
    if name == "hard_sigmoid":
        return hard_sigmoid
    try:
        return keras.saving.get_registered_object(name) or keras.activations.get(name)
    except ValueError:
        return None


def get_activation(argument: str, value: Any) -> Activation:
    """Resolves a function or a name. A name is only looked up, never imported, so files cannot run code."""
    if value is None:
        return keras.activations.linear
    found = _named(value) if isinstance(value, str) else value
    if not callable(found):
        raise InputError(
            f"{argument} must be a function or the name of a Keras activation; got {value!r}. Register "
            f"your own with keras.saving.register_keras_serializable, or pass it as {argument}=."
        )
    return found


def activation_name(activation: Activation) -> str:
    if not hasattr(activation, "__name__"):
        return repr(activation)
    name = keras.saving.get_registered_name(activation)
    # A function that merely shares a known name must not come back as its namesake.
    return name if _named(name) in (activation, None) else f"{activation.__module__}.{name}"
