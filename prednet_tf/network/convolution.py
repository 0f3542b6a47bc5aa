"""Several convolutions of one input as a single one, with upsampling folded in."""

from collections.abc import Callable, Sequence
from functools import partial

import keras
import numpy as np
from keras import ops

from prednet_tf.network.state import Tensor
from prednet_tf.network.winograd import Winograd, untile


class Convolution:
    """SAME convolutions of [*inputs, upsample(coarse)] that never build the upsampled map.

    Kernels are joined and folded here, once a call of the layer, and not once a step.

    Args:
        weights: A (kernel, bias) for each result, all of one shape.
        dtype: The type to compute in.
        coarse_channels: How many of the last input channels come at half the resolution.
        upsampler: The (kernel, bias) of a 2x2 `Conv2DTranspose`; None for nearest neighbours.
    """

    def __init__(
        self,
        weights: Sequence[tuple[Tensor, Tensor]],
        dtype: str,
        coarse_channels: int = 0,
        upsampler: tuple[Tensor, Tensor] | None = None,
    ) -> None:
        kernels, biases = zip(*weights, strict=True)
        kernel = ops.concatenate(kernels, axis=-1)
        size, _, channels, filters = kernel.shape
        fine_channels = channels - coarse_channels
        if coarse_channels:
            kernel, coarse_kernel = ops.split(kernel, [fine_channels], axis=2)
        self.results = len(kernels)
        self.bias = ops.cast(ops.reshape(ops.concatenate(biases), (1, 1, 1, filters)), dtype)
        self.tiled = prefers_winograd(size, fine_channels, filters, dtype)
        self.tiled_coarse = (
            self.tiled and upsampler is None and prefers_winograd(size, coarse_channels, filters, dtype)
        )
        self.fine = Winograd(kernel) if self.tiled else partial(_direct, ops.cast(kernel, dtype))
        self.coarse: Callable[[Tensor], Tensor]
        if self.tiled_coarse:
            self.coarse = Winograd(coarse_kernel, upsampled=True)
        elif coarse_channels:
            self.coarse = partial(_folded, ops.cast(fold_upsampling(coarse_kernel, upsampler), dtype))

    def __call__(self, inputs: Sequence[Tensor], coarse: Tensor | None = None) -> list[Tensor]:
        total = self.fine(ops.concatenate(inputs, axis=-1))
        if self.tiled_coarse:
            total += self.coarse(coarse)
        if self.tiled:
            total = crop_like(untile(total), inputs[0])
        total = ops.add(total, self.bias)
        if coarse is not None and not self.tiled_coarse:
            total += crop_like(self.coarse(coarse), total)
        return ops.split(total, self.results, axis=-1) if self.results > 1 else [total]


def prefers_winograd(size: int, channels: int, filters: int, dtype: str) -> bool:
    """Its savings grow with channels x filters, and the cost of its transforms with their sum."""
    wide = channels * filters >= 40 * (channels + filters)
    on_cpu = keras.distribution.list_devices()[0].startswith("cpu")
    return size == 3 and wide and dtype == "float32" and on_cpu


def _direct(kernel: Tensor, maps: Tensor) -> Tensor:
    return ops.conv(maps, kernel, padding="same", data_format="channels_last")


def _folded(kernel: Tensor, maps: Tensor) -> Tensor:
    if kernel.shape[-1] > maps.shape[-1]:  # the upsampler's bias
        maps = ops.concatenate([maps, ops.ones_like(maps[..., :1])], axis=-1)
    return ops.conv_transpose(maps, kernel, strides=2, padding="same", data_format="channels_last")


def fold_upsampling(kernel: Tensor, upsampler: tuple[Tensor, Tensor] | None) -> Tensor:
    """The stride-2 transposed kernel that equals upsampling by two and then convolving with `kernel`.

    For 3x3 kernels it does 4/9 of the work. An upsampler's bias becomes one more input channel, to be
    fed with ones: adding it to the convolution's bias would be wrong at the zero-padded border.
    """
    if kernel.shape[0] % 2 == 0:
        # SAME pads an even filter less in front; a leading zero tap says the same with an odd one.
        kernel = ops.pad(kernel, [(1, 0), (1, 0), (0, 0), (0, 0)])
    size = kernel.shape[0]
    # reach[phase, d, j] = 1 where tap j, reading that phase of a coarse pixel, lands on folded tap d.
    reach = np.stack([np.eye(size + 1, size, -phase)[:, ::-1] for phase in (0, 1)]).astype("float32")
    if upsampler is None:
        reach = reach.sum(axis=0)
        return ops.einsum("dj,ek,jkio->deoi", reach, reach, kernel)
    weights, bias = upsampler
    weights = ops.concatenate([weights, ops.broadcast_to(bias[:, None], (2, 2, bias.shape[0], 1))], axis=-1)
    return ops.einsum("pdj,qek,pqmi,jkmo->deoi", reach, reach, weights, kernel)


def crop_like(maps: Tensor, like: Tensor) -> Tensor:
    """Drops the extra row and column that upsampling leaves where the level below has an odd size."""
    if None not in like.shape[1:3] and maps.shape[1:3] == like.shape[1:3]:
        return maps
    _, height, width, _ = ops.shape(like)
    return maps[:, :height, :width]
