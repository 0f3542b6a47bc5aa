"""The files that a search for anomalies leaves: scores, heat maps and a page."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from prednet_tf.data.folder import staging
from prednet_tf.files import write_json, write_text
from prednet_tf.progress import Progress, silent
from prednet_tf.report.html import data_url, figure_url, write_page
from prednet_tf.report.movies import write_movie
from prednet_tf.report.pictures import Panels
from prednet_tf.report.spreadsheet import cell
from prednet_tf.report.style import ALERT, MAIN, OTHER, tidy

if TYPE_CHECKING:
    from prednet_tf.analysis.anomalies import Anomalies
    from prednet_tf.data import Video
    from prednet_tf.data.spool import Spool

FILE_NAMES = ("scores.csv", "results.json", "heatmaps.mp4", "report.html")
_COLOURS = matplotlib.colormaps["inferno"](np.arange(256), bytes=True)[:, :3]


def write_anomalies(
    out: Path,
    found: "Anomalies",
    video: "Video",
    kept: "Spool",
    labels: np.ndarray | None,
    top: int,
    facts: dict[str, str],
    progress: Progress = silent,
) -> dict[str, float] | None:
    """Writes `FILE_NAMES` into `out`, all or none, and returns the AUCs if there are labels."""
    auc, events, numbers = None if labels is None else found.auc(labels), found.events(top), found.numbers
    # One scale for the whole video, which its strongest few frames exceed.
    peaks = [kept[2 * step + 1].max() for step in range(found.warm_up, len(numbers))]
    scale, small, large = max(float(np.percentile(peaks, 95)), 1e-6), Panels(), Panels(least_width=256)

    def picture(step: int, panels: Panels) -> Image.Image:
        frame, heat = kept[2 * step], kept[2 * step + 1] * (step >= found.warm_up)
        state = "warm-up" if step < found.warm_up else f"score {found.scores[step]:#.3g}"
        caption = f"Frame {numbers[step]}: {state}" + ", flagged" * int(found.flagged[step])
        columns = {"Video": frame, "Prediction error": _overlay(frame, heat / scale)}
        return panels.draw(columns, caption, bool(found.flagged[step]))

    def pictures() -> Iterator[Image.Image]:
        for step in range(len(numbers)):
            progress("Drawing", step, len(numbers))
            yield picture(step, small)

    listed = [
        {
            **{name: numbers[step] for name, step in event._asdict().items()},
            "score": float(found.scores[event.peak]),
            "flagged": bool(found.flagged[event.peak]),
        }
        for event in events
    ]
    shown = [event for event in events if found.flagged[event.peak]] or events[:1]
    ramp = _overlay(np.full((1, 256, 1), 128, "uint8"), np.linspace(0, 1, 256)[None])
    results = {
        "frames": len(numbers),
        "flagged": int(found.flagged.sum()),
        "threshold": found.threshold,
        "warm_up": found.warm_up,
        "units": list(found.errors),
        "auc": auc,
        "events": listed,
    }
    with staging(out, FILE_NAMES, overwrite=True) as scratch:
        write_text(scratch / "scores.csv", _table(found, video, labels))
        write_json(scratch / "results.json", results)
        write_movie(scratch / "heatmaps.mp4", pictures(), video.rate)
        write_page(
            scratch / "report.html",
            "anomalies.html",
            facts=facts,
            results=results,
            scale=scale,
            timeline=figure_url(timeline(found, labels, len(shown))),
            pictures=[_png_url(picture(event.peak, large)) for event in shown],
            ramp=_png_url(Image.fromarray(ramp)),
        )
    return auc


def _overlay(frame: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Heat from 0 to 1 in colour, over the dimmed frame in grey."""
    level = (heat.clip(0, 1) * 255).astype("uint8")
    grey = Image.fromarray(frame[..., frame.shape[2] // 2] // 2).convert("RGB")
    opacity = Image.fromarray(np.minimum(level, 85) * 3)
    return np.asarray(Image.composite(Image.fromarray(_COLOURS.take(level, axis=0)), grey, opacity))


def _png_url(image: Image.Image) -> str:
    image.save(content := io.BytesIO(), "PNG")
    return data_url("png", content.getvalue())


def _table(found: "Anomalies", video: "Video", labels: np.ndarray | None) -> str:
    source, numbers = video.source, found.numbers
    columns = {
        "frame": numbers,
        "score": found.scores,
        "flagged": found.flagged.astype(int),
        "warm_up": [int(step < found.warm_up) for step in range(len(numbers))],
        **found.errors,
        "difference": found.difference,
        **({} if labels is None else {"label": labels.astype(int)}),
        "file": [(source.files[n] if source.files else source.path).name for n in numbers],
    }
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows(map(cell, row) for row in zip(*columns.values(), strict=True))
    return text.getvalue()


def timeline(found: "Anomalies", labels: np.ndarray | None = None, top: int = 0) -> Figure:
    """The score by frame, with the labelled frames shaded and the `top` events numbered."""
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    axes, counted, numbers = figure.subplots(), slice(found.warm_up, None), np.array(found.numbers)
    if labels is not None:
        edges = (
            numbers[0]
            + (np.flatnonzero(np.diff(np.asarray(labels, bool), prepend=False, append=False)) - 0.5)
            * found.numbers.step
        )
        spans = [(start, stop - start) for start, stop in edges.reshape(-1, 2)]
        axes.broken_barh(
            spans, (0, 1), transform=axes.get_xaxis_transform(), color="#fde3c8", label="Labelled"
        )
    axes.plot(numbers[counted], found.difference[counted], color=OTHER, lw=0.8, label="Frame differencing")
    axes.plot(numbers[counted], found.scores[counted], color=MAIN, lw=1.2, label="Score")
    axes.axhline(found.threshold, color=ALERT, lw=0.8, ls="--", label="Threshold")
    for rank, event in enumerate(found.events(top), 1):
        place = numbers[event.peak], found.scores[event.peak]
        axes.annotate(str(rank), place, (0, 3), textcoords="offset points", ha="center", color=MAIN)
    axes.set(ylabel="Error", ylim=(0, axes.get_ylim()[1] * 1.08))
    tidy(axes, "Frame")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
