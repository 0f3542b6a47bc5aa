"""Between NumPy and the graphs: the stored weights, samples in and out, and reports of divergence."""

import dataclasses
import math
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from prednet_tf.classical.checks import DivergenceError, NotFittedError, as_numbers, check_values
from prednet_tf.classical.chunks import MOST_VALUES, chunk_size, map_chunks, padded
from prednet_tf.classical.dynamics import Tensors
from prednet_tf.classical.engine import Engine
from prednet_tf.errors import InputError
from prednet_tf.progress import Progress, silent

Arrays = dict[str, np.ndarray]
Shapes = dict[str, tuple[int | None, ...]]


@dataclass(eq=False, repr=False)
class Runner(Engine):
    """A fitted model has `sample_shape_`, `scale_`, `offset_` and `weights_`."""

    _signed: ClassVar[bool] = True  # whether inputs and weights may be negative

    def _shapes(self) -> Shapes:
        """Of the weights. `None` stands for a length that the data decides."""
        raise NotImplementedError

    @property
    def n_features_in_(self) -> int:
        return math.prod(self.sample_shape_)

    def _adopt(self, other: Self) -> Self:
        for name, value in vars(other).items():
            if name.endswith("_") and not name.startswith("_"):
                setattr(self, name, value)
        return self

    def _store(self, weights: dict[str, Any]) -> None:
        self.weights_ = {
            name: tf.Variable(np.asarray(value, self.dtype), name=name) for name, value in weights.items()
        }

    def _check_fitted(self) -> None:
        if not hasattr(self, "sample_shape_"):
            raise NotFittedError(f"This {type(self).__name__} has no weights yet; call fit(X) first.")

    def _tensors(self) -> Tensors:
        self._check_fitted()
        tensors = {name: tf.cast(weight.value(), self.dtype) for name, weight in self.weights_.items()}
        if not _have_shapes(tensors, self._shapes()):
            raise NotFittedError("The settings have changed, and the weights no longer fit; call fit(X).")
        return tensors

    def _check_weights(self, arrays: Arrays) -> None:
        if not _have_shapes(arrays, self._shapes()):
            got = {name: array.shape for name, array in arrays.items()}
            raise InputError(f"The weights must have the shapes {self._shapes()}; got {got}.")
        for name, array in arrays.items():
            check_values(array.reshape(-1, *array.shape[-1:] or (1,)), name, signed=self._signed)

    # Data on its way in and out.

    def _rows(self, X: ArrayLike) -> tuple[np.ndarray, bool]:
        """`X` as flat rows, and whether it was one sample by itself."""
        self._check_fitted()
        array, width = as_numbers(X), self.n_features_in_
        shapes = dict.fromkeys([self.sample_shape_, (width,)])
        if array.ndim and array.shape[1:] in shapes:
            return array.reshape(-1, width), False
        if array.shape in shapes:
            return array.reshape(1, width), True
        if len(self.sample_shape_) == 1 and array.ndim > 2 and array[0].size == width:
            return array.reshape(-1, width), False
        raise InputError(
            f"X has shape {array.shape}, but each sample must have shape {' or '.join(map(str, shapes))}."
        )

    def _checked_rows(self, X: ArrayLike) -> np.ndarray:
        rows = self._rows(X)[0]
        check_values(rows, signed=self._signed)
        return rows

    def _encode(self, rows: np.ndarray) -> np.ndarray:
        if np.any(self.offset_):
            rows = rows - self.offset_
        with np.errstate(over="ignore"):  # what overflows is reported with the results
            scaled = np.divide(rows, self.scale_, dtype=np.result_type(rows.dtype, self.dtype))
            return scaled.astype(self.dtype, copy=False)

    def _decode(self, x: np.ndarray) -> np.ndarray:
        return x.astype("float64") * self.scale_ + self.offset_

    # Running graphs.

    def _run(
        self, graph: str, rows: np.ndarray, *others: Any, size: int = 0, **options: Any
    ) -> tuple[Any, list[Any]]:
        """The graph's result for all the samples, and its other outputs for each chunk of `size`."""
        weights, size = self._tensors(), size or chunk_size(*rows.shape)

        def run(chunk: slice) -> dict[str, Any]:
            check_values(rows[chunk], signed=self._signed, first_row=chunk.start)
            parts = (self._encode(rows[chunk]), *tf.nest.map_structure(lambda other: other[chunk], others))
            parts = tf.nest.map_structure(lambda part: tf.constant(padded(part, size)), parts)
            return self._call("_on_rows", weights, *parts, graph=graph, **options)

        def join(*parts: tf.Tensor) -> np.ndarray:
            whole = np.concatenate(parts, axis=max(parts[0].ndim - 2, 0))
            return self._finite(whole[: len(rows)] if whole.ndim == 1 else whole[..., : len(rows), :])

        chunks = map_chunks(run, len(rows), size)
        return tf.nest.map_structure(join, *(chunk["columns"] for chunk in chunks)), chunks

    def _rested(self, graph: str, rows: np.ndarray, *others: Any) -> Any:
        result, chunks = self._run(graph, rows, *others)
        if not all(chunk.get("rests", True) for chunk in chunks):
            self._warn_restless()
        return result

    def _warn_restless(self) -> None:
        message = f"Inference had not converged after max_steps={self.max_steps}; raise that setting."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _finite(self, array: np.ndarray) -> np.ndarray:
        if not np.isfinite(array).all():
            raise self._divergence("Inference", "step_size")
        return array

    def _divergence(self, process: str, *suspects: str) -> DivergenceError:
        chosen = " and ".join(f"{name}={getattr(self, name):g}" for name in suspects if self._chosen(name))
        if chosen:
            return DivergenceError(f"{process} diverged with {chosen}. Use less, or None for a safe value.")
        return DivergenceError(
            f"{process} overflowed {self.dtype}: X is too large for a model whose scale_ is {self.scale_:g}."
        )

    def _learn_in_batches(
        self, rows: np.ndarray, rng: np.random.Generator, size: int, rates: np.ndarray, progress: Progress
    ) -> None:
        """One batch for each rate, from shuffled passes over the rows."""
        draws = size * len(rates)
        passes = np.tile(np.arange(len(rows)), (-(-draws // len(rows)), 1))
        self._learn_from(
            rows, rng.permuted(passes, axis=1).ravel()[:draws].reshape(-1, size), rates, progress
        )

    def _learn_from(
        self, rows: np.ndarray, batches: np.ndarray, rates: np.ndarray, progress: Progress = silent
    ) -> None:
        # Each call of the graph learns from many batches, but few enough to let progress and Ctrl-C through.
        size = min(max(MOST_VALUES // (batches.shape[1] * rows.shape[1]), 1), 1000, len(batches))
        weights, rates = self._tensors(), rates.astype(self.dtype)
        for first in range(0, len(batches), size):
            piece = batches[first : first + size]
            x = self._encode(rows[padded(piece, size)])
            arguments = x, padded(rates[first : first + size], size), len(piece)
            weights = self._call("_learn_batches", weights, *map(tf.constant, arguments))
            if not all(np.isfinite(weight).all() for weight in weights.values()):
                raise self._divergence("Learning", "learning_rate", "step_size")
            progress("Learning", first + len(piece), len(batches))
        if self._chosen("learning_rate"):
            self._check_progress(weights, rows[batches.ravel()[-256:]])
        for name, weight in weights.items():
            self.weights_[name].assign(tf.cast(weight, self.weights_[name].dtype))

    def _check_progress(self, weights: Tensors, rows: np.ndarray) -> None:
        """Catches a learning rate that wrecks the weights and yet leaves them finite."""
        learned = dataclasses.replace(self)._adopt(self)
        learned._store(weights)
        before = self._run("_lowest_energy", rows)[0].mean()
        try:
            wrecked = learned._run("_lowest_energy", rows)[0].mean() > before + max(abs(before), 1)
        except DivergenceError:
            wrecked = True
        if wrecked:
            raise self._divergence("Learning", "learning_rate", "step_size")


def _have_shapes(arrays: dict[str, Any], shapes: Shapes) -> bool:
    def fits(shape: Any, wanted: tuple[int | None, ...]) -> bool:
        return len(shape) == len(wanted) and all(b in (a, None) for a, b in zip(shape, wanted, strict=True))

    return set(arrays) == set(shapes) and all(fits(arrays[name].shape, shapes[name]) for name in shapes)
