"""One way in for every kind of weights file."""

import io
import logging
import warnings
import zipfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from prednet_tf.errors import InputError, check_choice
from prednet_tf.files import PathLike, as_path, open_hdf5, parse_json
from prednet_tf.network.architecture import Architecture
from prednet_tf.network.model import PredNetModel
from prednet_tf.weights.configs import architecture_of, settings_from_config, settings_from_shapes
from prednet_tf.weights.native import read_keras, read_native
from prednet_tf.weights.original import find_json, read_original
from prednet_tf.weights.stored import Stored

RUN_MODEL = "model.h5"
logger = logging.getLogger(__name__)


def load(
    path: PathLike,
    config: PathLike | dict[str, Any] | None = None,
    kernels: str | None = None,
    **overrides: Any,
) -> PredNetModel:
    """Loads a channels-last model from our file, the original's, Keras's, or a run folder. Runs no code.

    Settings come from `overrides`, else `config`, else the file, else the JSON that belongs to it, else
    the arrays' shapes, with a warning that lists what was assumed.

    Args:
        path: The weights file or run folder.
        config: A JSON file that describes the model, or its parsed contents.
        kernels: "tensorflow" or "theano": how the file's kernels are oriented, overruling what it says.
        **overrides: Arguments of `PredNet` or `PredNetModel`.
    """
    if kernels is not None:
        check_choice("kernels", kernels, ["tensorflow", "theano"])
    path = as_path(path)
    if path.suffix == ".json":
        raise InputError(
            f"{path} only describes a model. Name its weights file, and pass this as config= (--model-json)."
        )
    if path.is_dir():
        if not (path / RUN_MODEL).exists():
            raise InputError(
                f"{path} has no {RUN_MODEL}. Name a weights file, or a run that has finished an epoch. "
                "Before that, a run's checkpoint.h5 loads."
            )
        path /= RUN_MODEL
    try:
        with _open(path) as file:
            stored = read_native(file, path) or read_original(file, path) or read_keras(file, path)
            if stored is None:
                raise InputError(f"{path} holds no PredNet weights. For a PCN, use `prednet pcn evaluate`.")
            settings, arrays = _resolve(stored, path, config, overrides)
    except (KeyError, IndexError, AttributeError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged, or its description is ({error!r}). Get a fresh copy."
        ) from error
    if (kernels or stored.backend) == "theano":
        arrays = _flip_kernels(arrays, path)
    return PredNetModel.from_settings(**settings, weights=arrays)


def _open(path: Path) -> h5py.File:
    if path.suffix != ".keras" or not path.is_file():
        return open_hdf5(path)
    with zipfile.ZipFile(path) as archive:
        return open_hdf5(path, io.BytesIO(archive.read("model.weights.h5")))


def _resolve(
    stored: Stored, path: Path, config: Any, overrides: dict[str, Any]
) -> tuple[dict[str, Any], list[np.ndarray]]:
    """The settings, and the arrays that they were checked against."""
    if config is None:
        config = find_json(path) if stored.config is None else stored.config
    origin = str(path)
    if config is not None and config is not stored.config and not isinstance(config, dict):
        if not as_path(config).is_file():
            raise InputError(f"The model description {config} does not exist.")
        origin = f"{path} with {config}"
        config = parse_json(as_path(config).read_bytes(), config)
    datasets = list(stored.arrays.values()) if isinstance(stored.arrays, dict) else stored.arrays
    shapes, assumed = [dataset.shape for dataset in datasets], list[str]()
    try:
        if config is None:
            settings, assumed = settings_from_shapes(shapes, overrides)
        else:
            settings = settings_from_config(config, shapes, overrides)
        arrays = _read_arrays(stored, architecture_of(settings))
    except (InputError, OSError) as error:
        raise InputError(f"Cannot load {origin}: {error}") from error
    settings = stored.settings | settings
    if config is None:
        assumed += [] if "layer_loss_weights" in settings else ["a loss on level 0 alone"]
        warnings.warn(
            f"{path} has no JSON, so its sizes come from its arrays. Assumed: {', '.join(assumed)}. "
            "Pass config= (--model-json) if that is wrong.",
            stacklevel=3,
        )
    return settings, arrays


def _read_arrays(stored: Stored, architecture: Architecture) -> list[np.ndarray]:
    datasets, names = stored.arrays, architecture.weight_shapes()
    if isinstance(datasets, dict):
        if different := set(datasets) ^ set(names):
            raise InputError(
                f"The file and the architecture do not both have {', '.join(sorted(different))}."
            )
        datasets = [datasets[name] for name in names]
    architecture.check_shapes([dataset.shape for dataset in datasets])
    arrays = [dataset.astype("float32")[()] for dataset in datasets]
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError("Its weights hold NaN or infinity; the training that wrote it had diverged.")
    return arrays


def _flip_kernels(arrays: list[np.ndarray], path: Path) -> list[np.ndarray]:
    if any(kernel.shape[0] % 2 == 0 for kernel in arrays[::2]):
        raise InputError(f"{path} has Theano kernels of even size, which Theano pads unlike TensorFlow.")
    logger.info("%s has Theano's kernels: flipping them. kernels='tensorflow' (--kernels) overrules.", path)
    return [array[::-1, ::-1] if array.ndim == 4 else array for array in arrays]
