"""How long jobs report to whoever shows progress."""

from collections.abc import Callable

# (what is being done, units done, units in all if known)
Progress = Callable[[str, int, int | None], None]


def silent(task: str, done: int, total: int | None) -> None:
    """The default: shows nothing."""
