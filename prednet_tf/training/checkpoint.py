"""Everything that training needs to go on, in one file."""

import io
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import h5py
import keras

from prednet_tf.errors import InputError
from prednet_tf.files import parse_json
from prednet_tf.training.position import Position
from prednet_tf.training.task import Task


def hdf5_bytes(write: Callable[[h5py.File], None]) -> bytes:
    """A file's contents, made in memory, because HDF5 itself does not recover from a full disk."""
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        write(file)
    return content.getvalue()


def checkpoint_bytes(task: Task, optimizer: keras.optimizers.Optimizer, position: Position) -> bytes:
    """The file is also an ordinary model file, with the latest weights."""

    def write(file: h5py.File) -> None:
        task.write(file)
        file["position"] = json.dumps(asdict(position))
        for index, variable in enumerate(optimizer.variables):
            file[f"optimizer/{index}"] = variable.numpy()

    return hdf5_bytes(write)


def restore(content: bytes, path: Path, task: Task, optimizer: keras.optimizers.Optimizer) -> Position:
    """Puts back the weights and the optimizer from the contents of the checkpoint at `path`."""
    try:
        with h5py.File(io.BytesIO(content), "r") as file:
            task.read(file)
            for index, variable in enumerate(optimizer.variables):
                variable.assign(file[f"optimizer/{index}"][()])
            return Position(**parse_json(file["position"][()], path))
    except (KeyError, ValueError, TypeError, OSError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Start a new run from this one's best weights with --from."
        ) from error
