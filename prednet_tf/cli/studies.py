"""Studies as a terminal shows them: a bar, a line for each run, the table, and a clean stop on Ctrl-C."""

from collections.abc import Sequence
from pathlib import Path

import typer

from prednet_tf.analysis.comparison.grid import Study
from prednet_tf.analysis.comparison.runner import Runner, StoppedError
from prednet_tf.analysis.comparison.variants import Variant
from prednet_tf.analysis.evaluation import Protocol, count_windows
from prednet_tf.cli.console import progress_bar, say, tell
from prednet_tf.cli.watch import Interruptible, handling_signals
from prednet_tf.data.split import Split
from prednet_tf.progress import Progress
from prednet_tf.report.comparison import Row, write_comparison
from prednet_tf.report.runs import write_loss_plot
from prednet_tf.training.devices import Devices
from prednet_tf.training.position import Position
from prednet_tf.training.recipes import Options


def run_studies(
    plans: Sequence[tuple[Study, Sequence[Variant]]],
    seeds: int,
    out: Path,
    frames: Split,
    scored: Split,
    protocol: Protocol,
    options: Options,
) -> None:
    scoring = (
        f"Scored on {count_windows(len(protocol.starts(scored)), scored.name)} of "
        f"{protocol.window} frames at {scored.frame_shape[0]}x{scored.frame_shape[1]}; {protocol.describe()}."
    )
    # As with `prednet evaluate`, scoring in another way does not replace the usual table.
    suffix = "" if scored.name == "test" else f"-{scored.name}"
    suffix += f"-horizon-{protocol.horizon}" if protocol.horizon else ""
    lengths = {variant.folder: variant.recipe.steps for _, variants in plans for variant in variants}
    say(
        f"Runs: {seeds * len(lengths):,}. Steps in all: {seeds * sum(lengths.values()):,}, at "
        f"{frames.frame_shape[0]}x{frames.frame_shape[1]}. What {out} holds already is not done again."
    )
    try:
        with progress_bar() as progress:
            watcher = _Terminal(progress)
            runner = Runner(out, frames, scored, protocol, watcher, options, Devices())
            with handling_signals(watcher.interrupt):
                for study, variants in plans:
                    say(f"{study.title}. Variants: {len(variants)}. Seeds: {seeds}.")
                    rows = [_row(runner, watcher, variant, seeds) for variant in variants]
                    steps = ", ".join(f"{steps:,}" for steps in sorted({row.steps for row in rows}))
                    facts = f"Data: {frames.folder}. Seeds: {seeds}. Steps of training: {steps}. {scoring}"
                    say(f"\n{write_comparison(out, study.name + suffix, study, rows, facts)}\n")
                    say(f"Table: {out / (study.name + suffix)}.md, with .csv and .png beside it")
    except StoppedError:
        tell(f"Stopped and saved at {watcher.task}. The same command continues from there.")
        raise typer.Exit(128 + watcher.signal) from None


def _row(runner: Runner, watcher: "_Terminal", variant: Variant, seeds: int) -> Row:
    results, coming = [], runner.results(variant, seeds)
    watcher.steps = variant.recipe.steps
    for seed in range(seeds):
        watcher.task = f"{variant.name}, seed {seed}"
        run, result = next(coming)
        results.append(result)
        if result.history and not run.loss_plot.exists():
            write_loss_plot(run, result.history)
        say(f"{watcher.task}: " + ("diverged" if result.diverged else f"MSE {result.model['mse']:#.4g}"))
    return Row(variant.name, variant.parameters, watcher.steps, variant.folder, results)


class _Terminal(Interruptible):
    def __init__(self, progress: Progress) -> None:
        self.progress, self.task, self.steps = progress, "", 0

    def started(self, position: Position) -> None:
        self.progress(f"{self.task}: starting", 0, None)

    def stepped(self, position: Position) -> None:
        self.progress(self.task, position.step, self.steps)
