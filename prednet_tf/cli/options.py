"""Arguments that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from prednet_tf.cli.console import load_tensorflow
from prednet_tf.errors import InputError, check_choice

if TYPE_CHECKING:
    from prednet_tf.network.model import PredNetModel

Model = Annotated[
    Path, Argument(metavar="MODEL", help="A run folder or a weights file, ours or the original's.")
]
Data = Annotated[Path, Option(metavar="DIR", help="A data folder.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is already there.")]
ModelJson = Annotated[Path | None, Option(metavar="FILE", help="The JSON that describes a weights file.")]
Kernels = Annotated[
    str | None,
    Option(metavar="tensorflow|theano", help="How a file's kernels are oriented, whatever it says."),
]
Connectivity = Annotated[
    str | None, Option(metavar="lotter|rbp|hybrid", help="The wiring, for a weights file that does not tell.")
]
Precision = Annotated[
    str,
    Option(
        metavar="float32|bfloat16", help="bfloat16 is faster on hardware that has it; weights stay float32."
    ),
]
_POLICIES = {"float32": "float32", "bfloat16": "mixed_bfloat16"}


def dtype_policy(precision: str) -> str:
    check_choice("--precision", precision, _POLICIES)
    return _POLICIES[precision]


def count(help: str, least: int | None = None) -> Any:
    """An option that takes a whole number. Without `least`, whatever takes the number checks it."""
    return Option(metavar="N", min=least, help=help)


def numbers(kind: Callable[[str], Any], help: str, *names: str, metavar: str = "N,N,...") -> Any:
    """An option that takes numbers with commas between them."""

    def parse(text: str) -> tuple[Any, ...]:
        try:
            return tuple(map(kind, text.strip("()[]").replace(",", " ").split()))
        except ValueError:
            wanted = "whole numbers" if kind is int else "numbers"
            raise BadParameter(f"needs {wanted} with commas between them; got {text!r}.") from None

    return Option(*names, parser=parse, metavar=metavar, help=help)


def given(**settings: Any) -> dict[str, Any]:
    """The settings whose flags were passed."""
    return {name: value for name, value in settings.items() if value is not None}


def check_exist(*paths: Path | None) -> None:
    """So that a typing mistake does not wait for TensorFlow."""
    for path in filter(None, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")


def open_model(path: Path, model_json: Path | None, kernels: str | None, **overrides: Any) -> "PredNetModel":
    check_exist(path)
    load_tensorflow()
    from prednet_tf.weights.loading import load

    return load(path, config=model_json, kernels=kernels, **overrides)


def open_to_run(
    path: Path,
    model_json: Path | None,
    kernels: str | None,
    connectivity: str | None,
    precision: str = "float32",
) -> "PredNetModel":
    return open_model(
        path, model_json, kernels, **given(connectivity=connectivity, dtype=dtype_policy(precision))
    )


def check_outputs(outputs: Sequence[Path], overwrite: bool, model: Path, *inputs: Path | None) -> None:
    """Raises if an output would replace an input, a run's own file or, unless allowed, anything."""
    from prednet_tf.files import check_not_input

    run_files = [model / name for name in ("model.h5", "checkpoint.h5", "config.json")]
    check_not_input(outputs, [model, *run_files, *filter(None, inputs)])
    if not overwrite and (existing := [path for path in outputs if path.is_file()]):
        raise InputError(f"{existing[0]} already exists. Pass --overwrite to replace it.")


def summarize(model: "PredNetModel") -> str:
    settings = model.settings
    levels = len(settings["stack_sizes"])
    parts = [
        f"{levels} level{'s' * (levels > 1)}",
        "{connectivity} connectivity, {cell} cells, {upsampling} upsampling".format(**settings),
        settings["error_function"] != "subtractive" and f"{settings['error_function']} errors",
        settings["cut"] and f"{settings['cut']} cut",
        settings["motion"] and "measured motion (optical flow)",
        f"{model.count_params():,} parameters",
    ]
    return ", ".join(filter(None, parts))
