"""`prednet predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from prednet_tf.cli.console import say
from prednet_tf.cli.options import (
    Connectivity,
    Kernels,
    Model,
    ModelJson,
    Overwrite,
    Precision,
    check_outputs,
    count,
    open_to_run,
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
    open_video,
    showing,
)


def predict(
    model: Model,
    video: VideoPath,
    out: Annotated[
        Path, Option(metavar="FILE", help=".mp4 or .gif side by side, or .npy for the predictions.")
    ],
    horizon: Annotated[int, count("Forecast N frames after the last.", least=0)] = 0,
    frames: Frames = None,
    size: Size = None,
    resize: Resize = None,
    stride: Stride = None,
    value_range: Range = None,
    key: Key = None,
    overwrite: Overwrite = False,
    precision: Precision = "float32",
    model_json: ModelJson = None,
    kernels: Kernels = None,
    connectivity: Connectivity = None,
) -> None:
    """Predict each frame of a video from those before it."""
    from prednet_tf.report.predictions import check_suffix, write_predictions

    check_arguments(model, video, key)
    check_outputs([out], overwrite, model, model_json, video)
    check_suffix(out)
    loaded = open_to_run(model, model_json, kernels, connectivity, precision)
    footage = open_video(video, [out], loaded, frames, key, size, resize, stride, value_range)

    from prednet_tf.analysis.prediction import Predictions

    with showing(footage) as progress:
        predictions = Predictions(loaded, footage, horizon, progress)
        write_predictions(out, predictions)
    if predictions.mse:
        say("MSE after the first frame: {model:#.4g}; copy-last: {copy_last:#.4g}".format(**predictions.mse))
    say(f"Predictions: {out}")
