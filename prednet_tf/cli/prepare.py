"""`prednet prepare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prednet_tf.cli.console import progress_bar, say, tell
from prednet_tf.cli.options import Overwrite, count, given, numbers
from prednet_tf.cli.video import (
    ORIGINAL,
    Key,
    Range,
    Resize,
    Stride,
    check_videos,
    preparation_from,
    size_option,
)
from prednet_tf.defaults import WINDOW
from prednet_tf.preparation import Preparation

if TYPE_CHECKING:
    from prednet_tf.data.preparing import Summary

_LISTED = 20


def prepare(
    videos: Annotated[
        list[Path],
        Argument(metavar="VIDEO", help="Videos, frame folders, GIFs, TIFFs, arrays, or folders of them."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The data folder.")],
    size: Annotated[Any, size_option("Default: 128x160, or the frames' own if they are smaller.")] = None,
    resize: Resize = None,
    grey: Annotated[bool, Option("--grey", "--gray", help="Convert colour to one channel.")] = False,
    stride: Stride = None,
    value_range: Range = None,
    split: Annotated[Any, numbers(float, "The shares of train, val and test. Default: 80,10,10.")] = None,
    window: Annotated[int, count("The fewest frames that a recording needs.", least=1)] = WINDOW,
    seed: Annotated[int, count("Decides which recordings go to which split.", least=0)] = 0,
    key: Key = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a data folder from your own video."""
    from prednet_tf import data

    check_videos(videos, key)
    preparation = preparation_from(Preparation(grey=grey), size, resize, stride, value_range)
    options = given(split=split, window=window, seed=seed, key=key, overwrite=overwrite)
    with progress_bar() as progress:
        summary = data.prepare(
            videos, out, preparation, own_size=size == ORIGINAL, progress=progress, **options
        )
    _show(summary, window)
    say(f"Data folder: {out}")


def _show(summary: "Summary", window: int) -> None:
    from prednet_tf.data.folder import SPLITS

    stride = summary.preparation.stride
    for split in SPLITS:
        pieces = [piece for piece in summary.pieces if piece.split == split]
        say(f"{split}: {sum(len(piece.frames) for piece in pieces):,} frames")
        _list(
            [
                "{} ({}x{}): frames {} to {}".format(
                    summary.taken[index], *summary.taken[index].size, frames[0] * stride, frames[-1] * stride
                )
                for index, frames, _ in pieces
            ]
        )
    if summary.too_short:
        say(f"Too short for a window of {window} at stride {stride}, and left out:")
        _list([f"{source}: {source.length} frames" for source in summary.too_short])
    say(f"Frames: {summary.preparation.describe()}; {summary.frame_shape[2]}-channel {summary.dtype}.")
    say(f"Values found: {summary.extent.low:g} to {summary.extent.high:g}.")
    if advice := summary.extent.advice(summary.preparation):
        tell(f"Warning: {advice}")


def _list(lines: list[str]) -> None:
    for line in lines[:_LISTED] + [f"and {len(lines) - _LISTED:,} more"] * (len(lines) > _LISTED):
        say(f"  {line}")
