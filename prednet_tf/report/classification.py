"""The files that an evaluation of classifiers leaves: its results, its plots and a page."""

import itertools
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image

from prednet_tf.files import replacing, write_json
from prednet_tf.report.html import figure_url, write_page
from prednet_tf.report.style import ALERT, MAIN, OTHER, THIRD, tidy

Models = dict[str, dict[str, Any]]
_COLOURS = (MAIN, ALERT, THIRD, "#7e22ce", "#b08900", "#0e9aa7", OTHER)
_MARK = {"Software": "prednet pcn evaluate"}
_WAYS = {"network": ("", "o-"), "hopfield": (", Hopfield and SVM", "s--"), "svm": (", SVM alone", "^:")}


def write_report(out: Path, results: dict[str, Any], facts: dict[str, str]) -> Path:
    """Writes everything into `out`, and returns the page. `facts` are listed at its top."""
    write_json(out / "results.json", results)
    probed = zip(results["models"].items(), itertools.cycle(_COLOURS))
    models = {name: model | {"colour": colour} for (name, model), colour in probed if "occlusion" in model}
    plots = {}
    for name, draw in (("cycles", _cycles), ("reconstruction", _reconstruction), ("occlusion", _occlusion)):
        if models and (figure := draw(models)):
            with replacing(out / f"{name}.png") as scratch:
                figure.savefig(scratch, dpi=120, metadata=_MARK)
            plots[name] = figure_url(figure)
        elif _is_ours(out / f"{name}.png"):
            (out / f"{name}.png").unlink()  # it would be of other models
    too_few = [name for name, model in models.items() if not all(_decoded(model))]
    page = out / "report.html"
    write_page(page, "classification.html", facts=facts, results=results, plots=plots, too_few=too_few)
    return page


def _is_ours(path: Path) -> bool:
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
        return _MARK.items() <= picture.info.items()
    return False


def _decoded(model: dict[str, Any]) -> list[bool]:
    """Whether each layer has scores of reconstruction."""
    return [layer["before"] is not None for layer in model["reconstruction"]]


def _text(name: str) -> str:
    """Matplotlib would read $...$ as mathematics, and leave a name that starts with _ out of a legend."""
    return " " * name.startswith("_") + name.encode(errors="replace").decode().replace("$", r"\$")


def _shares(axes: Axes, label: str) -> None:
    axes.set_ylabel(label)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _cycles(models: Models) -> Figure | None:
    """A row for each PCN."""
    if not (rows := {name: model for name, model in models.items() if model["cycles"]}):
        return None
    figure = Figure(figsize=(10, 2.9 * len(rows)), layout="constrained")
    for (left, right), (name, model) in zip(
        figure.subplots(len(rows), 2, squeeze=False), rows.items(), strict=True
    ):
        left.plot(model["accuracy_by_cycle"], "o-", color=model["colour"], ms=4)
        left.axvline(model["cycles"], color=OTHER, ls=":", label="As trained")
        left.set_title(_text(name), size=10, loc="left")
        _shares(left, "Accuracy")
        for layer, errors in enumerate(model["error_by_cycle"], 1):
            (line,) = right.plot(errors, "o-", ms=4, label=f"Layer {layer}")
            if rectified := model["rectified_error_by_cycle"]:
                right.plot(rectified[layer - 1], ".--", color=line.get_color())
        right.set_ylabel("Relative prediction error")
        right.set_yscale("log")
        left.legend(frameon=False)
        right.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
        for axes in (left, right):
            tidy(axes, "Cycles")
    return figure


def _reconstruction(models: Models) -> Figure | None:
    if not (models := {name: model for name, model in models.items() if any(_decoded(model))}):
        return None
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, score in zip(panels, ("explained", "bits"), strict=True):
        for name, model in models.items():
            layers = model["reconstruction"]
            for when in layers[0]:
                label = _text(name) + f", {when}" * bool(model["cycles"])
                style = "o--" if model["cycles"] and when == "before" else "o-"
                values = [layer[when][score] if layer[when] else math.nan for layer in layers]
                axes.plot(range(1, len(layers) + 1), values, style, color=model["colour"], ms=4, label=label)
        tidy(axes, "Layer")
    _shares(panels[0], "Variance explained below")
    panels[1].set_ylabel("Bits for each pixel below")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _occlusion(models: Models) -> Figure:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, model in models.items():
        curves = model["occlusion"]
        for way, (suffix, style) in _WAYS.items():
            if way in curves:
                look = {"color": model["colour"], "ms": 4, "label": _text(name) + suffix}
                axes.plot([100 * share for share in curves["hidden"]], curves[way], style, **look)
    axes.set_ylim(0, 1.02)
    _shares(axes, "Accuracy")
    tidy(axes, "Hidden (%)")
    figure.legend(loc="outside right center", frameon=False)
    return figure
