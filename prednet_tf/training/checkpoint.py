"""Everything that training needs to go on, in one file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import h5py

from prednet_tf.errors import InputError
from prednet_tf.files import open_hdf5, parse_json, replacing
from prednet_tf.network.model import PredNetModel
from prednet_tf.weights.native import write_model


@dataclass
class Position:
    """How far a run has come. The order of the windows follows from `step` and the seed.

    Attributes:
        step: Batches trained on, over all epochs.
        loss_sum: Of the present epoch's batches.
        seconds: Spent on the present epoch.
        history: A row of `history.csv` for each finished epoch.
    """

    step: int = 0
    loss_sum: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, float]:
        return min(self.history, key=lambda row: row["val_loss"])


def save_checkpoint(path: Path, model: PredNetModel, position: Position) -> None:
    """The file is also an ordinary model file, with the latest weights."""
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        write_model(file, model)
        file["position"] = json.dumps(asdict(position))
        for index, variable in enumerate(model.optimizer.variables):
            file[f"optimizer/{index}"] = variable.numpy()


def restore_checkpoint(path: Path, model: PredNetModel) -> Position:
    with open_hdf5(path) as file:
        try:
            layer = model.prednet
            layer.set_weights([file["weights"][name][()] for name in layer.architecture.weight_shapes()])
            for index, variable in enumerate(model.optimizer.variables):
                variable.assign(file[f"optimizer/{index}"][()])
            return Position(**parse_json(file["position"][()], path))
        except (KeyError, ValueError, TypeError, OSError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Start a new run from this one's best weights with --from."
            ) from error
