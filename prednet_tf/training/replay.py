"""Reading a `config.json`, whole or in part, as the settings of another run."""

from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from prednet_tf.errors import InputError
from prednet_tf.files import parse_json
from prednet_tf.network.architecture import Architecture
from prednet_tf.network.model import MODEL_ARGUMENTS
from prednet_tf.training.config import FRESH, Config, differences, split_version
from prednet_tf.training.recipes import Options, Recipe
from prednet_tf.training.run_folder import RunFolder

_MAX_BYTES = 2**20
_KIND_NAMES = {bool: "true or false", str: "a string", list: "a list"}


def _fields(settings: Any) -> dict[str, type]:
    return {field.name: object for field in fields(settings)}


# Each part's keys, with a type where nothing that takes the value would check it.
_PARTS: dict[str, dict[str, type]] = {
    "model": _fields(Architecture)
    | dict.fromkeys(MODEL_ARGUMENTS, object)
    | dict.fromkeys(["keep_channels_alive", "detach_targets", "precision_weighted"], bool)
    | {"stack_sizes": list},
    "recipe": _fields(Recipe),
    "inputs": dict.fromkeys(["training_data", "validation_data", "first_weights"], str),
    "source": dict.fromkeys(["data", "from", "model_json", "kernels"], str),
    "execution": {"precision": str, "recompute": bool},
    "loop": _fields(Options) | {"tensorboard": bool},
    "machines": dict.fromkeys(["workers", "devices_each", "kind"], object),
    "versions": dict.fromkeys(["python", "prednet_tf", "tensorflow", "keras", "numpy", "h5py"], str),
}


def read_config(path: Path) -> Config:
    """The parts that a file, or a run folder's file, has. An unknown key is an error."""
    path = RunFolder(path).config if path.is_dir() else path
    if not path.exists():
        raise InputError(f"{path} does not exist. --config takes a run folder or its config.json.")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is too large to be a run's config.json.")
    config = split_version(parse_json(path.read_bytes(), path), path)
    for part, settings in config.items():
        if part not in _PARTS:
            raise InputError(f"{path} has the unknown key {part!r}. Its parts can be {', '.join(_PARTS)}.")
        for key, value in settings.items():
            if key not in _PARTS[part]:
                raise InputError(
                    f"{path} has the unknown key {key!r} in {part}, which takes {', '.join(_PARTS[part])}."
                )
            if not isinstance(value, kind := _PARTS[part][key]):
                raise InputError(f"{part}.{key} in {path} must be {_KIND_NAMES[kind]}; got {value!r}.")
    return config


def replayed(path: Path, source: dict[str, Any], preset: str | None, recipe: str | None) -> Config:
    """The file's settings, less those that a new `source`, preset or recipe replaces as a group."""
    stored = read_config(path)

    def drop(part: str, *keys: str) -> None:
        stored[part] = {key: value for key, value in stored.get(part, {}).items() if key not in keys}

    if "data" in source:
        drop("inputs", "training_data", "validation_data")
        drop("model", "preparation")
    if preset or "from" in source:
        drop("inputs", "first_weights")
        drop("source", "from", "model_json", "kernels")
    if preset:
        stored["model"] = {}
    if recipe:
        drop("recipe", *stored.get("recipe", {}).keys() - {"seed"})
    first_weights = stored.get("inputs", {}).get("first_weights", FRESH)
    if first_weights != FRESH and "from" not in stored.get("source", {}):
        raise InputError(f"The run of {path} started from trained weights. Name their file with --from.")
    return stored


def cycle_of(run: Path) -> dict[str, Any]:
    """A run that is extended keeps its cosine's length, so that its config.json still replays it."""
    with suppress(InputError):  # the loop says what is wrong with the folder
        if RunFolder(run).checkpoint.exists():
            return {"cycle_epochs": read_config(run).get("recipe", {}).get("cycle_epochs")}
    return {}


def check_inputs(stored: Config, found: Config, path: Path) -> None:
    """What a file's paths lead to may have changed since it was written."""
    expected = {"inputs": found["inputs"] | stored.get("inputs", {})}
    if changed := differences(expected, found, ["inputs"]):
        raise InputError(
            f"What {path} names has changed since: {'; '.join(changed.values())}. "
            "Say what to use with --data or --from."
        )
