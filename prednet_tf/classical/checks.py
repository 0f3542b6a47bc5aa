"""Checks on the settings and the data that the classical models are given."""

from typing import Any

import numpy as np
import sklearn.exceptions

from prednet_tf.errors import InputError, check_count, check_number


class DivergenceError(InputError):
    """Inference or learning blew up. The model is left as it was before the call."""


class NotFittedError(InputError, sklearn.exceptions.NotFittedError):
    """The model has no weights yet."""


def check_optional(argument: str, value: Any, *, signed: bool = False) -> float | None:
    return None if value is None else check_number(argument, value, signed=signed)


def check_sizes(argument: str, value: Any, length: int | None = None) -> tuple[int, ...]:
    sizes = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(sizes, list | tuple) or not sizes or len(sizes) != (length or len(sizes)):
        raise InputError(f"{argument} must be a list of {length or 'one or more'} sizes; got {value!r}.")
    return tuple(check_count(f"Each of {argument}", size) for size in sizes)


def as_numbers(value: Any, argument: str = "X") -> np.ndarray:
    """An array of real numbers that is not empty, without a copy if it is one already."""
    if hasattr(value, "toarray"):
        raise InputError(f"{argument} is a sparse matrix; pass {argument}.toarray().")
    if np.ma.is_masked(value):
        value = value.astype("float64").filled(np.nan)
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = array.astype("float64")
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must be an array of numbers, with rows of one length.") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{argument} must hold real numbers; got {array.dtype}.")
    if not array.size:
        raise InputError(f"{argument} is empty: its shape is {array.shape}.")
    return array


def check_values(rows: np.ndarray, argument: str = "X", *, signed: bool = True, first_row: int = 0) -> None:
    """Names the first value that is not finite, or that is negative where it may not be."""
    if not np.isfinite(rows).all():
        wrong, remedy = ~np.isfinite(rows), "every value must be finite"
    elif not signed and rows.min() < 0:
        wrong, remedy = rows < 0, "this model takes no negative values. Shift or rectify the data"
    else:
        return
    row, column = np.argwhere(wrong)[0]
    raise InputError(
        f"{argument} has {rows[row, column]} in row {first_row + row}, column {column}; {remedy}."
    )


def as_matrix(value: Any, argument: str, shape: tuple[int, int], *, signed: bool = True) -> np.ndarray:
    matrix = as_numbers(value, argument)
    if matrix.shape != shape:
        raise InputError(f"{argument} must have shape {shape}; got {matrix.shape}.")
    check_values(matrix, argument, signed=signed)
    return matrix
