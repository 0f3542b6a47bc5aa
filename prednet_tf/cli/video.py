"""What the commands that take a VIDEO share."""

import dataclasses
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from prednet_tf.cli.console import progress_bar, say, tell
from prednet_tf.cli.options import check_exist, count, given, numbers
from prednet_tf.errors import InputError
from prednet_tf.preparation import Preparation
from prednet_tf.progress import Progress

if TYPE_CHECKING:
    from prednet_tf.data import Video
    from prednet_tf.network.model import PredNetModel

ORIGINAL = "original"
_KEYED = {".npz", ".h5", ".hdf5", ".hkl"}
_MODELS = {".h5", ".hdf5", ".keras", ".json"}
_FAR_LARGER = 4  # times the pixels


def size_option(default: str, original: bool = True) -> Any:
    def parse(text: str) -> Any:
        if original and text == ORIGINAL:
            return text
        if not (match := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7,]\s*(\d+)\s*", text)):
            raise BadParameter(f"needs a height and a width, such as 128x160; got {text!r}.")
        return int(match[1]), int(match[2])

    return Option(
        parser=parse, metavar="HxW" + f"|{ORIGINAL}" * original, help=f"Height and width. {default}"
    )


def _parse_frames(text: str) -> slice:
    if not (match := re.fullmatch(r"(\d*):(\d*)", text)):
        raise BadParameter(f"needs START:STOP, either of which may be left out; got {text!r}.")
    return slice(int(match[1] or 0), int(match[2]) if match[2] else None)


VideoPath = Annotated[
    Path, Argument(metavar="VIDEO", help="A video file, a folder of frames, or an array file.")
]
Size = Annotated[
    Any, size_option("Default, also for --resize, --stride and --range: as the model's data had.")
]
Resize = Annotated[
    str | None, Option(metavar="crop|fit", help="Cut off what does not fit (crop), or add bars.")
]
Stride = Annotated[int | None, count("Take every Nth frame.", least=1)]
Range = Annotated[Any, numbers(float, "The values that are black and white.", "--range", metavar="LOW,HIGH")]
Key = Annotated[
    str | None, Option(metavar="NAME", help="Which array of an .npz or HDF5 file; * is a wildcard.")
]
Frames = Annotated[
    Any,
    Option(parser=_parse_frames, metavar="START:STOP", help="Only these frames, from 0; STOP is left out."),
]


def preparation_from(
    base: Preparation | None, size: Any, resize: str | None, stride: int | None, value_range: Any
) -> Preparation:
    """`base`, overruled by the flags that were passed."""
    changes = given(size=size, resize=resize, stride=stride, range=value_range)
    if size == ORIGINAL:
        changes["size"] = None
    return dataclasses.replace(base or Preparation(), **changes)


def check_videos(paths: list[Path], key: str | None) -> None:
    from prednet_tf.data.video.search import walk

    check_exist(*paths)
    files = (file for path in paths for file in (walk(path, _KEYED) if path.is_dir() else [path]))
    if key is not None and not any(file.suffix.lower() in _KEYED for file in files):
        raise InputError("--key chooses among the arrays of an .npz or HDF5 file, and no input is one.")


def check_arguments(model: Path, video: Path, key: str | None) -> None:
    """Refuses what can be seen to be wrong without TensorFlow."""
    import h5py

    if model.is_file() and model.suffix.lower() not in _MODELS and not h5py.is_hdf5(model):
        raise InputError(
            f"{model} is not a model. MODEL, a run folder or a weights file, comes before VIDEO."
        )
    check_videos([video], key)


def open_video(
    path: Path,
    outputs: list[Path],
    model: "PredNetModel",
    frames: slice | None,
    key: str | None,
    size: Any,
    *flags: Any,
) -> "Video":
    """`size` and `flags` are those of `preparation_from`."""
    from prednet_tf.data import Video
    from prednet_tf.data.preparing import DEFAULT_SIZE
    from prednet_tf.files import check_not_input

    preparation, frames = preparation_from(model.preparation, size, *flags), frames or slice(0, None)
    channels = model.prednet.stack_sizes[0]
    video = Video(path, preparation, channels, start=frames.start, stop=frames.stop, key=key)
    check_not_input(outputs, [video.source.path, *video.source.files])  # `path` may be only their folder
    times = math.prod(video.source.size) / math.prod(DEFAULT_SIZE)
    if model.preparation is None and size is None and times >= _FAR_LARGER:
        tell(
            "Warning: the model does not record the size that it was trained on, so it takes these frames "
            "whole: {0:.0f} times the pixels of KITTI's {1}x{2}, in time and memory too. "
            "Give its size, as in --size {1}x{2}.".format(times, *DEFAULT_SIZE)
        )
    return video


def describe(video: "Video") -> str:
    own = "" if video.preparation.size else "{}x{}, ".format(*video.source.size)
    return own + video.preparation.describe()


@contextmanager
def showing(video: "Video") -> Iterator[Progress]:
    """Says what is read, shows progress, and then warns of values that were scaled badly."""
    say(f"{video.source}: {len(video):,} frames at {describe(video)}.")
    with progress_bar() as progress:
        yield progress
    if advice := video.extent.advice(video.preparation):
        tell(f"Warning: {advice}")
