"""`prednet evaluate`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from prednet_tf.cli.console import progress_bar, say
from prednet_tf.cli.options import (
    Connectivity,
    Data,
    Kernels,
    Model,
    ModelJson,
    Precision,
    count,
    given,
    open_to_run,
    summarize,
)
from prednet_tf.cli.reports import folder_for_data
from prednet_tf.defaults import BATCH_SIZE
from prednet_tf.files import making_folder


def evaluate(
    model: Model,
    data: Data,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the report. Default: in the run folder, or under runs/.")
    ] = None,
    split: Annotated[str, Option(metavar="train|val|test", help="What to score.")] = "test",
    window: Annotated[
        int | None, count("Frames in a window, forecasts included. Default: 10 + horizon.")
    ] = None,
    horizon: Annotated[
        int | None, count("Forecast and score a window's last N frames. Default: 0; 5 if fine-tuned so.")
    ] = None,
    batch_size: Annotated[int, count("Windows predicted at a time.", least=1)] = BATCH_SIZE,
    precision: Precision = "float32",
    model_json: ModelJson = None,
    kernels: Kernels = None,
    connectivity: Connectivity = None,
) -> None:
    """Score a model beside copy-last, and write a report."""
    from prednet_tf.data import Split

    frames = Split(data, split)
    loaded = open_to_run(model, model_json, kernels, connectivity, precision)
    usual = _default_out(model, split=None if split == "test" else split, window=window, horizon=horizon)

    from prednet_tf.analysis import evaluation
    from prednet_tf.report.page import write_report
    from prednet_tf.report.plots import LABELS

    with making_folder(out or usual), progress_bar() as progress:
        result = evaluation.evaluate(loaded, frames, window, horizon, batch_size, progress)
    result.scores |= {"data": str(data.absolute()), "data_fingerprint": frames.fingerprint()}
    out = out or folder_for_data(usual, data, "scores.json", partial(_same_data, result.scores))
    facts = {"Model": f"{model}: {summarize(loaded)}", "Data": str(data)}
    page = write_report(out, result, facts)
    say(f"Scored {result.describe()}")
    say(" " * 10 + "".join(f"{label:>11}" for label in LABELS.values()))
    for key, name in (("model", "Model"), ("copy_last", "Copy-last")):
        say(f"{name:10}" + "".join(f"{result.scores[key][metric]:#11.5g}" for metric in LABELS))
    say(f"Report: {page}")


def _same_data(scores: dict[str, Any], earlier: dict[str, Any]) -> bool:
    """Copy-last's score depends on the frames alone, and is all that older reports have to tell by."""
    alike = math.isclose(scores["copy_last"]["mse"], earlier["copy_last"]["mse"], rel_tol=1e-5)
    return alike and earlier.get("data_fingerprint") in (None, scores["data_fingerprint"])


def _default_out(model: Path, **flags: object) -> Path:
    """A folder of its own for each model and protocol, so that one report does not replace another."""
    name = "-".join(["evaluation", *(f"{flag}-{value}" for flag, value in given(**flags).items())])
    return model / name if model.is_dir() else Path("runs", model.absolute().parent.name, model.stem, name)
