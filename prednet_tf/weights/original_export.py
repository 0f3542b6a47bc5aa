"""Weights as coxlab/prednet's training script saves them, for Keras 2.2.4."""

import json
from typing import Any

import h5py
import numpy as np

from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path, replacing, write_text
from prednet_tf.network.model import PredNetModel
from prednet_tf.weights.original import json_beside

_FIXED = {
    "connectivity": "lotter",
    "upsampling": "nearest",
    "cell": "lstm",
    "error_function": "subtractive",
    "cut": None,
    "motion": False,
}
_ACTIVATIONS = {"elu", "hard_sigmoid", "linear", "relu", "selu", "sigmoid", "softplus", "softsign", "tanh"}
_ORIGIN = {"keras_version": "2.2.4", "backend": "tensorflow"}
_LENGTH, _SIZE = 10, (128, 160)  # the original's; its scripts read them from the description


def export_original(model: PredNetModel, path: PathLike) -> None:
    """Writes the weights file and, beside it, the JSON that `model_from_json` takes."""
    path, architecture = as_path(path), model.prednet.architecture
    config = _layer_config(architecture.get_config())
    # The original needs sides that halve evenly at every level.
    unit = 2 ** (architecture.levels - 1)
    size = [-(-side // unit) * unit for side in (model.preparation and model.preparation.size) or _SIZE]
    shape = [None, _LENGTH, *size, architecture.stack_sizes[0]]
    step_weights = np.array([0] + [1 / (_LENGTH - 1)] * (_LENGTH - 1))
    dense = {"units": 1, "trainable": False}
    layers: dict[str, tuple[str, dict[str, Any], list[Any]]] = {
        "input_1": ("InputLayer", {"batch_input_shape": shape, "dtype": "float32"}, []),
        "prednet_1": ("PredNet", config, model.prednet.get_weights()),
        "timedistributed_1": (
            "TimeDistributed",
            {"layer": {"class_name": "Dense", "config": dense}, "trainable": False},
            [np.array(model.layer_loss_weights)[:, None], [0]],
        ),
        "flatten_1": ("Flatten", {}, []),
        "dense_2": ("Dense", dense, [step_weights[:, None], [0]]),
    }
    description = json.dumps(_description(layers))
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        # Keras 2 decodes each of these, so they must be bytes.
        origin = {key: np.bytes_(value) for key, value in _ORIGIN.items()}
        file.attrs.update(origin, model_config=np.bytes_(description))
        root = file.create_group("model_weights")
        root.attrs.update(origin, layer_names=np.array(list(layers), "S"))
        for name, (_, _, arrays) in layers.items():
            group, names = root.create_group(name), [f"param_{index}" for index in range(len(arrays))]
            group.attrs["weight_names"] = np.array(names, "S")
            for key, array in zip(names, arrays, strict=True):
                group[key] = np.asarray(array, "float32")
        write_text(json_beside(path), description)


def _layer_config(settings: dict[str, Any]) -> dict[str, Any]:
    foreign = [key for key, value in _FIXED.items() if settings[key] != value]
    foreign += [key for key in settings if key.endswith("_activation") and settings[key] not in _ACTIVATIONS]
    foreign += ["pixel_max"] * (settings["pixel_max"] is None)
    if foreign:
        listed = ", ".join(f"{key}={settings[key]!r}" for key in foreign)
        raise InputError(f"coxlab/prednet cannot express {listed}. Export a SavedModel instead.")
    own = {"output_mode": "error", "return_sequences": True, "data_format": "channels_last"}
    return {key: value for key, value in settings.items() if key not in _FIXED} | own


def _description(layers: dict[str, tuple[str, dict[str, Any], list[Any]]]) -> dict[str, Any]:
    """A Keras 2 model of these layers, each fed by the one before."""
    names = list(layers)
    entries = [
        {
            "name": name,
            "class_name": kind,
            "config": {"name": name, **config},
            "inbound_nodes": [[[names[index - 1], 0, 0, {}]]] if index else [],
        }
        for index, (name, (kind, config, _)) in enumerate(layers.items())
    ]
    ends = {"input_layers": [[names[0], 0, 0]], "output_layers": [[names[-1], 0, 0]]}
    return {"class_name": "Model", "config": {"name": "model_1", "layers": entries, **ends}, **_ORIGIN}
