"""Panels in the manner of a paper: mosaics of small images, and plain lettered axes."""

from collections.abc import Iterable
from string import ascii_lowercase

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_GAP, _HIDDEN = "#9db4c8", "#f3d9c4"


def page(
    layout: str, size: tuple[float, float], titles: Iterable[str], **ratios: list[float]
) -> tuple[Figure, list[Axes]]:
    """A figure whose panels `layout` draws in letters, as matplotlib's `subplot_mosaic` does."""
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplot_mosaic(layout, gridspec_kw=ratios)
    ordered = [panels[letter] for letter in ascii_lowercase[: len(panels)]]
    for letter, axes, title in zip(ascii_lowercase, ordered, titles, strict=False):
        axes.set_title(rf"$\bf{{{letter}}}$  {title}", loc="left", size=10)
    return figure, ordered


def label(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=8)


def mosaic(
    axes: Axes,
    images: np.ndarray,
    columns: int,
    limits: tuple[float, float] | None = None,
    *,
    ink: bool = False,
    hidden: np.ndarray | None = None,
    rows: Iterable[str] = (),
) -> None:
    """Images on a grid. Without `limits` each fills the range by itself, about 0 if any value is negative.

    `ink` shows high values dark. `hidden` pixels are coloured. `rows` names the rows.
    """
    images = np.asarray(images, "float64")
    if limits is None:
        peaks = np.abs(images).max(axis=(1, 2), keepdims=True)
        images, limits = images / np.where(peaks > 0, peaks, 1), (-1 if images.min() < 0 else 0, 1)
    colours = matplotlib.colormaps["gray_r" if ink else "gray"](
        (images - limits[0]) / (limits[1] - limits[0])
    )
    if hidden is not None:
        colours[hidden] = matplotlib.colors.to_rgba(_HIDDEN)
    # Enlarged, so that the gaps are thinner than a pixel.
    zoom = -(-64 // images.shape[1])
    colours = colours.repeat(zoom, axis=1).repeat(zoom, axis=2)
    height, width = colours.shape[1] + 2, colours.shape[2] + 2
    canvas = np.empty((-(-len(images) // columns) * height + 2, columns * width + 2, 4))
    canvas[:] = matplotlib.colors.to_rgba(_GAP)
    for index, tile in enumerate(colours):
        top, left = index // columns * height + 2, index % columns * width + 2
        canvas[top : top + height - 2, left : left + width - 2] = tile
    axes.imshow(canvas, interpolation="antialiased")
    names = list(rows)
    axes.set_yticks((np.arange(len(names)) + 0.5) * height, names, size=8)
    axes.set(xticks=[], frame_on=False, anchor="N")
    axes.tick_params(length=0)
