"""Winograd's F(m x m, 3 x 3) convolution (Lavin and Gray, 2016), as gathers and matrix products.

Each m x m tile of the output is A'[(G K G') * (B' D B)]A for the window D around it. Summed over channels,
the elementwise product is (m + 2)^2 matrix products: for m = 4, a quarter of the direct multiplications.

A map that is upsampled first repeats each pixel, so its windows are smaller and one point of each axis
vanishes. It then needs 25 of 36 products, and is never built.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from keras import ops

from prednet_tf.network.state import Tensor


class _Side(NamedTuple):
    """The matrices for an input at one resolution. Each acts on both axes of a flattened square."""

    stride: int  # input pixels along one side of a tile
    kernel: np.ndarray  # G
    window: np.ndarray  # B'
    output: np.ndarray  # A'
    back: np.ndarray  # from the points of the output's gradient to a tile of the input's


class Winograd:
    """The algorithm that evaluates at infinity and at the given points: 0, 1, -1 and any pairs ±p."""

    def __init__(self, *points: float) -> None:
        self.tile = tile = len(points) - 1

        def evaluate(terms: int) -> np.ndarray:
            return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

        interpolate = np.linalg.inv(evaluate(tile + 2)).T
        # Moving each row's scale into G leaves B' with halves and integers, which are exact.
        scale = np.array([np.abs(row[np.abs(row) > 1e-9]).min() for row in interpolate])[:, None]
        window, kernel, output = np.round(interpolate / scale, 9), evaluate(3) * scale, evaluate(tile).T
        # The points that upsampling keeps come first, so that they are a slice of all the points.
        alive = np.array([*points, np.inf]) != -1
        order = np.argsort(~np.kron(alive, alive), kind="stable")

        def side(factor: int, kept: np.ndarray) -> _Side:
            stride = tile // factor
            spread_window = np.eye(stride + 2)[(np.arange(tile + 2) + factor - 1) // factor]
            spread_tile = np.eye(stride)[np.arange(tile) // factor]
            into, out_of = (kernel, window @ spread_window), (output, spread_tile.T @ output[::-1])
            return _Side(
                stride, *(np.kron(m, m)[kept] for m in into), *(np.kron(m, m)[:, kept] for m in out_of)
            )

        self._sides = side(1, order), side(2, order[: alive.sum() ** 2])
        # The input's gradient is the same convolution of the output's, read backwards.
        self._back_window = np.kron(window[:, ::-1], window[:, ::-1])[order]

    def transform(self, kernel: Tensor, upsampled: bool) -> Tensor:
        """A 3x3 kernel as `convolve` takes it."""
        return _apply(self._sides[upsampled].kernel, kernel, *kernel.shape[2:])

    def convolve(
        self, fine: Sequence[Tensor], kernel: Tensor, coarse: Tensor = None, coarse_kernel: Tensor = None
    ) -> Tensor:
        """The SAME convolution of [*fine, upsample(coarse)], rounded up to whole tiles; `fine` may be [].

        The gradient is written out. Derived automatically, it would keep the transformed windows, which
        are 2.25 times the input, and scatter where this gathers.
        """
        given = [*fine, kernel] if fine else []

        @ops.custom_gradient
        def convolution(*arguments: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, ...]]]:
            groups = arguments[: len(given)], arguments[len(given) :]
            terms = [(side, xs[:-1], xs[-1]) for side, xs in zip(self._sides, groups, strict=True) if xs]

            def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
                points = _apply(self._back_window, _windows(upstream, self.tile), -1, upstream.shape[-1])
                return tuple(x for term in terms for x in _backward(*term, points))

            tiles = [_forward(*term) for term in terms]
            return _untile(sum(tiles[1:], tiles[0]), self.tile, terms[0][1][0], terms[0][0].stride), gradient

        return convolution(*given, *([] if coarse is None else [coarse, coarse_kernel]))


def _forward(side: _Side, maps: Sequence[Tensor], kernel: Tensor) -> Tensor:
    _, channels, filters = kernel.shape
    points = _apply(side.window, _windows(ops.concatenate(maps, axis=-1), side.stride), -1, channels)
    return _apply(side.output, ops.matmul(points, kernel), -1, filters)


def _backward(side: _Side, maps: Sequence[Tensor], kernel: Tensor, points: Tensor) -> list[Tensor]:
    """The gradients of the maps and then of the kernel."""
    count, channels, _ = kernel.shape
    points = points[:count]
    tiles = _apply(side.back, ops.einsum("ptk,pck->ptc", points, kernel), -1, channels)
    whole = crop(_untile(tiles, side.stride, maps[0], side.stride), maps[0])
    inputs = _apply(side.back.T, _tiles(ops.concatenate(maps, axis=-1), side.stride), -1, channels)
    edges = np.cumsum([x.shape[-1] for x in maps[:-1]], dtype=int).tolist()
    return [
        *(ops.split(whole, edges, axis=-1) if edges else [whole]),
        ops.einsum("ptc,ptk->pck", inputs, points),
    ]


def _apply(matrix: np.ndarray, squares: Tensor, *shape: int) -> Tensor:
    """Transforms many squares, whose entries lead, in one product. The result is (entries, *shape)."""
    rows, columns = matrix.shape
    product = ops.matmul(
        ops.cast(matrix.astype("float32"), squares.dtype), ops.reshape(squares, (columns, -1))
    )
    return ops.reshape(product, (rows, *shape))


def _tile_counts(maps: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    _, height, width, _ = ops.shape(maps)
    return (height - 1) // stride + 1, (width - 1) // stride + 1


def _padded(maps: Tensor, stride: int, border: int) -> Tensor:
    """Zeros fill the last tiles, and then go all around."""
    pads = [(border, border + -size % stride) for size in ops.shape(maps)[1:3]]
    if all(isinstance(after, int) and after == 0 for _, after in pads):
        return maps
    return ops.pad(maps, [(0, 0), *pads, (0, 0)])


def _windows(maps: Tensor, stride: int) -> Tensor:
    """Each tile with a border of one pixel, as (pixels, tiles, channels)."""
    rows, columns = _tile_counts(maps, stride)
    padded = _padded(maps, stride, border=1)
    batch, height, width, channels = ops.shape(padded)
    corners = _grid((batch, height * width), (rows, stride * width), (columns, stride))
    offsets = _grid((stride + 2, width), (stride + 2, 1))
    return ops.take(ops.reshape(padded, (-1, channels)), offsets[:, None] + corners, axis=0)


def _tiles(maps: Tensor, stride: int) -> Tensor:
    """The tiles without borders, pixels first."""
    shape = (-1, stride, _tile_counts(maps, stride)[1], stride, maps.shape[-1])
    return ops.transpose(ops.reshape(_padded(maps, stride, border=0), shape), (1, 3, 0, 2, 4))


def _untile(tiles: Tensor, size: int, source: Tensor, stride: int) -> Tensor:
    """Lays out one tile of this size for each tile of that stride in `source`."""
    (rows, columns), channels = _tile_counts(source, stride), tiles.shape[-1]
    maps = ops.transpose(ops.reshape(tiles, (size, size, -1, columns, channels)), (2, 0, 3, 1, 4))
    return ops.reshape(maps, (ops.shape(source)[0], rows * size, columns * size, channels))


def _grid(*axes: tuple[Tensor, Tensor]) -> Tensor:
    """The flat offsets of a grid with the given (count, stride) along each axis."""
    offsets = ops.zeros((1,), "int32")
    for count, stride in axes:
        offsets = ops.reshape(offsets[:, None] + ops.arange(count, dtype="int32") * stride, (-1,))
    return offsets


def crop(maps: Tensor, like: Tensor) -> Tensor:
    """Drops the rows and columns that upsampling or tiling adds to a size that it does not divide."""
    if None not in like.shape[1:3] and maps.shape[1:3] == like.shape[1:3]:
        return maps
    _, height, width, _ = ops.shape(like)
    return maps[:, :height, :width]
