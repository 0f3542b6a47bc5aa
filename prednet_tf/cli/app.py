"""The entry point, where a user's mistake becomes a line of text."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import prednet_tf
from prednet_tf.cli import (
    anomalies,
    classical,
    compare,
    demo,
    download,
    evaluate,
    export,
    features,
    info,
    moving_mnist,
    pcn,
    predict,
    prepare,
    probe,
    train,
)
from prednet_tf.cli.console import prefer_onednn, say, tell
from prednet_tf.errors import InputError

app = typer.Typer(
    help="PredNet and its variants: train them, score them and look inside. Start with `prednet demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    demo.demo,
    prepare.prepare,
    train.train,
    evaluate.evaluate,
    compare.compare,
    predict.predict,
    features.features,
    anomalies.anomalies,
    probe.probe,
    info.info,
    export.export,
    moving_mnist.moving_mnist,
):
    app.command()(command)
app.add_typer(download.app, name="download")
app.add_typer(pcn.app, name="pcn")
app.add_typer(classical.app, name="classical")


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"prednet_tf {prednet_tf.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def _with_home(argument: str) -> str:
    """The shell leaves `~` as it is in `--out=~/runs`, and within quotes."""
    flag, _, path = argument.partition("=") if argument.startswith("--") else ("", "", argument)
    if not re.match(r"(\./+)*~", path):
        return argument
    from prednet_tf.files import as_path, means_home  # h5py would slow --help

    return f"{flag}{'=' * bool(flag)}{as_path(path)}" if means_home(Path(path)) else argument


def main(arguments: Sequence[str] | None = None) -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"  # the commands feed their models with tf.data
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    prefer_onednn()
    logger = logging.getLogger("prednet_tf")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [_Teller()], False
    warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
    try:
        app(list(map(_with_home, sys.argv[1:] if arguments is None else arguments)), prog_name="prednet")
    except InputError as error:
        tell(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        tell(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)
