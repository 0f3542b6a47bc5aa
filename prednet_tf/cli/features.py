"""`prednet features`."""

import string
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
from prednet_tf.errors import InputError
from prednet_tf.network.state import UNIT_KINDS


def features(
    model: Model,
    video: VideoPath,
    units: Annotated[str, Option(metavar="R0,E2,...", help="R, E, A or Ahat, each with a level.")],
    out: Annotated[Path, Option(metavar="FILE.h5", help="Gets an array for each unit.")],
    pool: Annotated[str | None, Option(metavar="mean|max", help="Reduce each map to one number.")] = None,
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
    """Write the activity of any units over a video."""
    check_arguments(model, video, key)
    check_outputs([out], overwrite, model, model_json, video)
    if out.suffix.lower() not in (".h5", ".hdf5"):
        raise InputError(f"--out must end in .h5 or .hdf5; got {out}.")
    chosen = list(dict.fromkeys(units.replace(",", " ").split()))
    if wrong := [unit for unit in chosen if unit.rstrip(string.digits) not in UNIT_KINDS]:
        raise InputError(f"Each unit is one of {', '.join(UNIT_KINDS)} and then a level; got {wrong[0]!r}.")
    loaded = open_to_run(model, model_json, kernels, connectivity, precision)
    footage = open_video(video, [out], loaded, frames, key, size, resize, stride, value_range)

    from prednet_tf.analysis.activity import write_features

    with showing(footage) as progress:
        shapes = write_features(loaded, footage, chosen, out, pool, progress)
    for unit, shape in shapes.items():
        say(f"{unit}: {shape}")
    say(f"Features: {out}")
