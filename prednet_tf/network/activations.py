"""Activations by name, with the meanings that they had in the original."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from prednet_tf.errors import InputError
from prednet_tf.network.state import Tensor

Activation = Callable[[Tensor], Tensor]


def hard_sigmoid(x: Tensor) -> Tensor:
    """clip(0.2 x + 0.5, 0, 1), as in Keras 2. Keras 3 gives the name to a shallower slope."""
    scale, shift, rest = split_affine(hard_sigmoid)
    return rest(x * scale + shift)


def split_affine(activation: Activation) -> tuple[float, float, Activation]:
    """(a, b, g) with activation(x) = g(a x + b). Folded into a kernel, a and b cost no pass over memory."""
    if activation is hard_sigmoid:
        return 1.2, 3.0, lambda x: ops.relu6(x) * (1 / 6)
    return 1.0, 0.0, activation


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
