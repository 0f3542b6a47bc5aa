"""The error that blames the input and not the program, and the checks that raise it."""

import math
from collections.abc import Collection
from numbers import Integral, Real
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


def check_number(argument: str, value: Any, *, zero: bool = False, signed: bool = False) -> float:
    """A finite number, which must be positive unless `zero` or `signed` allows more."""
    usable = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not usable or not (signed or value > 0 or (zero and value == 0)):
        wanted = "a finite number" if signed else "a number of at least 0" if zero else "a positive number"
        raise InputError(f"{argument} must be {wanted}; got {value!r}.")
    return float(value)


def check_seed(value: Any) -> int:
    """Keras hands it to NumPy's old generator, which takes 32 bits."""
    if check_count("seed", value, least=0) >= 2**32:
        raise InputError(f"seed must be below 2**32; got {value}.")
    return int(value)
