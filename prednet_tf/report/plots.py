"""Curves of scores and losses."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

LABELS = {"mae": "MAE", "mse": "MSE", "psnr": "PSNR (dB)", "ssim": "SSIM"}
HIGHER_IS_BETTER = {"psnr", "ssim"}
_MAIN, _OTHER = "#0b62a4", "#8a8f98"


def score_curves(scores: dict[str, Any]) -> Figure:
    """Each metric by time step, or by horizon when forecasting."""
    figure = Figure(figsize=(10, 2.6), layout="constrained")
    steps = range(1, scores["horizon"] + 1) if scores["horizon"] else scores["steps"]
    for axes, (metric, label) in zip(figure.subplots(1, len(LABELS)), LABELS.items(), strict=True):
        axes.plot(steps, scores["by_step"]["model"][metric], "o-", color=_MAIN, ms=4, label="Model")
        axes.plot(steps, scores["by_step"]["copy_last"][metric], "s--", color=_OTHER, ms=3, label="Copy-last")
        axes.set_title(f"{label}, {'higher' if metric in HIGHER_IS_BETTER else 'lower'} is better", size=10)
        _tidy(axes, "Frames ahead" if scores["horizon"] else "Time step")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def loss_curves(history: Sequence[dict[str, float]]) -> Figure:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    epochs = [row["epoch"] for row in history]
    for key, label, colour in (("loss", "Training", _OTHER), ("val_loss", "Validation", _MAIN)):
        axes.plot(epochs, [row[key] for row in history], "o-", color=colour, ms=3, label=label)
    axes.set_ylabel("Loss")
    axes.legend(frameon=False)
    _tidy(axes, "Epoch")
    return figure


def _tidy(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
