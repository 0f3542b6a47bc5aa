"""What counts as a clip, and how its pixels are scaled."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from prednet_tf.errors import InputError
from prednet_tf.network.state import Tensor

_MOST_BELOW_BLACK = 0.15  # on average; uniform values from -1 to 1 give 0.25


def scale_pixels(pixels: Tensor) -> Tensor:
    """Floats pass as they are; unsigned integers are divided by their type's maximum."""
    dtype = keras.backend.standardize_dtype(pixels.dtype)
    if "float" in dtype:
        return pixels
    if not dtype.startswith("uint"):
        raise InputError(
            f"Pixels must be floats or unsigned integers; got {dtype}, whose range is unclear. "
            "Convert them to uint8, or to floats from 0 to 1."
        )
    return ops.cast(pixels, "float32") / float(np.iinfo(dtype).max)


def check_shape(
    shape: Sequence[int | None], channels: int, leading: Sequence[str], channels_first: bool = False
) -> None:
    """Checks the shape of frames whose first axes have the names in `leading`."""
    shape = tuple(shape)
    axes = [
        *leading,
        *(("channels", "height", "width") if channels_first else ("height", "width", "channels")),
    ]
    if len(shape) != len(axes) or 0 in shape:
        raise InputError(f"Expected a non-empty array of shape ({', '.join(axes)}); got shape {shape}.")
    if (found := shape[axes.index("channels")]) not in (channels, None):
        raise InputError(
            f"This PredNet takes {channels} channels (stack_sizes[0]), but shape {shape}, "
            f"read as ({', '.join(axes)}), has {found}."
        )


def check_range(frames: Tensor, pixel_max: float | None) -> None:
    """Catches floats from 0 to 255, which a capped model would answer with white frames."""
    frames = np.asarray(frames)
    if (
        pixel_max is not None
        and frames.dtype.kind == "f"
        and frames.mean(dtype="float32") > 2 * max(pixel_max, 1)
    ):
        raise InputError(
            f"These pixels reach {frames.max():g}, and the model's pixel_max is {pixel_max:g}. "
            "Divide them by their maximum, or pass them as uint8."
        )


def check_frames(frames: Tensor, pixel_max: float | None) -> None:
    """Also catches floats from -1 to 1, whose dark half no prediction can reach. Added noise passes."""
    check_range(frames := np.asarray(frames), pixel_max)
    if pixel_max is None or frames.dtype.kind != "f":
        return
    if np.minimum(frames, 0).mean(dtype="float32") < -_MOST_BELOW_BLACK * max(pixel_max, 1):
        raise InputError(
            f"These pixels fall to {frames.min():g}, and predictions are never negative. "
            "Scale them from 0 to 1."
        )
