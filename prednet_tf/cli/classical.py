"""`prednet classical`."""

import importlib
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from prednet_tf.cli.console import load_tensorflow, progress_bar, say
from prednet_tf.files import making_folder

app = Typer(
    help="Run the landmark experiment of a classical model. No download.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

# By command: the experiment's module, its function, and the help.
_EXPERIMENTS = {
    "rao-ballard": (
        "rao_ballard",
        "fields",
        "Receptive fields learned from photographs.",
    ),
    "end-stopping": ("rao_ballard", "end_stopping", "Length tuning, with and without feedback."),
    "dim": ("components", "bars_and_squares", "Divisive input modulation on bars and squares, beside NMF."),
    "nmf": ("components", "parts", "The parts of faces, and the strokes of digits."),
    "free-energy": (
        "free_energy",
        "exercises_and_digits",
        "Bogacz's exercises, and filling in halves of digits.",
    ),
    "hopfield": ("hopfield", "capacity_and_completion", "Capacity, and completion of occluded patterns."),
}


def _add_command(name: str, module: str, function: str, help: str) -> None:
    @app.command(name, help=help)
    def command(
        out: Annotated[Path, Option(metavar="DIR", help="For results.json and the figures.")] = Path(
            "runs", name
        ),
        seed: Annotated[int, Option(metavar="N", min=0, help="For the data and the weights.")] = 0,
    ) -> None:
        with making_folder(out):
            load_tensorflow()
            from prednet_tf.report import classical as report

            experiments = importlib.import_module(f"prednet_tf.classical.experiments.{module}")
            with progress_bar() as progress:
                results, arrays, summary = getattr(experiments, function)(seed, progress)
            figures = getattr(report, name.replace("-", "_"))(results, arrays)
            paths = report.write_experiment(out, {"seed": seed} | results, figures)
        for line in summary:
            say(line)
        say(f"Wrote {', '.join(path.name for path in paths)} in {out}")


for _name, _recipe in _EXPERIMENTS.items():
    _add_command(_name, *_recipe)
