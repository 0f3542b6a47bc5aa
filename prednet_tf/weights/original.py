"""The Keras 2 files of coxlab/prednet and of the survey's authors."""

import warnings
from pathlib import Path

import h5py

from prednet_tf.errors import InputError
from prednet_tf.files import as_text, parse_json
from prednet_tf.weights.stored import Stored


def read_original(file: h5py.File, path: Path) -> Stored | None:
    """Reads a whole-model checkpoint or a weights-only file."""
    root = file.get("model_weights", file)
    if "layer_names" not in root.attrs:
        return None
    layers = {
        as_text(name): [root[name][weight] for weight in root[name].attrs["weight_names"]]
        for name in root.attrs["layer_names"]
    }
    # Names vary from file to file. Only PredNet has this many convolutions in one layer.
    found = [arrays for arrays in layers.values() if sum(array.ndim == 4 for array in arrays) >= 4]
    if len(found) != 1:
        raise InputError(f"{path} should hold one PredNet layer, and holds {len(found)}.")
    # Some extrapolating checkpoints count steps in a scalar among the weights.
    stored = Stored([array for array in found[0] if array.ndim])
    if "model_config" in file.attrs:
        stored.config = parse_json(file.attrs["model_config"], path)
    for name, arrays in layers.items():
        if not arrays or arrays[0].shape[1:] != (1,):
            continue
        if name.replace("_", "").startswith("timedistributed"):
            # The original weighs its levels with a frozen dense layer. str() undoes float32's rounding.
            stored.settings["layer_loss_weights"] = [float(str(weight)) for weight in arrays[0][:, 0]]
        elif name.startswith("dense") and "layer_loss_weights" in stored.settings:
            first, *later = steps = arrays[0][:, 0]
            if first or len(set(later)) > 1:
                warnings.warn(
                    f"{path} weighs its time steps by {steps}. Its predictions are unchanged, but the loss "
                    "here leaves out step 0 and weighs the others equally.",
                    stacklevel=2,
                )
    # The released files in that folder are flipped already, whatever they say of themselves.
    if path.absolute().parent.name != "tensorflow_weights":
        stored.backend = as_text(root.attrs.get("backend", "tensorflow"))
    return stored


def json_beside(path: Path) -> Path:
    """The name that the original gives to the description of a weights file."""
    return path.with_name("model".join(path.stem.rsplit("weights", 1)) + ".json")


def find_json(path: Path) -> Path | None:
    """The model description that belongs to a weights-only file, beside it or one folder up."""
    stem = json_beside(path).stem
    folder = path.absolute().parent
    # The released Lall weights share the plain model's JSON.
    names = [stem, path.stem, stem.removesuffix("-Lall")]
    candidates = (place / f"{name}.json" for name in names for place in (folder, folder.parent))
    return next((candidate for candidate in candidates if candidate.is_file()), None)
