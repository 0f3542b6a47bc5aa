"""Operations whose gradients are worked out afresh in the backward pass, to save time or memory."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops, tree

from prednet_tf.network.state import Tensor


def max_pool(maps: Tensor) -> Tensor:
    """2x2 max pooling that keeps an odd last row or column."""
    # oneDNN's gradient needs its forward pass in the same loop body. Even with that, it is the faster.
    return keras.remat(lambda x: ops.max_pool(x, 2, 2, padding="same", data_format="channels_last"))(maps)


def cap(pixels: Tensor, limit: float | None) -> Tensor:
    """min(pixels, limit), where None is no limit."""

    @ops.custom_gradient
    def capped(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        # TensorFlow differentiates relu far faster than min.
        return ops.minimum(x, limit), lambda upstream: ops.grad(
            lambda y: (y - ops.relu(y - limit)) * upstream
        )(x)

    return pixels if limit is None else capped(pixels)


def recomputed(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `function` on nested tensors, keeping only them for the backward pass, which calls it again."""
    results = None

    def on_floats(*tensors: Tensor) -> list[Tensor]:
        nonlocal results
        results = function(*_shaped_like(arguments, tensors))
        return _floats(results)

    tensors = keras.remat(on_floats)(*_floats(arguments))
    return _shaped_like(results, tensors)


def _floats(nest: Any) -> list[Tensor]:
    # TensorFlow's recomputation wants a gradient for every tensor, the step counter included.
    return [ops.cast(x, "float32") if keras.backend.is_int_dtype(x.dtype) else x for x in tree.flatten(nest)]


def _shaped_like(nest: Any, tensors: Sequence[Tensor]) -> Any:
    pairs = zip(tensors, tree.flatten(nest), strict=True)
    return tree.pack_sequence_as(nest, [ops.cast(x, like.dtype) for x, like in pairs])
