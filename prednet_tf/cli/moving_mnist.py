"""`prednet moving-mnist`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from prednet_tf.cli.console import progress_bar, say
from prednet_tf.cli.options import Overwrite, count, given, numbers
from prednet_tf.cli.video import size_option


def moving_mnist(
    images: Annotated[Path, Argument(metavar="IMAGES", help="A file such as train-images-idx3-ubyte.gz.")],
    out: Annotated[Path, Option(metavar="DIR", help="The data folder.")],
    clips: Annotated[Any, numbers(int, "For train, val and test. Default: 10000,500,1000.")] = None,
    length: Annotated[int | None, count("Frames in a clip. Default: 20.")] = None,
    digits: Annotated[int | None, count("Digits in a clip. Default: 2.")] = None,
    size: Annotated[Any, size_option("Default: 64x64.", original=False)] = None,
    seed: Annotated[int, count("Fixes the clips.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Make a data folder of bouncing digits from an MNIST file."""
    from prednet_tf.data import write_moving_mnist

    options = given(clips=clips, length=length, digits=digits, size=size, seed=seed, overwrite=overwrite)
    with progress_bar() as progress:
        write_moving_mnist(images, out, progress=progress, **options)
    say(f"Data folder: {out}")
