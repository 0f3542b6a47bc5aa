"""`prednet anomalies`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from prednet_tf.cli.console import say
from prednet_tf.cli.options import (
    Connectivity,
    Kernels,
    Model,
    ModelJson,
    Precision,
    check_exist,
    check_outputs,
    count,
    given,
    numbers,
    open_to_run,
    summarize,
)
from prednet_tf.cli.video import (
    Frames,
    Key,
    Range,
    Resize,
    Size,
    Stride,
    VideoPath,
    check_arguments,
    describe,
    open_video,
    showing,
)
from prednet_tf.defaults import WARM_UP


def anomalies(
    model: Model,
    video: VideoPath,
    out: Annotated[Path, Option(metavar="DIR", help="For the scores, the heat maps and the report.")],
    levels: Annotated[Any, numbers(int, "Whose errors make the score. Default: 0.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="The anomalous frames, for a ROC AUC.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Flag scores above X. Default: this video's outliers.")
    ] = None,
    warm_up: Annotated[int, count("Frames at the start that are not scored.", least=1)] = WARM_UP,
    top: Annotated[int, count("The most events in the report.", least=1)] = 6,
    frames: Frames = None,
    size: Size = None,
    resize: Resize = None,
    stride: Stride = None,
    value_range: Range = None,
    key: Key = None,
    precision: Precision = "float32",
    model_json: ModelJson = None,
    kernels: Kernels = None,
    connectivity: Connectivity = None,
) -> None:
    """Find the frames of a video that a model predicts worst."""
    from prednet_tf.report.anomalies import FILE_NAMES, write_anomalies

    outputs = [out / name for name in FILE_NAMES]
    check_arguments(model, video, key)
    check_exist(labels)
    check_outputs(outputs, True, model, model_json, video, labels)
    loaded = open_to_run(model, model_json, kernels, connectivity, precision)
    footage = open_video(video, outputs, loaded, frames, key, size, resize, stride, value_range)

    from prednet_tf.analysis.anomalies import find_anomalies
    from prednet_tf.analysis.labels import labels_for
    from prednet_tf.data.spool import spooling

    truth = None if labels is None else labels_for(labels, footage, warm_up)
    facts = {
        "Model": f"{model}: {summarize(loaded)}",
        "Video": f"{video}, at {describe(footage)}",
    }
    with showing(footage) as progress, spooling(out) as kept:
        options = given(levels=levels, threshold=threshold)
        found = find_anomalies(loaded, footage, warm_up=warm_up, keep=kept, progress=progress, **options)
        auc = write_anomalies(out, found, footage, kept, truth, top, facts, progress)
    say(
        f"Flagged {found.flagged.sum():,} of {len(footage) - warm_up:,} scored frames. "
        f"The threshold is {found.threshold:#.3g}."
    )
    if auc:
        say("ROC AUC: {model:.3f}; frame differencing: {differencing:.3f}".format(**auc))
    say(f"Report: {out / 'report.html'}")
