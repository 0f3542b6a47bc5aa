"""A PCN as one HDF5 file: its settings as JSON, and its arrays under stable names."""

import json
from pathlib import Path
from typing import Any

import h5py
import keras
import numpy as np

from prednet_tf.errors import InputError
from prednet_tf.files import (
    PathLike,
    as_path,
    as_text,
    check_format_version,
    open_hdf5,
    parse_json,
    replacing,
)
from prednet_tf.pcn.kinds import from_settings
from prednet_tf.pcn.model import PCN
from prednet_tf.weights.loading import RUN_MODEL

FORMAT = "prednet_tf.pcn"
FORMAT_VERSION = 1
_SETTINGS = ("kind", "layers", "classes", "channels", "cycles", "tied", "stem", "class_names", "preparation")


def save(model: PCN, path: PathLike) -> None:
    """Writes a model, whole or not at all."""
    if not isinstance(model, PCN):
        raise InputError(f"save takes a GlobalPCN or a LocalPCN, then a path; got {type(model).__name__}.")
    if Path(path).name.endswith((".keras", ".weights.h5")):
        raise InputError(f"{path} names one of Keras's formats. Use model.save or model.save_weights for it.")
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        write_model(file, model)


def write_model(file: h5py.File, model: PCN) -> None:
    file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, config=json.dumps(model.settings))
    file.attrs["trained_on"] = model.trained_on
    for name, weight in model.named_weights.items():
        file[f"weights/{name}"] = weight.numpy()


def read_weights(file: h5py.File, model: PCN) -> None:
    for name, weight in model.named_weights.items():
        stored = file[f"weights/{name}"]
        if stored.shape != tuple(weight.shape):
            raise ValueError(f"{name} has shape {stored.shape}, and not {tuple(weight.shape)}")
        if not np.isfinite(values := stored.astype("float32")[()]).all():
            raise ValueError(f"{name} holds NaN or infinity")
        weight.assign(values)


def load(path: PathLike, dtype: Any = None) -> PCN:
    """Loads a file that `save` wrote, or a run folder's best model. Runs no code."""
    path = as_path(path)
    path = path / RUN_MODEL if path.is_dir() else path
    dtype = keras.dtype_policies.get(dtype)  # here, so that a wrong one is not blamed on the file
    with open_hdf5(path) as file:
        if as_text(file.attrs.get("format")) != FORMAT:
            raise InputError(f"{path} holds no PCN. Name a run of `prednet pcn train`, or its model.h5.")
        check_format_version(file, path, FORMAT_VERSION)
        try:
            config = parse_json(file.attrs["config"], path)
            model = from_settings(**{key: config[key] for key in _SETTINGS}, dtype=dtype)
            model.trained_on = as_text(file.attrs.get("trained_on", ""))
            read_weights(file, model)
            return model
        except (KeyError, TypeError, ValueError, AttributeError, OSError) as error:
            raise InputError(f"{path} is damaged ({error}). Get a fresh copy.") from error
