"""`prednet compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from prednet_tf.analysis.comparison.grid import BUILT_IN, read_studies
from prednet_tf.cli.console import load_tensorflow, progress_bar
from prednet_tf.cli.options import Data, Precision, count, dtype_policy, given
from prednet_tf.cli.video import size_option
from prednet_tf.errors import InputError


def compare(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="STUDY",
            help=f"A grid in a .toml or .json file; {', '.join(BUILT_IN)}; or all. Default: wirings.",
        ),
    ] = None,
    *,
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="For the runs, tables and plots. Studies can share it.")],
    seeds: Annotated[int, count("Runs of each variant.", least=1)] = 3,
    epochs: Annotated[
        int | None, count("The flags from here to --window overrule the study.", least=1)
    ] = None,
    steps_per_epoch: Annotated[int | None, count("Batches in an epoch.", least=1)] = None,
    batch_size: Annotated[int | None, count("Windows in a batch.", least=1)] = None,
    learning_rate: Annotated[float | None, Option(metavar="X", help="Adam's rate.")] = None,
    drop_epoch: Annotated[int | None, count("The rate drops after this many epochs.", least=0)] = None,
    validation_windows: Annotated[int | None, count("Windows to validate on.", least=1)] = None,
    window: Annotated[int | None, count("Frames in a window, for training and for scoring.", least=2)] = None,
    size: Annotated[Any, size_option("Work on a copy of the data at this size.", original=False)] = None,
    split: Annotated[str, Option(metavar="train|val|test", help="What to score.")] = "test",
    horizon: Annotated[int, count("Forecast and score a window's last N frames.", least=0)] = 0,
    precision: Precision = "float32",
    recompute: Annotated[bool, Option("--recompute", help="Train in less memory, more slowly.")] = False,
    accumulate: Annotated[int, count("Train in less memory, by taking each batch in N pieces.", least=1)] = 1,
) -> None:
    """Train and score variants over several seeds.

    It writes a table and plots, and continues where it stopped.
    """
    from prednet_tf.data import Split
    from prednet_tf.data.resizing import resized
    from prednet_tf.training.cluster import cluster_addresses
    from prednet_tf.training.recipes import Options, Recipe

    studies = read_studies(names or ["wirings"])
    if len(cluster_addresses()) > 1:
        raise InputError("compare runs on one machine. Unset TF_CONFIG.")
    budget = given(
        epochs=epochs,
        steps_per_epoch=steps_per_epoch,
        batch_size=batch_size,
        learning_rate=learning_rate,
        drop_epoch=drop_epoch,
        validation_windows=validation_windows,
        window=window,
    )
    Recipe(**budget)  # so that a bad flag is not blamed on a variant
    execution = {"dtype": dtype_policy(precision), "recompute": recompute}
    frames, scored = Split(data, "train"), Split(data, split)
    if size:
        with progress_bar() as progress:
            copy = resized(data, size, out, progress)
        frames, scored = Split(copy, "train"), Split(copy, split)

    load_tensorflow()
    from prednet_tf.analysis.comparison.variants import plan
    from prednet_tf.analysis.evaluation import Protocol
    from prednet_tf.cli.studies import run_studies

    protocol = Protocol.choose(window, horizon, None)
    plans = [(study, plan(study, frames, budget, execution)) for study in studies]
    run_studies(plans, seeds, out, frames, scored, protocol, Options(accumulate=accumulate))
