"""TensorBoard's view of a run: the history's columns, and the task's pictures."""

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import tensorflow as tf

from prednet_tf.training.position import Position
from prednet_tf.training.run_folder import RunFolder
from prednet_tf.training.task import Task
from prednet_tf.training.watcher import Watcher


class Board(Watcher):
    """Writes one finished file for each epoch, so that a kill neither tears, loses nor repeats a point."""

    def __init__(self, run: RunFolder, task: Task) -> None:
        self.run, self.task = run, task

    def started(self, position: Position) -> None:
        self.finished_epoch(position)

    def finished_epoch(self, position: Position) -> None:
        for row in position.history:
            path = self.run.tensorboard / f"events.out.tfevents.epoch-{row['epoch']:06d}"
            if not path.exists():
                is_present = row["epoch"] * self.task.recipe.steps_per_epoch == position.step
                self.run.write(path, _events(row, self.task.pictures() if is_present else {}))


def _events(row: dict[str, float], pictures: dict[str, np.ndarray]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with closing(tf.summary.create_file_writer(folder)) as writer, writer.as_default(row["epoch"]):
                for name in sorted(row.keys() - {"epoch"}):
                    tf.summary.scalar(name, row[name])
                for name, picture in pictures.items():
                    tf.summary.image(name, picture[None])
        except tf.errors.OpError as error:  # to TensorFlow, a full disk is the same error as full memory
            raise OSError(f"Cannot write TensorBoard's scratch file in {folder}: {error.message}") from error
        (path,) = Path(folder).iterdir()
        return path.read_bytes()
