"""What reads what in a PredNet, and a diagram of it."""

from typing import TYPE_CHECKING, NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from prednet_tf.report.style import ALERT, MAIN, OTHER

if TYPE_CHECKING:
    from prednet_tf.network.architecture import Architecture

Unit = tuple[str, int]  # kind, level

# From left to right. In this order, no link passes over a unit.
_KINDS = {
    "R": ("R", "#cfe8d0"),
    "Ahat": (r"\hat{A}", "#d6e6f4"),
    "E": ("E", "#fde3c8"),
    "A": ("A", "#d6e6f4"),
}
_STOREY = 1.5
LEGEND = {"Target, from below": MAIN, "Feedback, from above": ALERT}


class Link(NamedTuple):
    start: Unit
    end: Unit
    delayed: bool = False  # it carries the previous step's activity


def links(architecture: "Architecture") -> list[Link]:
    wiring, found = architecture.connectivity, []
    for level in range(architecture.levels):
        found += [Link((kind, level), ("E", level)) for kind in ("Ahat", "A")]
        found.append(Link(("E", level), ("R", level), delayed=True))
        if not level or architecture.cut != "predictions":
            found.append(Link(("R", level), ("Ahat", level)))
        if level:
            found.append(Link((wiring.source, level - 1), ("A", level)))
        if level and architecture.cut != "feedback":
            found.append(Link((wiring.feedback, level), ("R", level - 1), delayed=wiring.feedback == "E"))
    return found


def draw_wiring(axes: Axes, architecture: "Architecture") -> None:
    """A row for each level. Delayed links are dashed."""
    boxes = {}
    for column, (kind, (symbol, fill)) in enumerate(_KINDS.items()):
        look = {"boxstyle": "round,pad=0.35", "fc": fill, "ec": OTHER, "lw": 0.6}
        for level in range(architecture.levels):
            name = "frame" if (kind, level) == ("A", 0) else f"${symbol}_{{{level}}}$"
            boxes[kind, level] = axes.text(column, level * _STOREY, name, ha="center", va="center", bbox=look)
    for start, end, delayed in links(architecture):
        rise = end[1] - start[1]
        arrow = FancyArrowPatch(
            boxes[start].get_position(),
            boxes[end].get_position(),
            patchA=boxes[start].get_bbox_patch(),
            patchB=boxes[end].get_bbox_patch(),
            connectionstyle=f"arc3,rad={-0.36 * (delayed and not rise)}",
            arrowstyle="-|>",
            mutation_scale=11,
            color={1: MAIN, -1: ALERT, 0: OTHER}[rise],
            lw=1.5 if rise else 1,
            ls=(0, (3, 2)) if delayed else "-",
            zorder=4,  # after the boxes, whose sizes are known only once they are drawn
        )
        axes.add_patch(arrow)
    axes.set(xlim=(-0.4, 3.5), ylim=(-0.5, (architecture.levels - 1) * _STOREY + 0.4), aspect="equal")
    axes.set_axis_off()
