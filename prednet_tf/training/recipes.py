"""How long and how fast to train."""

import importlib.util
import math
from dataclasses import dataclass
from typing import Any

from prednet_tf.defaults import BATCH_SIZE, HORIZON, WINDOW
from prednet_tf.errors import InputError, check_choice, check_count, check_number
from prednet_tf.training.schedule import Schedule, falling_cosine

WINDOWS_PER_EPOCH = 500
_WARM_UP = 0.05


@dataclass(frozen=True)
class Recipe(Schedule):
    """Training settings for Adam. The defaults are the original's.

    Attributes:
        epochs: How many times to validate.
        steps_per_epoch: Batches in an epoch.
        batch_size: Windows in a batch, over all devices.
        window: Frames in a window.
        learning_rate: The rate at the start.
        drop_epoch: After this many epochs the rate drops, however many there are in all.
        drop_factor: What the rate is then multiplied by.
        validation_windows: How many windows to validate on, spread evenly over the split.
        seed: Fixes the order of the windows. `prednet train` also draws the first weights with it.
        schedule: "drop", or "cosine": the rate rises over the first 5% of a cycle, then falls towards 0.
        cycle_epochs: The length of the cosine's cycle, after which it starts again. Defaults to `epochs`.
        clip_norm: The greatest norm of the whole gradient, or None.
        flip: Whether half the training windows are mirrored left to right.
        crop: The side of a square cut at random from each training window, or None for whole frames.
    """

    epochs: int = 150
    steps_per_epoch: int = 125
    batch_size: int = BATCH_SIZE
    window: int = WINDOW
    learning_rate: float = 1e-3
    drop_epoch: int = 75
    drop_factor: float = 0.1
    validation_windows: int = 100
    seed: int = 0
    schedule: str = "drop"
    cycle_epochs: int | None = None
    clip_norm: float | None = None
    flip: bool = False
    crop: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("validation_windows", self.validation_windows)
        check_count("window", self.window, least=2)
        check_count("drop_epoch", self.drop_epoch, least=0)
        check_number("drop_factor", self.drop_factor)
        check_choice("schedule", self.schedule, ("drop", "cosine"))
        drop = self.drop_epoch, self.drop_factor
        if self.schedule != "drop" and drop != (Recipe.drop_epoch, Recipe.drop_factor):
            raise InputError("drop_epoch and drop_factor have no effect on a cosine. Add --schedule drop.")
        cycle = self.epochs if self.cycle_epochs is None else check_count("cycle_epochs", self.cycle_epochs)
        object.__setattr__(self, "cycle_epochs", cycle if self.schedule == "cosine" else None)
        if self.clip_norm is not None:
            check_number("clip_norm", self.clip_norm)
        if self.crop is not None:
            check_count("crop", self.crop)

    def rate(self, epochs_done: float) -> float:
        if self.cycle_epochs is None:
            return self.learning_rate * (self.drop_factor if epochs_done >= self.drop_epoch else 1)
        share = epochs_done % self.cycle_epochs / self.cycle_epochs
        warmth = (share + 1 / (self.steps_per_epoch * self.cycle_epochs)) / _WARM_UP
        return self.learning_rate * min(warmth, falling_cosine(share))


@dataclass(frozen=True)
class Options:
    """How the loop goes about a recipe. These change its result by rounding at most.

    Attributes:
        accumulate: Each device takes its share of a batch in this many pieces, one after another.
        checkpoint_seconds: The time between checkpoints within an epoch.
        tensorboard: Whether to write TensorBoard's files into the run folder.
    """

    accumulate: int = 1
    checkpoint_seconds: float = 300
    tensorboard: bool = False

    def __post_init__(self) -> None:
        check_count("accumulate", self.accumulate)
        check_number("checkpoint_seconds", self.checkpoint_seconds, zero=True)
        if self.tensorboard and not importlib.util.find_spec("tensorboard"):
            raise InputError(
                "TensorBoard is not installed. Run `pip install tensorboard`, or pass --no-tensorboard."
            )


RECIPES: dict[str, dict[str, Any]] = {
    "original": {},
    "survey": {"epochs": 20},
    "plus": {
        "epochs": 8,
        "learning_rate": 4e-3,
        "schedule": "cosine",
        "clip_norm": 0.1,
        "flip": True,
        "crop": 64,
    },
}


def make_recipe(name: str = "original", extrap_start_time: int | None = None, **overrides: Any) -> Recipe:
    """A named recipe with some settings replaced.

    As in the original, an epoch is 500 windows, and an extrapolating model's window has 5 more frames
    than it is shown.
    """
    check_choice("recipe", name, RECIPES)
    settings = RECIPES[name] | overrides
    batch_size = check_count("batch_size", settings.get("batch_size", Recipe.batch_size))
    settings.setdefault("steps_per_epoch", math.ceil(WINDOWS_PER_EPOCH / batch_size))
    if extrap_start_time is not None:
        shown = check_count("extrap_start_time", extrap_start_time, least=0)
        settings.setdefault("window", shown + HORIZON)
        if not 2 <= shown < check_count("window", settings["window"], least=2):
            raise InputError(
                f"Extrapolation must start from step 2 on and within the window of {settings['window']} "
                f"frames; got step {shown}. Change --extrapolate-from or --window."
            )
    return Recipe(**settings)
