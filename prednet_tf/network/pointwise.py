"""Two operations whose built-in gradients are slow on TensorFlow's CPU kernels."""

from collections.abc import Callable
from typing import Any

from keras import ops

from prednet_tf.network.state import Tensor


def _pool(maps: Tensor) -> Tensor:
    return ops.max_pool(maps, 2, padding="same", data_format="channels_last")


@ops.custom_gradient
def max_pool(maps: Tensor) -> tuple[Tensor, Callable[..., Tensor]]:
    """2x2 max pooling that keeps an odd last row or column."""

    # oneDNN's gradient needs its own forward pass in the same loop body; with it, it is still 8x faster.
    def gradient(*args: Any, upstream: Tensor = None) -> Tensor:
        upstream = args[0] if upstream is None else upstream
        return ops.grad(lambda x: _pool(x) * ops.stop_gradient(upstream))(maps)

    return _pool(maps), gradient


def cap(pixels: Tensor, limit: float | None) -> Tensor:
    """min(pixels, limit); None is no limit."""
    if limit is None:
        return pixels

    @ops.custom_gradient
    def capped(x: Tensor) -> tuple[Tensor, Callable[..., Tensor]]:
        def gradient(*args: Any, upstream: Tensor = None) -> Tensor:
            upstream = args[0] if upstream is None else upstream
            return upstream * ops.cast(x <= limit, x.dtype)

        return ops.minimum(x, limit), gradient

    return capped(pixels)
