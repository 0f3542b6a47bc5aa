"""A differentiable loop over time whose graph does not grow with the number of steps.

`keras.ops.scan` will not do: on TensorFlow its outputs must be shaped like its carry, and it has no
gradient under XLA.
"""

from collections.abc import Callable
from typing import Any

from keras import ops

from prednet_tf.errors import InputError
from prednet_tf.network.backend import fori_loop
from prednet_tf.network.state import Tensor


def repeat(body: Callable[[Any, Any], Any], count: Any, carry: Any, unroll: bool = False) -> Any:
    """Applies `carry = body(t, carry)` for t = 0 .. count - 1."""
    if unroll:
        if not isinstance(count, int):
            raise InputError("unroll=True needs clips of a fixed length; give the Input one.")
        for time in range(count):
            carry = body(time, carry)
        return carry
    return fori_loop(count, body, carry)


def blank_sequence(like: Tensor, length: Any) -> Tensor:
    """Zeros of shape (batch, length, ...) for values of shape (batch, ...)."""
    batch, *shape = ops.shape(like)
    return ops.zeros((batch, length, *shape), like.dtype)


def write_step(sequence: Tensor, time: Any, value: Tensor) -> Tensor:
    """`sequence[:, time] = value` for a step that is still blank. Compiled graphs do it in place."""
    clips = ops.arange(ops.shape(value)[0], dtype="int32")
    # Adding, unlike replacing, has a gradient that does not copy the whole sequence at every step.
    places = ops.stack([clips, ops.zeros_like(clips) + time], axis=1)
    return ops.scatter_update(sequence, places, value, reduction="add")
