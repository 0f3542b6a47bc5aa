"""Curves of scores and losses."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prednet_tf.report.style import MAIN, OTHER, THIRD, tidy
from prednet_tf.training.position import level_errors

LABELS = {"mae": "MAE", "mse": "MSE", "psnr": "PSNR (dB)", "ssim": "SSIM"}
HIGHER_IS_BETTER = {"psnr", "ssim"}


def score_curves(scores: dict[str, Any]) -> Figure:
    """Each metric by time step, or by horizon when forecasting."""
    figure = Figure(figsize=(10, 2.6), layout="constrained")
    steps = range(1, scores["horizon"] + 1) if scores["horizon"] else scores["steps"]
    for axes, (metric, label) in zip(figure.subplots(1, len(LABELS)), LABELS.items(), strict=True):
        axes.plot(steps, scores["by_step"]["model"][metric], "o-", color=MAIN, ms=4, label="Model")
        axes.plot(steps, scores["by_step"]["copy_last"][metric], "s--", color=OTHER, ms=3, label="Copy-last")
        axes.set_title(f"{label}, {'higher' if metric in HIGHER_IS_BETTER else 'lower'} is better", size=10)
        tidy(axes, "Frames ahead" if scores["horizon"] else "Time step")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def loss_curves(history: Sequence[dict[str, float]]) -> Figure:
    """The losses by epoch and, if the history has them, each level's error beside them."""
    levels = len(level_errors(history[-1]))
    figure = Figure(figsize=(10 if levels else 6, 3.6), layout="constrained")
    panels = figure.subplots(1, 2 if levels else 1, squeeze=False)[0]

    def draw(axes: Axes, key: str, label: str, style: str = "o-", **look: Any) -> None:
        if rows := [row for row in history if key in row]:
            axes.plot(
                [row["epoch"] for row in rows], [row[key] for row in rows], style, ms=3, label=label, **look
            )

    draw(panels[0], "loss", "Training", color=THIRD)
    draw(panels[0], "val_loss", "Validation", color=MAIN)
    if any(
        not math.isclose(row.get("pixel_loss", row["val_loss"]), row["val_loss"], rel_tol=1e-4)
        for row in history
    ):
        draw(panels[0], "pixel_loss", "Validation, pixels alone", "o:", color=MAIN)
    draw(panels[0], "copy_last_loss", "Copy-last", "s--", color=OTHER)
    panels[0].set_ylabel("Loss")
    for level in range(levels):
        draw(panels[1], f"error_{level}", f"Level {level}")
    if levels:
        panels[1].set_ylabel("Mean error on validation")
        panels[1].update_datalim([(history[-1]["epoch"], 0)])  # where a collapsed level ends up
    for axes in panels:
        axes.legend(frameon=False)
        tidy(axes, "Epoch")
    return figure
