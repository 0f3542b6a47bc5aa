"""Several convolutions of one input as a single one, by the fastest method for their shape and device."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from keras import ops

from prednet_tf.network.backend import convolves_faster_in_3d, on_cpu
from prednet_tf.network.state import Tensor
from prednet_tf.network.winograd import Winograd, crop

Weights = tuple[Tensor, Tensor]  # kernel, bias

# For each type, the largest tile that rounds acceptably, and the measured width from which it pays.
_WINOGRAD = {
    "float32": (Winograd(0, 1, -1, 2, -2), 40),
    "bfloat16": (Winograd(0, 1, -1), 90),
}


class Convolution:
    """SAME convolutions of [*inputs, upsample(coarse)] that never build the upsampled map.

    Kernels are joined, folded and transformed here: once a call of the layer, and not once a step.

    Args:
        weights: A (kernel, bias) for each result, all of one shape.
        dtype: The type to compute in.
        coarse_channels: How many of the last input channels come at half the resolution.
        upsampler: The (kernel, bias) of a 2x2 `Conv2DTranspose`; None for nearest neighbours.

    Attributes:
        tensors: All that a call reads besides its arguments.
    """

    def __init__(
        self,
        weights: Sequence[Weights],
        dtype: str,
        coarse_channels: int = 0,
        upsampler: Weights | None = None,
    ) -> None:
        kernels, biases = zip(*weights, strict=True)
        size, _, channels, filters = kernels[0].shape
        channels, filters = channels - coarse_channels, filters * len(kernels)
        self.results = len(kernels)
        self.tiled = _choose_winograd(size, channels, filters, dtype)
        self.tiled_coarse = bool(
            self.tiled and upsampler is None and _choose_winograd(size, coarse_channels, filters, dtype)
        )
        fine, coarse = ops.split(ops.concatenate(kernels, axis=-1), [channels], axis=2)
        tensors = {
            "bias": ops.reshape(ops.concatenate(biases), (1, 1, 1, filters)),
            "fine": self.tiled.transform(fine, upsampled=False) if self.tiled else fine,
        }
        if self.tiled and self.tiled_coarse:
            tensors["coarse"] = self.tiled.transform(coarse, upsampled=True)
        elif coarse_channels:
            tensors["coarse"] = _fold_upsampling(coarse, upsampler)
        self.tensors = {name: ops.cast(tensor, dtype) for name, tensor in tensors.items()}

    def __call__(
        self, inputs: Sequence[Tensor], coarse: Tensor | None = None, zero: bool = False
    ) -> list[Tensor]:
        """Returns one map for each kernel. `zero` says that `inputs` are all zeros, and skips their part."""
        tensors, like = self.tensors, inputs[0]
        if zero and (coarse is None or not self.tiled_coarse):
            total = ops.zeros((*ops.shape(like)[:3], tensors["bias"].shape[-1]), like.dtype)
        elif self.tiled:
            feedback = (coarse, tensors["coarse"]) if self.tiled_coarse else ()
            total = crop(self.tiled.convolve([] if zero else inputs, tensors["fine"], *feedback), like)
        else:
            fine = ops.concatenate(inputs, axis=-1)
            total = direct(ops.conv, fine, tensors["fine"], stride=1)
        # Unlike +, ops.add makes a BiasAdd, which TensorFlow fuses with its neighbours.
        total = ops.add(total, tensors["bias"])
        if coarse is not None and not self.tiled_coarse:
            total += crop(_convolve_folded(coarse, tensors["coarse"]), like)
        return _split(total, self.results)


def _choose_winograd(size: int, channels: int, filters: int, dtype: str) -> Winograd | None:
    # A GPU's library makes this choice itself.
    if size != 3 or dtype not in _WINOGRAD or not on_cpu():
        return None
    algorithm, least_width = _WINOGRAD[dtype]
    # The savings grow with channels x filters, and the cost of the transforms with their sum.
    return algorithm if channels * filters >= least_width * (channels + filters) else None


def _convolve_folded(maps: Tensor, kernel: Tensor) -> Tensor:
    if kernel.shape[-1] > maps.shape[-1]:  # the upsampler's bias
        maps = ops.concatenate([maps, ops.ones_like(maps[..., :1])], axis=-1)
    return direct(ops.conv_transpose, maps, kernel, stride=2)


def direct(
    convolve: Callable[..., Tensor], maps: Tensor, kernel: Tensor, stride: int, padding: str = "same"
) -> Tensor:
    """`ops.conv` or `ops.conv_transpose`, safe from the slowness of `convolves_faster_in_3d`."""
    convolve = partial(convolve, padding=padding, data_format="channels_last")
    if maps.dtype == "float32" and convolves_faster_in_3d():
        return ops.squeeze(convolve(ops.expand_dims(maps, 1), kernel[None], (1, stride, stride)), 1)
    return convolve(maps, kernel, stride)


def _split(maps: Tensor, parts: int) -> list[Tensor]:
    if parts == 1:
        return [maps]
    *size, channels = ops.shape(maps)
    if channels // parts > 16:
        return ops.split(maps, parts, axis=-1)
    # With few channels, one transposition beats copying each pixel's short runs.
    planes = ops.transpose(ops.reshape(maps, (-1, parts, channels // parts)), (1, 0, 2))
    return ops.unstack(ops.reshape(planes, (parts, *size, channels // parts)), parts)


def _fold_upsampling(kernel: Tensor, upsampler: Weights | None) -> Tensor:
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
