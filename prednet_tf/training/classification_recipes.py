"""How long and how fast to train a classifier: the PCN papers' recipes, and a short one."""

import math
from dataclasses import dataclass
from typing import Any

from prednet_tf.errors import check_choice, check_count, check_number
from prednet_tf.training.schedule import Schedule, falling_cosine

_WARM_UP = 0.1  # of the cosine's length
_FLOOR = 0.01  # of the peak rate


@dataclass(frozen=True)
class ClassificationRecipe(Schedule):
    """Training settings.

    Attributes:
        epochs: How many times to validate.
        steps_per_epoch: Batches in an epoch.
        batch_size: Images in a batch, over all devices.
        optimizer: "adam", or "sgd" with a momentum of 0.9.
        learning_rate: The highest rate.
        drop_epochs: After each of these many epochs, the rate is divided by 10.
        cosine_epochs: Unless 0, the rate rises for a tenth of these, falls along a cosine to a hundredth
            of its peak, and stays there.
        weight_decay: Each weight, times this, is added to its gradient. The global PCN's rates are exempt.
        shift: Training images move by up to this many pixels along each axis, and black fills the gap.
        flip: Whether half of the training images are mirrored, left to right.
        seed: Fixes the order of the images, their shifts and their flips, and in `prednet pcn train` the
            first weights.
    """

    epochs: int
    steps_per_epoch: int
    batch_size: int = 128
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    drop_epochs: tuple[int, ...] = ()
    cosine_epochs: int = 0
    weight_decay: float = 0.0
    shift: int = 0
    flip: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("cosine_epochs", "shift"):
            check_count(name, getattr(self, name), least=0)
        for epoch in self.drop_epochs:
            check_count("Each of drop_epochs", epoch)
        check_choice("optimizer", self.optimizer, ["adam", "sgd"])
        check_number("weight_decay", self.weight_decay, zero=True)

    def rate(self, epochs_done: float) -> float:
        rate = self.learning_rate / 10 ** sum(epochs_done >= epoch for epoch in self.drop_epochs)
        if not self.cosine_epochs:
            return rate
        done = min(epochs_done / self.cosine_epochs, 1)
        falling = falling_cosine((done - _WARM_UP) / (1 - _WARM_UP))
        return rate * (_FLOOR + (1 - _FLOOR) * (done / _WARM_UP if done < _WARM_UP else falling))


_CIFAR = {"optimizer": "sgd", "learning_rate": 0.01, "shift": 4, "flip": True}
RECIPES: dict[str, dict[str, Any]] = {
    "quick": {"epochs": 5, "batch_size": 64, "learning_rate": 5e-3, "cosine_epochs": None},
    "global-cifar": _CIFAR | {"epochs": 250, "drop_epochs": (80, 140, 200), "weight_decay": 5e-4},
    "local-cifar": _CIFAR | {"epochs": 300, "drop_epochs": (150, 225, 262), "weight_decay": 1e-3},
    "global-mnist": {"epochs": 40, "drop_epochs": (20, 30)},  # also for SVHN; unchecked against the paper
}


def make_recipe(name: str, images: int, **overrides: Any) -> ClassificationRecipe:
    """A named recipe for that many training images, with some settings replaced.

    An epoch is one pass over the images, and the cosine of "quick" spans all its epochs.
    """
    check_choice("recipe", name, RECIPES)
    settings = RECIPES[name] | overrides
    batch_size = check_count("batch_size", settings.get("batch_size", ClassificationRecipe.batch_size))
    settings.setdefault("steps_per_epoch", math.ceil(images / batch_size))
    if settings.get("cosine_epochs", 0) is None:
        settings["cosine_epochs"] = settings["epochs"]
    return ClassificationRecipe(**settings)
