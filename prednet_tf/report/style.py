"""The look that all plots share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAIN, OTHER, ALERT, THIRD = "#0b62a4", "#8a8f98", "#c2410c", "#15803d"


def tidy(axes: "Axes", label: str) -> None:
    """For a plot over something that is counted."""
    from matplotlib.ticker import MaxNLocator  # pictures take only the colours, and need not wait for it

    axes.set_xlabel(label)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
