"""How a caller follows a run, and stops it."""

from prednet_tf.training.position import Position


class Watcher:
    """Told how training goes, and asked whether to stop. This one ignores it all.

    Of several workers, only the chief is told, so a watcher may write into the run folder. All are asked.
    """

    def started(self, position: Position) -> None:
        """Before the first step, with the position that was restored, if any."""

    def stepped(self, position: Position) -> None:
        """After each step."""

    def saved(self, position: Position) -> None:
        """After a checkpoint within an epoch, unless it is the one before stopping."""

    def finished_epoch(self, position: Position) -> None:
        """After each epoch is validated and saved."""

    def wants_stop(self) -> bool:
        return False
