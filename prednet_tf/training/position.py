"""How far a run has come, and its history."""

from dataclasses import dataclass, field


@dataclass
class Position:
    """How far a run has come. The rate and the order of the examples follow from `step` and the seed.

    Attributes:
        step: Batches trained on, over all epochs.
        loss_sum: Of the present epoch's batches.
        seconds: Spent on the present epoch.
        history: A row of `history.csv` for each finished epoch.
    """

    step: int = 0
    loss_sum: float = 0.0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, float]:
        return min(self.history, key=lambda row: row["val_loss"])


def level_errors(row: dict[str, float]) -> list[float]:
    """Each level's mean error in a row of a run's history, if it has them."""
    return [value for key, value in row.items() if key.startswith("error_")]
