"""One self-describing HDF5 file for each model. Loading runs no code from it."""

import json
from pathlib import Path

import h5py
import numpy as np

from prednet_tf.classical.checks import check_number, check_sizes, check_values
from prednet_tf.classical.dim import DivisiveInputModulation
from prednet_tf.classical.dim_hierarchy import DIMHierarchy
from prednet_tf.classical.free_energy import FreeEnergyNetwork
from prednet_tf.classical.hopfield import Hopfield
from prednet_tf.classical.model import Model
from prednet_tf.classical.nmf import NMF
from prednet_tf.classical.rao_ballard import RaoBallard
from prednet_tf.classical.scalar_free_energy import ScalarFreeEnergy
from prednet_tf.errors import InputError, check_choice
from prednet_tf.files import (
    PathLike,
    as_path,
    as_text,
    check_format_version,
    open_hdf5,
    parse_json,
    replacing,
)

FORMAT = "prednet_tf.classical"
FORMAT_VERSION = 1
MODELS: dict[str, type[Model]] = {
    "RaoBallard": RaoBallard,
    "DivisiveInputModulation": DivisiveInputModulation,
    "DIMHierarchy": DIMHierarchy,
    "NMF": NMF,
    "ScalarFreeEnergy": ScalarFreeEnergy,
    "FreeEnergyNetwork": FreeEnergyNetwork,
    "Hopfield": Hopfield,
}


def save(model: Model, path: PathLike) -> None:
    """Writes a fitted model, whole or not at all."""
    names = {kind: name for name, kind in MODELS.items()}
    if type(model) not in names:
        raise InputError(f"save takes one of {', '.join(MODELS)}, then a path; got {type(model).__name__}.")
    weights = model.get_weights()
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, model=names[type(model)])
        file.attrs.update(config=json.dumps(model.settings), sample_shape=json.dumps(model.sample_shape_))
        for name, weight in weights.items():
            file[f"weights/{name}"] = weight
        for name in model.calibration:
            file[f"calibration/{name}"] = getattr(model, f"{name}_")


def load(path: PathLike) -> Model:
    path = as_path(path)
    with open_hdf5(path) as file:
        if as_text(file.attrs.get("format")) != FORMAT:
            raise InputError(f"{path} holds no classical model. Open a PredNet with prednet_tf.load.")
        check_format_version(file, path, FORMAT_VERSION)
        try:
            return _read(file, path)
        except (AttributeError, KeyError, TypeError, ValueError, OSError) as error:
            raise InputError(f"{path} is damaged: {error}") from error


def _read(file: h5py.File, path: Path) -> Model:
    name = as_text(file.attrs["model"])
    check_choice("The model", name, MODELS)
    model = MODELS[name](**parse_json(file.attrs["config"], path))
    shape = parse_json(file.attrs["sample_shape"], path)
    model.sample_shape_ = check_sizes("sample_shape", shape) if shape else ()
    for name in model.calibration:
        value = np.asarray(file[f"calibration/{name}"], "float64")
        if value.shape not in ((), (model.n_features_in_,)):
            raise InputError(f"{name} has shape {value.shape}.")
        check_values(value.reshape(1, -1), name)
        setattr(model, f"{name}_", value if value.ndim else float(value))
    check_number("scale", model.scale_)
    weights = {name: np.asarray(dataset) for name, dataset in file["weights"].items()}
    model._check_weights(weights)
    model._store(weights)
    return model
