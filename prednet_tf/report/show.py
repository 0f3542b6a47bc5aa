"""Figures of arrays and models, for notebooks and scripts. None is tied to pyplot."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from prednet_tf.data.video.frames import as_depth
from prednet_tf.errors import InputError, check_count
from prednet_tf.report.anomalies import timeline
from prednet_tf.report.panels import mosaic
from prednet_tf.report.plots import score_curves as scores
from prednet_tf.report.style import OTHER
from prednet_tf.report.wiring import LEGEND, draw_wiring

if TYPE_CHECKING:
    from prednet_tf.network.model import PredNetModel

__all__ = ["activity", "frames", "images", "scores", "timeline", "wiring"]

_WIDTH = 10  # inches
MOST_FRAMES = 20


def frames(rows: Mapping[str, Any], first: int = 0) -> Figure:
    """Clips one above another, with time running across.

    Args:
        rows: By label, a clip of shape (time, height, width, channels): floats from 0 to 1, or unsigned
            integers. Other than three channels are shown as their mean.
        first: The time of the first column.
    """
    clips = {}
    for name, clip in _clips(rows).items():
        if clip.dtype.kind == "i":
            raise InputError(f"{name!r} must hold floats or unsigned integers; got {clip.dtype}.")
        scaled = as_depth(clip, "float32") if clip.dtype.kind == "u" else clip.astype("float32")
        clips[name] = (scaled if clip.shape[-1] == 3 else scaled.mean(axis=-1)).clip(0, 1)
    return _rows(clips, first, "gray")


def activity(rows: Mapping[str, Any], first: int = 0) -> Figure:
    """As `frames`, for units from `model.features`: the mean magnitude over channels.

    Each row runs from 0 (black) to its own peak, which its label gives.
    """
    maps = {name: np.abs(clip.astype("float32")).mean(axis=-1) for name, clip in _clips(rows).items()}
    scaled = {f"{name}\nto {each.max():.2g}": each / (each.max() or 1) for name, each in maps.items()}
    return _rows(scaled, first, "inferno")


def images(rows: Mapping[str, Any], columns: int | None = None, ink: bool = False) -> Figure:
    """Mosaics of small grey images, such as a classical model's components, each scaled by its own peak.

    Args:
        rows: By title, images of shape (count, height, width).
        columns: Images side by side. By default all of a mosaic's, up to 16.
        ink: Whether high values are dark.
    """
    arrays = _arrays(rows, "count", "height", "width")
    widths = [
        check_count("columns", min(len(x), 16) if columns is None else columns) for x in arrays.values()
    ]
    heights = [
        -(-len(x) // n) * x.shape[1] / (n * x.shape[2]) for x, n in zip(arrays.values(), widths, strict=True)
    ]
    width = min(_WIDTH, 0.7 * max(widths))
    figure = Figure(figsize=(width, width * sum(heights) + 0.35 * len(arrays)), layout="constrained")
    panels = figure.subplots(len(arrays), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, array), count in zip(panels, arrays.items(), widths, strict=True):
        mosaic(axes, array, count, ink=ink)
        axes.set_title(title, loc="left", size=10, parse_math=False)
    return figure


def wiring(models: Mapping[str, "PredNetModel"]) -> Figure:
    """A diagram of each model's units and links, under its title."""
    levels = max(model.prednet.architecture.levels for model in models.values())
    figure = Figure(figsize=(max(2.8 * len(models), 5), 1.05 * levels + 0.45), layout="constrained")
    for axes, (title, model) in zip(
        figure.subplots(1, len(models), squeeze=False)[0], models.items(), strict=True
    ):
        draw_wiring(axes, model.prednet.architecture)
        axes.set_title(title, size=11, parse_math=False)
    keys = [Line2D([], [], color=colour, label=name) for name, colour in LEGEND.items()]
    keys.append(Line2D([], [], color=OTHER, ls="--", label="Of the previous step"))
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _arrays(rows: Mapping[str, Any], *axes: str) -> dict[str, np.ndarray]:
    if not isinstance(rows, Mapping) or not rows:
        raise InputError(f"rows must be a dict of one or more arrays by label; got a {type(rows).__name__}.")
    arrays = {str(name): np.asarray(array) for name, array in rows.items()}
    for name, array in arrays.items():
        if array.ndim != len(axes) or not array.size:
            raise InputError(f"{name!r} must have the shape ({', '.join(axes)}); got {array.shape}.")
    return arrays


def _clips(rows: Mapping[str, Any]) -> dict[str, np.ndarray]:
    clips = _arrays(rows, "time", "height", "width", "channels")
    if (longest := max(map(len, clips.values()))) > MOST_FRAMES:
        raise InputError(f"A row holds up to {MOST_FRAMES} frames; got {longest}. Pass a slice of the clip.")
    return clips


def _rows(clips: dict[str, np.ndarray], first: int, colours: str) -> Figure:
    count, (height, width) = max(map(len, clips.values())), next(iter(clips.values())).shape[1:3]
    side = min(_WIDTH / count, 2)
    size = side * count + 0.9, side * height / width * len(clips) + 0.35
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.015, hspace=0))
    panels = figure.subplots(len(clips), squeeze=False)[:, 0]
    for axes, (name, clip) in zip(panels, clips.items(), strict=True):
        for time, frame in enumerate(clip):
            place = time + 0.015, time + 0.985, 0, 1
            axes.imshow(frame, colours, vmin=0, vmax=1, extent=place, aspect=height / width)
        axes.set(xlim=(0, count), xticks=[], yticks=[], frame_on=False)
        axes.set_ylabel(name, rotation=0, ha="right", va="center", size=9, parse_math=False)
    panels[0].set_xticks(np.arange(count) + 0.5, [f"t = {first + time}" for time in range(count)], size=9)
    panels[0].tick_params(length=0, labeltop=True, labelbottom=False)
    return figure
