"""`prednet export`."""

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
    check_outputs,
    open_to_run,
)
from prednet_tf.errors import InputError

_OTHER_FORMATS = {".keras", ".onnx", ".pb", ".pt", ".pth", ".safetensors", ".tflite"}


def export(
    model: Model,
    out: Annotated[
        Path,
        Option(metavar="PATH", help="A folder for a SavedModel; an .h5 or .hdf5 file for coxlab/prednet."),
    ],
    overwrite: Overwrite = False,
    model_json: ModelJson = None,
    kernels: Kernels = None,
    connectivity: Connectivity = None,
) -> None:
    """Write a model that runs without this package."""
    if out.suffix.lower() in _OTHER_FORMATS and not out.is_dir():
        raise InputError(
            f"export does not write {out.suffix} files. Name a folder for a SavedModel, which converters "
            "take, or an .h5 file for coxlab/prednet."
        )
    loaded = open_to_run(model, model_json, kernels, connectivity)

    from prednet_tf.weights.original import json_beside
    from prednet_tf.weights.original_export import export_original
    from prednet_tf.weights.saved_model import export_saved_model

    if out.suffix.lower() in (".h5", ".hdf5"):
        check_outputs([out, json_beside(out)], overwrite, model, model_json)
        export_original(loaded, out)
        say(f"Weights in the original's layout: {out}, described by {json_beside(out)}")
    else:
        export_saved_model(loaded, out, overwrite)
        say(f"SavedModel: {out}")
    if loaded.preparation:
        say(f"It was trained on frames at {loaded.preparation.describe()}.")
