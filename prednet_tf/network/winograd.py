"""Winograd's F(4x4, 3x3) convolution (Lavin and Gray, 2016), as one gather and three matrix products.

Each 4x4 tile of the output is A'[(G K G') * (B' D B)]A for the 6x6 window D around it. The elementwise
product, summed over channels, is 36 matrix products: a quarter of a direct convolution's multiplications.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from prednet_tf.network.state import Tensor

TILE = 4
# These points round about half as badly in float32 as the usual 0, ±1, ±2.
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0)


class _Transforms(NamedTuple):
    """B', G and A' along one axis."""

    window: np.ndarray
    kernel: np.ndarray
    output: np.ndarray


def _toom_cook() -> _Transforms:
    def evaluate(terms: int) -> np.ndarray:
        return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])  # last: infinity

    interpolate = np.linalg.inv(evaluate(TILE + 2)).T
    # Moving each row's scale into G leaves B' with halves and integers, which are exact.
    scale = np.array([np.abs(row[np.abs(row) > 1e-9]).min() for row in interpolate])[:, None]
    return _Transforms(np.round(interpolate / scale, 9), evaluate(3) * scale, evaluate(TILE).T)


def _for_upsampled(plain: _Transforms) -> _Transforms:
    """The transforms of a window (a, b, b, c, c, d), given as (a, b, c, d). One of six points vanishes."""
    window = plain.window @ np.eye(4)[[0, 1, 1, 2, 2, 3]]
    alive = window.any(axis=1)
    return _Transforms(window[alive], plain.kernel[alive], plain.output[:, alive])


_PLAIN = _toom_cook()
_UPSAMPLED = _for_upsampled(_PLAIN)


class Winograd:
    """A 3x3 SAME convolution without bias, of a map or of its nearest-neighbour upsampling."""

    def __init__(self, kernel: Tensor, upsampled: bool = False) -> None:
        transforms = _UPSAMPLED if upsampled else _PLAIN
        self.stride = TILE // 2 if upsampled else TILE
        self.to_points, to_kernel, self.to_tiles = (np.kron(m, m).astype("float32") for m in transforms)
        _, _, inputs, self.filters = kernel.shape
        self.kernel = ops.reshape(
            ops.matmul(to_kernel, ops.reshape(kernel, (9, -1))), (-1, inputs, self.filters)
        )

    def __call__(self, maps: Tensor) -> Tensor:
        """Returns tiles of shape (4, 4, batch, tile rows, tile columns, filters); see `untile`."""
        batch, height, width, channels = ops.shape(maps)
        rows, columns = ((size - 1) // self.stride + 1 for size in (height, width))
        height_to, width_to = rows * self.stride + 2, columns * self.stride + 2
        padded = ops.pad(maps, [(0, 0), (1, height_to - height - 1), (1, width_to - width - 1), (0, 0)])
        corners = _grid((batch, height_to * width_to), (rows, self.stride * width_to), (columns, self.stride))
        offsets = _grid((self.stride + 2, width_to), (self.stride + 2, 1))
        windows = ops.take(ops.reshape(padded, (-1, channels)), offsets[:, None] + corners, axis=0)

        points, pixels = self.to_points.shape
        transformed = ops.matmul(self.to_points, ops.reshape(windows, (pixels, -1)))
        products = ops.matmul(ops.reshape(transformed, (points, -1, channels)), self.kernel)
        tiles = ops.matmul(self.to_tiles, ops.reshape(products, (points, -1)))
        return ops.reshape(tiles, (TILE, TILE, batch, rows, columns, self.filters))


def untile(tiles: Tensor) -> Tensor:
    """Lays tiles out as maps, whose height and width are multiples of four."""
    _, _, batch, rows, columns, filters = ops.shape(tiles)
    maps = ops.transpose(ops.reshape(tiles, (TILE, TILE, -1, columns, filters)), (2, 0, 3, 1, 4))
    return ops.reshape(maps, (batch, rows * TILE, columns * TILE, filters))


def _grid(*axes: tuple[Tensor, Tensor]) -> Tensor:
    """The flat offsets of a grid with the given (count, stride) along each axis."""
    offsets = ops.zeros((1,), "int32")
    for count, stride in axes:
        offsets = ops.reshape(offsets[:, None] + ops.arange(count, dtype="int32") * stride, (-1,))
    return offsets
