"""Training as a terminal shows it: a bar, a line for each epoch, and a clean stop on Ctrl-C."""

import signal
from pathlib import Path
from typing import Any

import typer

from prednet_tf.cli.console import progress_bar, say, tell
from prednet_tf.files import replacing
from prednet_tf.network.model import PredNetModel
from prednet_tf.progress import Progress
from prednet_tf.report.plots import loss_curves
from prednet_tf.training.checkpoint import Position
from prednet_tf.training.loop import Watcher, train
from prednet_tf.training.recipes import Recipe
from prednet_tf.training.run_folder import RunFolder


def train_and_show(model: PredNetModel, data: Path, out: Path, recipe: Recipe) -> None:
    run = RunFolder(out)
    with progress_bar() as progress:
        watcher = _Terminal(run, recipe, progress)
        previous = {n: signal.signal(n, watcher.interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            position = train(model, data, out, recipe, watcher)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    if len(position.history) < recipe.epochs:
        tell(f"Stopped and saved at step {position.step}. The same command continues from there.")
        raise typer.Exit(128 + watcher.signal)
    best = position.best
    say(f"Best: epoch {best['epoch']}, validation loss {best['val_loss']:.5f}, in {run.model}")


class _Terminal(Watcher):
    def __init__(self, run: RunFolder, recipe: Recipe, progress: Progress) -> None:
        self.run, self.recipe, self.progress = run, recipe, progress
        self.signal = 0

    def interrupt(self, number: int, _frame: Any) -> None:
        self.signal = number
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait

    def wants_stop(self) -> bool:
        return bool(self.signal)

    def started(self, position: Position) -> None:
        if len(position.history) >= self.recipe.epochs:
            say(f"{self.run.path} has finished {len(position.history)} epochs. Raise --epochs to go on.")
        elif position.step:
            say(f"Continuing {self.run.path} from step {position.step}.")
        if position.history:
            self._plot(position)
        self.stepped(position)

    def stepped(self, position: Position) -> None:
        task = f"Epoch {len(position.history) + 1}/{self.recipe.epochs}"
        self.progress(task, position.step, self.recipe.epochs * self.recipe.steps_per_epoch)

    def finished_epoch(self, position: Position) -> None:
        row = position.history[-1]
        say(
            f"Epoch {row['epoch']}/{self.recipe.epochs}: loss {row['loss']:.5f}, validation "
            f"{row['val_loss']:.5f}, {row['seconds']:.0f} s{' (best)' if row is position.best else ''}"
        )
        self._plot(position)

    def _plot(self, position: Position) -> None:
        with replacing(self.run.loss_plot) as scratch:
            loss_curves(position.history).savefig(scratch, dpi=120)
