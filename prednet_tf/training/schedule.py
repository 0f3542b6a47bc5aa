"""What all recipes have in common."""

import math
from abc import ABC, abstractmethod

from prednet_tf.errors import InputError, check_count, check_number, check_seed


class Schedule(ABC):
    """The base of a recipe's dataclass, which gives these settings their order and their defaults."""

    epochs: int
    steps_per_epoch: int
    batch_size: int
    learning_rate: float
    flip: bool
    seed: int

    def __post_init__(self) -> None:
        for name in ("epochs", "steps_per_epoch", "batch_size"):
            check_count(name, getattr(self, name))
        check_number("learning_rate", self.learning_rate)
        check_seed(self.seed)
        if not isinstance(self.flip, bool):
            raise InputError(f"flip must be true or false; got {self.flip!r}.")

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    def describe(self) -> str:
        return (
            f"{self.steps:,} step{'s' * (self.steps > 1)}, {self.steps_per_epoch:,} to an epoch, "
            f"in batches of {self.batch_size}"
        )

    @abstractmethod
    def rate(self, epochs_done: float) -> float:
        """The learning rate at that point of a run."""


def falling_cosine(share: float) -> float:
    """From 1 to 0, as `share` goes from 0 to 1."""
    return (1 + math.cos(math.pi * share)) / 2
