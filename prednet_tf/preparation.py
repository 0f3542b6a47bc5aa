"""How video becomes a model's frames. The record is kept with a data folder, and then with the model."""

import math
from dataclasses import dataclass, replace
from typing import Any

from prednet_tf.errors import InputError, check_choice, check_count

MAX_PIXELS = 8192 * 8192  # twice an 8K frame


@dataclass(frozen=True)
class Preparation:
    """The defaults leave a video as it is.

    Attributes:
        size: The frames' (height, width), or None for their own.
        resize: "crop" fills that size and cuts off the excess; "fit" keeps it all, between black bars.
        grey: Whether colour is converted to one channel.
        stride: Takes every so-many-th frame.
        range: The values that become 0 and 1; those beyond are clipped. None takes unsigned integers over
            their type's range, and floats as they are.
    """

    size: tuple[int, int] | None = None
    resize: str = "crop"
    grey: bool = False
    stride: int = 1
    range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_choice("resize", self.resize, ["crop", "fit"])
        object.__setattr__(self, "stride", check_count("stride", self.stride))
        if self.size is not None:
            height, width = (check_count("Each side of size", side) for side in _pair("size", self.size))
            check_frame_size("The size asked for", height, width)
            object.__setattr__(self, "size", (height, width))
        if self.range is not None:
            low, high = map(float, _pair("range", self.range))
            if not -math.inf < low < high < math.inf:
                raise InputError(f"range needs a low value and then a higher one; got {low:g} and {high:g}.")
            object.__setattr__(self, "range", (low, high))

    @classmethod
    def from_config(cls, config: Any) -> "Preparation":
        try:
            return config if isinstance(config, cls) else cls(**config)
        except (TypeError, ValueError) as error:
            raise InputError(f"{config!r} is not a record of how frames were prepared ({error}).") from error

    def get_config(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()}

    def after(self, earlier: "Preparation") -> "Preparation":
        """The stride and range of both together, for frames that had `earlier` first."""
        value_range = self.range or earlier.range
        if self.range and earlier.range:
            low, high = earlier.range
            value_range = low + (high - low) * self.range[0], low + (high - low) * self.range[1]
        return replace(self, stride=self.stride * earlier.stride, range=value_range)

    def without(self, earlier: "Preparation") -> "Preparation":
        """The stride and range that are left to apply to frames that have had `earlier`."""
        value_range = None if self.range == earlier.range else self.range
        if value_range and earlier.range:
            low, high = earlier.range
            value_range = (value_range[0] - low) / (high - low), (value_range[1] - low) / (high - low)
        return replace(self, stride=max(round(self.stride / earlier.stride), 1), range=value_range)

    def describe(self) -> str:
        parts = ["their own size" if self.size is None else "{}x{} ({})".format(*self.size, self.resize)]
        parts += ["grey"] if self.grey else []
        parts += [f"stride {self.stride}"] if self.stride > 1 else []
        parts += ["range {:g} to {:g}".format(*self.range)] if self.range else []
        return ", ".join(parts)


def check_frame_size(what: object, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(f"{what}: {height}x{width} is beyond the limit of {MAX_PIXELS:,} pixels a frame.")


def _pair(argument: str, value: Any) -> Any:
    if isinstance(value, str) or not hasattr(value, "__len__") or len(value) != 2:
        raise InputError(f"{argument} needs two numbers; got {value!r}.")
    return value
