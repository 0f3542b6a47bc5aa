"""Hopfield's (1982) associative memory, with which Tang and others (2018) complete occluded objects."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from prednet_tf.classical.checks import check_optional
from prednet_tf.classical.dynamics import Dynamics, Tensors, loop, relax, repeat, total
from prednet_tf.classical.model import Model
from prednet_tf.classical.runner import Arrays, Shapes
from prednet_tf.errors import InputError, check_choice
from prednet_tf.progress import Progress

_TIE = 1e-5  # a field this near 0 is 0 but for rounding
_UNPREDICTABLE = 1 - 1e-3
_GROUP, _ROUND = 64, 8  # cues, and steps, at a time
_FEWEST_UNITS = 1000  # with fewer, a round takes less time than regrouping the cues


@dataclass(eq=False, repr=False)
class Hopfield(Model):
    """A memory whose states of +1 and -1 fall into the stored patterns.

        s <- sign(W s), with ties to +1         E = -s' W s / 2

    `fit` stores the rows of `X`, as +1 where they are above `threshold_` and -1 elsewhere. In a cue, a value
    equal to the threshold is unknown, unless stored patterns had such values: so 0 hides part of a pattern of
    +1 and -1, and 0.5 of one of zeros and ones. `transform` gives +1 and -1, and `inverse_transform`
    turns those into the data's own two levels. The state is `s`.

    Args:
        rule: "hebb" (W = X'X / N) holds 0.138 N random patterns. "projection" (W = pinv(X) X) holds
            nearly N, however alike. The diagonal is 0, but for units that the others cannot predict.
        update: "synchronous", or "asynchronous", where a step visits each unit once, in a seeded order.
        threshold: by default 0; but midway between the extremes, for data that is never negative.
    """

    rule: str = "projection"
    _: KW_ONLY
    update: str = "synchronous"
    threshold: float | None = None
    max_steps: int = 256
    tolerance: float = 0.0

    _block: ClassVar[int] = 1
    calibration: ClassVar[tuple[str, ...]] = ("scale", "offset", "threshold", "tie")

    def learn(self, X: ArrayLike) -> Self:
        """Stores these patterns too. Under Hebb's rule, each adds x x' / N to the couplings."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self._memorise(np.concatenate([self.components_, self._patterns(self._checked_rows(X))]))
        return self

    def complete(self, X: ArrayLike, hidden: ArrayLike) -> np.ndarray:
        """Fills in `X` where `hidden` is true, while the other units are held at their values."""
        return self._complete(X, hidden)

    def set_weights(self, **weights: ArrayLike) -> Self:
        raise InputError("A Hopfield network's weights follow from its patterns; use fit(X) or learn(X).")

    @property
    def components_(self) -> np.ndarray:
        """The stored patterns, as +1 and -1."""
        return self.get_weights()["patterns"]

    @property
    def couplings_(self) -> np.ndarray:
        """W, which inference never forms."""
        basis, own, divisor = self._factors(self._tensors())
        return (tf.matmul(basis, basis, transpose_a=True) - tf.linalg.diag(own[:, 0])).numpy() / divisor

    def _check_settings(self) -> None:
        check_choice("rule", self.rule, ("projection", "hebb"))
        check_choice("update", self.update, ("synchronous", "asynchronous"))
        self.threshold = check_optional("threshold", self.threshold, signed=True)

    def _shapes(self) -> Shapes:
        shapes: Shapes = {"patterns": (None, self.n_features_in_), "order": (self.n_features_in_,)}
        return shapes | ({"basis": (None, self.n_features_in_)} if self.rule == "projection" else {})

    def _calibrate(self, rows: np.ndarray) -> None:
        self.threshold_ = self.threshold or 0.0
        if self.threshold is None and 0 <= rows.min() < rows.max():
            self.threshold_ = (float(rows.min()) + float(rows.max())) / 2
        on = self._patterns(rows) > 0
        self.tie_ = -1.0 if (rows == np.float64(self.threshold_)).any() else 0.0
        high, low = (
            float(rows.mean(dtype="float64", where=side)) if side.any() else self.threshold_ + sign
            for side, sign in ((on, 1), (~on, -1))
        )
        self.scale_, self.offset_ = (high - low) / 2, (high + low) / 2

    def _first_weights(self, rng: np.random.Generator) -> Arrays:
        nothing = {name: np.zeros((0, self.n_features_in_)) for name in self._shapes()}
        return nothing | {"order": rng.permutation(self.n_features_in_)}

    def _fit(self, rows: np.ndarray, rng: np.random.Generator, progress: Progress) -> None:
        self._memorise(self._patterns(rows))

    def _patterns(self, rows: np.ndarray) -> np.ndarray:
        return 2 * (rows > np.float64(self.threshold_)).astype(self.dtype) - 1

    def _memorise(self, patterns: np.ndarray) -> None:
        weights = {"patterns": patterns, "order": self.get_weights()["order"]}
        if self.rule == "projection":
            weights["basis"] = _orthonormal_basis(patterns.astype("float64"))
            if len(weights["basis"]) == self.n_features_in_:
                warnings.warn(
                    f"These {len(patterns)} patterns span all {self.n_features_in_} units, so every state "
                    "is a memory and no cue is corrected. Store fewer patterns.",
                    stacklevel=4,
                )
        self._store(weights)

    def _code(self) -> str:
        return "s"

    def _code_size(self) -> int:
        return self.n_features_in_

    def _generate(self, codes: np.ndarray) -> np.ndarray:
        return codes

    def _encode(self, rows: np.ndarray) -> np.ndarray:
        cues = self._patterns(rows)
        if not self.tie_:
            cues *= rows != np.float64(self.threshold_)
        return cues

    def _codes(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) <= _GROUP or rows.shape[1] < _FEWEST_UNITS:
            return super()._codes(rows)
        # A few cues take many times as long as most, so each round goes on with only those that still move.
        s, moving = self.start(rows)["s"], np.arange(len(rows))
        for done in range(0, self.max_steps, _ROUND):
            steps = min(_ROUND, self.max_steps - done)
            (s[moving], moves), _ = self._run("_continued", rows[moving], s[moving], size=_GROUP, steps=steps)
            if not len(moving := moving[moves]):
                return s
        self._warn_restless()
        return s

    def _factors(self, w: Tensors) -> tuple[tf.Tensor, tf.Tensor, int]:
        """W = (basis' basis - diag(own)) / divisor. With P patterns, that is 2 P N products and not N^2."""
        basis = w["basis" if self.rule == "projection" else "patterns"]
        own = tf.reduce_sum(basis**2, axis=0)[:, None]
        if self.rule == "hebb":  # fields stay whole numbers, so ties are exact
            return basis, own, self.n_features_in_
        # Without its own input such a unit would have none, and would lose even a stored pattern.
        return basis, tf.where(own > _UNPREDICTABLE, tf.zeros_like(own), own), 1

    def _dynamics(self, w: Tensors, x: tf.Tensor, hidden: Any = None) -> Dynamics:
        basis, own, divisor = self._factors(w)
        back, order = tf.transpose(basis), tf.cast(w["order"], "int32")

        def sign(field: tf.Tensor) -> tf.Tensor:
            return 2 * tf.cast(field > -_TIE, x.dtype) - 1

        def together(state: Tensors) -> Tensors:
            s = sign(back @ (basis @ state["s"]) - own * state["s"])
            return {"s": s if hidden is None else tf.where(hidden, s, x)}

        def visit(index: tf.Tensor, carry: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
            (s, overlaps), unit = carry, order[index]
            old, weights = s[unit], back[unit][:, None]
            new = sign(total(weights * overlaps) - own[unit] * old)
            new = new if hidden is None else tf.where(hidden[unit], new, old)
            return tf.tensor_scatter_nd_update(s, [[unit]], [new]), overlaps + weights * (new - old)

        def in_turn(state: Tensors) -> Tensors:
            return {"s": loop(x.shape[0], visit, (state["s"], basis @ state["s"]))[0]}

        def energy(state: Tensors) -> tf.Tensor:
            return (total(own * state["s"] ** 2) - total((basis @ state["s"]) ** 2)) / (2 * divisor)

        start = x if hidden is None else tf.where(hidden, tf.zeros_like(x), x)
        return Dynamics({"s": start}, together if self.update == "synchronous" else in_turn, energy)

    def _relax(self, dynamics: Dynamics, steps: int) -> tuple[Tensors, tf.Tensor]:
        # Synchronous updates may end by swapping two states. A test at every second step calls that rest.
        return relax(dynamics, steps, self.tolerance, block=2 if self.update == "synchronous" else 1)

    def _settle(self, w: Tensors, x: tf.Tensor, hidden: Any = None) -> tuple[Tensors, Any]:
        return self._simulate(lambda dynamics: self._relax(dynamics, self.max_steps), w, x, hidden=hidden)

    def _continued(self, w: Tensors, x: tf.Tensor, s: tf.Tensor, *, steps: int) -> dict[str, Any]:
        """The state after more steps, and which cues the last two of them moved."""

        def run(dynamics: Dynamics) -> tuple[tf.Tensor, tf.Tensor]:
            before, _ = self._relax(dynamics, max(steps - 2, 0))
            after = repeat(dynamics._replace(start=before), min(steps, 2))
            return after["s"], tf.reduce_any(after["s"] != before["s"], axis=0)

        return {"columns": self._simulate(run, w, s)}

    def _completed(self, w: Tensors, x: tf.Tensor, hidden: tf.Tensor) -> dict[str, Any]:
        state, rests = self._settle(w, x, hidden)
        return {"columns": state["s"], "rests": rests}


def _orthonormal_basis(patterns: np.ndarray) -> np.ndarray:
    """Rows that span the patterns, from the smaller of their two Gram matrices."""
    few = len(patterns) < patterns.shape[1]
    values, vectors = np.linalg.eigh(patterns @ patterns.T if few else patterns.T @ patterns)
    kept = values > 1e-12 * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ patterns if few else vectors[:, kept].T
