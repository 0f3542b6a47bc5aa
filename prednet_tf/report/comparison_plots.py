"""A study at a glance: every seed's scores, the learning curves, and the levels' errors."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prednet_tf.analysis.comparison.results import Result
from prednet_tf.report.plots import HIGHER_IS_BETTER, LABELS
from prednet_tf.report.style import OTHER, tidy

_COPY_LAST: dict[str, Any] = {"color": OTHER, "linestyle": "--", "linewidth": 1}
_LEAST_ERROR = 1e-7  # a logarithmic axis has no place for a level that is silent
Rows = Mapping[str, Sequence[Result]]


def comparison_figure(title: str, rows: Rows) -> Figure:
    """`rows` has the seeds that finished. A variant has one colour in all panels."""
    height = min(1.0 + 0.3 * len(rows), 100)
    with matplotlib.rc_context({"text.parse_math": False}):  # names are the user's text
        figure = Figure(figsize=(10, height + 3.4), layout="constrained")
        figure.suptitle(textwrap.shorten(title, 100))
        upper, lower = figure.subfigures(2, 1, squeeze=False, height_ratios=[height, 3])[:, 0]
        mse, ssim = upper.subplots(1, 2, sharey=True)
        labels = [textwrap.fill(name, 50) + " (diverged)" * (not results) for name, results in rows.items()]
        mse.set_yticks(range(len(rows)), labels, parse_math=False)
    mse.set_ylim(len(rows) - 0.5, -0.5)
    _scores(mse, "mse", rows)
    _scores(ssim, "ssim", rows)
    curves, levels = lower.subplots(1, 2)
    _curves(curves, rows)
    _levels(levels, rows)
    return figure


def _scores(axes: Axes, metric: str, rows: Rows) -> None:
    for number, results in enumerate(rows.values()):
        if values := [result.model[metric] for result in results]:
            axes.plot(values, [number] * len(values), "o", color=f"C{number}", ms=5, alpha=0.6)
            axes.plot(np.mean(values), number, "|", color=f"C{number}", ms=14, mew=2)
    if first := next((results[0] for results in rows.values() if results), None):
        axes.axvline(first.copy_last[metric], **_COPY_LAST)
    better = "higher" if metric in HIGHER_IS_BETTER else "lower"
    axes.set_xlabel(f"{LABELS[metric]}, {better} is better. Dots: seeds. Dashed: copy-last", size=9)
    axes.locator_params(axis="x", nbins=5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _curves(axes: Axes, rows: Rows) -> None:
    """As a ratio, since variants weigh and measure the pixels' error differently."""
    for number, results in enumerate(rows.values()):
        for result in results:
            history = [row for row in result.history if row["copy_last_loss"]]
            ratios = [row["pixel_loss"] / row["copy_last_loss"] for row in history]
            axes.plot([row["epoch"] for row in history], ratios, ".-", color=f"C{number}", lw=1, alpha=0.7)
    axes.axhline(1, **_COPY_LAST)
    axes.set_ylabel("Validation pixel loss / copy-last's")
    tidy(axes, "Epoch")


def _levels(axes: Axes, rows: Rows) -> None:
    for number, results in enumerate(rows.values()):
        for result in results:
            axes.plot(np.maximum(result.errors, _LEAST_ERROR), ".-", color=f"C{number}", lw=1, alpha=0.7)
    axes.set_yscale("log")
    axes.set_ylabel("Mean error on validation")
    errors = [error for results in rows.values() for result in results for error in result.errors]
    is_raised = any(error < _LEAST_ERROR for error in errors)
    tidy(axes, "Level" + f". Errors below {_LEAST_ERROR:g} are drawn there" * is_raised)
