"""The training loop: epochs of seeded batches, validation, the best weights, and resuming."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import numpy as np
import tensorflow as tf

from prednet_tf.data.pipeline import in_groups
from prednet_tf.data.split import Split
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path
from prednet_tf.network.backend import is_tensorflow
from prednet_tf.network.model import PredNetModel
from prednet_tf.training.board import Board
from prednet_tf.training.checkpoint import checkpoint_bytes, hdf5_bytes, restore
from prednet_tf.training.config import IDENTITY, Config, differences, versions
from prednet_tf.training.devices import Devices
from prednet_tf.training.position import Position
from prednet_tf.training.prediction import Prediction
from prednet_tf.training.recipes import Options, Recipe
from prednet_tf.training.run_folder import RunFolder
from prednet_tf.training.steps import Steps
from prednet_tf.training.task import Batch, Examples, Task
from prednet_tf.training.watcher import Watcher


class DivergedError(InputError):
    """A loss or a weight is no longer finite."""


def train(
    model: PredNetModel,
    data: PathLike,
    out: PathLike,
    recipe: Recipe,
    watcher: Watcher | None = None,
    options: Options | None = None,
    devices: Devices | None = None,
) -> Position:
    """Trains into the run folder `out`, or continues the same run there, and returns how far it came.

    Args:
        model: The model as it was before its first step; it is trained in place.
        data: A data folder.
        out: The run folder.
        recipe: The settings. Only `epochs` may differ when a run continues.
        watcher: For showing progress, and for stopping early with a checkpoint.
        options: Gradient accumulation, how often to save, and TensorBoard.
        devices: By default, all GPUs, or else the CPU.
    """
    task = Prediction(model, Split(data, "train"), recipe)
    return Loop(task, as_path(out), watcher or Watcher(), options or Options(), devices or Devices()).run()


def shuffled(starts: np.ndarray, seed: int, first: int, count: int) -> np.ndarray:
    """A stretch of the endless sequence that visits all examples in a new order, again and again."""
    passes = range(first // len(starts), (first + count) // len(starts) + 1)
    order = np.concatenate([np.random.default_rng([seed, n]).permutation(starts) for n in passes])
    return order[first % len(starts) :][:count]


class Loop:
    """Trains any `Task`. All workers run it in step, and only the chief touches the run folder."""

    def __init__(self, task: Task, out: Path, watcher: Watcher, options: Options, devices: Devices) -> None:
        if not is_tensorflow():
            raise InputError("This loop needs KERAS_BACKEND=tensorflow. On other backends, use model.fit.")
        self.task, self.recipe, self.options, self.devices = task, task.recipe, options, devices
        self.folder = RunFolder(out)
        self.watchers = [Board(self.folder, task), watcher] if options.tensorboard else [watcher]
        self.optimizer = task.make_optimizer()
        self.optimizer.build(task.model.trainable_variables)
        self.steps = Steps(task, self.optimizer, devices, options.accumulate)
        self.position = Position()
        self._saved_at = time.monotonic()

    def take_graphs(self, earlier: "Loop") -> None:
        """Saves the seconds of tracing, after a loop with the same model object, shapes and optimizer."""
        for used, fresh in zip(earlier.optimizer.variables, self.optimizer.variables, strict=True):
            used.assign(fresh)
        self.optimizer, self.steps = earlier.optimizer, earlier.steps

    def run(self) -> Position:
        config, devices = self._config(), self.devices
        try:
            with ExitStack() as held, devices.in_contact():
                self._check_workers_agree(config)
                devices.by_chief(lambda: held.enter_context(self.folder.claimed(config)))
                devices.by_chief(lambda: self._begin(config))
                if devices.workers > 1:  # the others may not see the chief's disk
                    state = devices.gather(self._state() if devices.is_chief else b"")[0]
                    self._restore(state)
                while len(self.position.history) < self.recipe.epochs and self._epoch():
                    devices.by_chief(self._record_epoch)
        except (tf.errors.ResourceExhaustedError, MemoryError) as error:
            recompute = "--recompute or " * ("recompute" in config["execution"])
            raise InputError(
                f"Out of memory at step {self.position.step}. Raise --accumulate (now "
                f"{self.options.accumulate}, and of use up to the batch size), or add {recompute}"
                "--precision bfloat16. The run can continue with any of them."
            ) from error
        return self.position

    def _config(self) -> Config:
        devices = self.devices
        machines = {"workers": devices.workers, "devices_each": devices.local, "kind": devices.kind}
        loop = asdict(self.options)
        return self.task.config() | {"loop": loop, "machines": machines, "versions": versions()}

    def _check_workers_agree(self, config: Config) -> None:
        message = json.dumps([config, self.folder.checkpoint.exists()]).encode()
        (chiefs, chief_has_run), *others = map(json.loads, self.devices.gather(message))
        for rank, (theirs, has_run) in enumerate(others, 1):
            if changed := differences(theirs, chiefs, IDENTITY):
                raise InputError(
                    f"Worker {rank} (there) was not started as the chief (here) was: "
                    f"{'; '.join(changed.values())}. Give all the same command and data."
                )
            if has_run and not chief_has_run:
                raise InputError(
                    f"Worker {rank} finds a checkpoint in its --out, and the chief finds none. Copy that run "
                    "folder to the chief's machine, or list that worker first in TF_CONFIG."
                )

    def _begin(self, config: Config) -> None:
        if self.folder.checkpoint.exists():
            self._restore(self.folder.checkpoint.read_bytes())
        else:
            self.task.prepare(self.task.training.read(self._rest_of_epoch()))
        if len(self.position.history) < self.recipe.epochs:  # otherwise it is the record of a finished run
            self.folder.write_config(config)
        if self.position.history:
            self._publish()  # the last process may have died between its checkpoint and these
        for watcher in self.watchers:
            watcher.started(self.position)

    def _rest_of_epoch(self) -> list[np.ndarray]:
        """The examples of each batch that is still to come."""
        step, size = self.position.step, self.recipe.batch_size
        steps = (len(self.position.history) + 1) * self.recipe.steps_per_epoch - step
        ids = shuffled(self.task.training.ids, self.recipe.seed, step * size, steps * size)
        if self.task.training.varied:
            ids = np.stack([ids, step * size + np.arange(len(ids))], axis=1)
        return in_groups(ids, size)

    def _shards(self, examples: Examples, groups: Sequence[np.ndarray]) -> Iterator[tuple[Batch, int]]:
        """This worker's shard of each batch, and the whole batch's size."""
        return zip(examples.read(list(map(self.devices.shard, groups))), map(len, groups), strict=True)

    def _rate(self, step: int) -> float:
        return self.recipe.rate(step / self.recipe.steps_per_epoch)

    def _epoch(self) -> bool:
        """Trains to the epoch's end, validates, and adds to the history. Returns False if told to stop."""
        position, validation = self.position, self.task.validation
        began = time.monotonic() - position.seconds
        for shard, size in self._shards(self.task.training, self._rest_of_epoch()):
            position.loss_sum += self._finite(self.steps.train(shard, size, self._rate(position.step)))
            position.step += 1
            position.seconds = time.monotonic() - began
            for watcher in self.watchers if self.devices.is_chief else ():
                watcher.stepped(position)
            if self._stops(save=time.monotonic() - self._saved_at >= self.options.checkpoint_seconds):
                return False
        means: dict[str, float] = {}
        for shard, size in self._shards(validation, in_groups(validation.ids, self.recipe.batch_size)):
            if self._stops(save=False):
                return False
            for name, mean in self.steps.validate(shard, size).items():
                means[name] = means.get(name, 0.0) + mean * size / len(validation.ids)
        row = {
            "epoch": len(position.history) + 1,
            "loss": position.loss_sum / self.recipe.steps_per_epoch,
            "val_loss": self._finite(means.pop("val_loss")),
            "learning_rate": self._rate(position.step - 1),
            "seconds": time.monotonic() - began,
        }
        position.history.append(row | means)
        position.loss_sum = position.seconds = 0.0
        return True

    def _stops(self, save: bool) -> bool:
        """Whether any worker wants to stop. Saves first if so, or if `save` says that it is time."""
        wanted = any(watcher.wants_stop() for watcher in self.watchers)
        stop, save = self.devices.anywhere(wanted, save and self.devices.is_chief)
        if stop or save:
            self.devices.by_chief(self._checkpoint)
        for watcher in self.watchers if save and not stop and self.devices.is_chief else ():
            watcher.saved(self.position)
        return stop

    def _record_epoch(self) -> None:
        self._checkpoint()
        self._publish()
        for watcher in self.watchers:
            watcher.finished_epoch(self.position)

    def _state(self) -> bytes:
        return checkpoint_bytes(self.task, self.optimizer, self.position)

    def _restore(self, state: bytes) -> None:
        self.position = restore(state, self.folder.checkpoint, self.task, self.optimizer)

    def _checkpoint(self) -> None:
        for variable in (*self.task.model.weights, *self.optimizer.variables):
            self._finite(float(np.abs(variable.numpy()).max()))
        self.folder.write(self.folder.checkpoint, self._state())
        self._saved_at = time.monotonic()

    def _publish(self) -> None:
        """Brings the history and the best weights up to the checkpoint."""
        position = self.position
        if position.best["epoch"] * self.recipe.steps_per_epoch == position.step:
            self.folder.write(self.folder.model, hdf5_bytes(self.task.write))
        self.folder.write_history(position.history)

    def _finite(self, value: float) -> float:
        if not math.isfinite(value):
            raise DivergedError(
                f"Training diverged at step {self.position.step}; what {self.folder.path} holds is from "
                "before that. Start a new run with a lower --learning-rate."
            )
        return value
