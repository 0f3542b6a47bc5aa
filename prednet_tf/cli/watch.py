"""Training as a terminal shows it: a bar, a line for each epoch, and a clean stop on Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from prednet_tf.cli.console import progress_bar, say, tell, tell_from_handler
from prednet_tf.progress import Progress
from prednet_tf.report.runs import write_loss_plot
from prednet_tf.training.cluster import cluster_addresses
from prednet_tf.training.devices import Devices
from prednet_tf.training.loop import Loop
from prednet_tf.training.position import Position, level_errors
from prednet_tf.training.recipes import Options
from prednet_tf.training.run_folder import RunFolder
from prednet_tf.training.schedule import Schedule
from prednet_tf.training.task import Task
from prednet_tf.training.watcher import Watcher


def open_devices(count: int | None) -> Devices:
    if len(addresses := cluster_addresses()) > 1:
        tell(f"Waiting for all of {', '.join(addresses)}.")
    with handling_signals(signal.SIG_DFL):  # Python's own handler could not end that wait
        return Devices(count)


def train_and_show(task: Task, out: Path, options: Options, devices: Devices) -> None:
    run, total = RunFolder(out), devices.workers * devices.local
    role = f" on {devices.workers} workers, of which this is number {devices.rank}" * (devices.workers > 1)
    say(f"Devices: {total} {devices.kind}{'s' * (total > 1)}{role}.")
    if task.recipe.batch_size < total:
        tell(f"Warning: a batch of {task.recipe.batch_size} leaves some of them idle. Raise --batch-size.")
    with progress_bar() as progress:
        watcher = _Terminal(run, task.recipe, progress)
        with handling_signals(watcher.interrupt):
            position = Loop(task, out, watcher, options, devices).run()
    if len(position.history) < task.recipe.epochs:
        tell(f"Stopped and saved at step {position.step}. The same command continues from there.")
        raise typer.Exit(128 + (watcher.signal or signal.SIGTERM))  # another worker may have had the signal
    if devices.is_chief:
        best = position.best
        say(f"Best: epoch {best['epoch']}, validation loss {best['val_loss']:.5f}, in {run.model}")


@contextmanager
def handling_signals(handler: Any) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, restored in previous.items():
            signal.signal(number, restored)


class Interruptible(Watcher):
    """Asks to stop once `interrupt` has handled a signal."""

    signal = 0

    def interrupt(self, number: int, _frame: Any) -> None:
        self.signal = number
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait
        tell_from_handler("Saving after this step. Ctrl-C now quits without saving.")

    def wants_stop(self) -> bool:
        return bool(self.signal)


class _Terminal(Interruptible):
    def __init__(self, run: RunFolder, recipe: Schedule, progress: Progress) -> None:
        self.run, self.recipe, self.progress = run, recipe, progress

    def started(self, position: Position) -> None:
        if len(position.history) >= self.recipe.epochs:
            say(f"{self.run.path} has finished {len(position.history)} epochs. Raise --epochs to go on.")
        elif position.step:
            say(f"Continuing {self.run.path} from step {position.step}.")
        if position.history:
            write_loss_plot(self.run, position.history)
        self.progress("Compiling", 0, None)

    def stepped(self, position: Position) -> None:
        task = f"Epoch {len(position.history) + 1}/{self.recipe.epochs}"
        self.progress(task, position.step, self.recipe.steps)

    def saved(self, position: Position) -> None:
        say(f"Saved at step {position.step:,} of {self.recipe.steps:,}.")

    def finished_epoch(self, position: Position) -> None:
        row = position.history[-1]
        say(
            f"Epoch {row['epoch']}/{self.recipe.epochs}: loss {row['loss']:.5f}, validation "
            f"{row['val_loss']:.5f}{_diagnosis(row)}, {row['seconds']:.0f} s"
            f"{' (best)' if row is position.best else ''}"
        )
        write_loss_plot(self.run, position.history)


def _diagnosis(row: dict[str, float]) -> str:
    text = f", accuracy {row['val_accuracy']:.2%}" if "val_accuracy" in row else ""
    if row.get("copy_last_loss"):
        text += f", pixels {row['pixel_loss'] / row['copy_last_loss']:.2f}x copy-last"
    if errors := level_errors(row):
        text += f", level errors {' '.join(f'{error:.2g}' for error in errors)}"
    return text
