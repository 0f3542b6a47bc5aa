"""The error that blames the input and not the program, and the checks that raise it."""

from collections.abc import Collection
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """An argument, file or download is unusable. The message names it, the cause and the remedy."""


def check_choice(argument: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{argument} must be one of {', '.join(choices)}; got {value!r}.")


def check_count(argument: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{argument} must be a whole number of at least {least}; got {value!r}.")
    return int(value)
