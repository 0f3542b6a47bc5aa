"""PredNet's equations: the two sweeps of a step, and their repetition over a clip."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from keras import activations, ops, tree

from prednet_tf.network.activations import Activation, split_affine
from prednet_tf.network.architecture import Architecture
from prednet_tf.network.convolution import Convolution
from prednet_tf.network.loop import blank_sequence, repeat, write_step
from prednet_tf.network.pointwise import cap, max_pool
from prednet_tf.network.state import Activity, State, Tensor


class Circuit:
    """An architecture bound to the present values of its weights. Everything here is channels-last.

    Lotter, Kreiman and Cox (2017), equations 1 to 4, with the connectivity's source and feedback:

        top-down:   R_l = cell([R_l(t-1), E_l(t-1), up(feedback_(l+1))])
        bottom-up:  Ahat_l = f(conv(R_l));   A_0 = frame;   A_l = maxpool(f(conv(source_(l-1))))
                    E_l = [g(Ahat_l - A_l), g(A_l - Ahat_l)]
    """

    def __init__(self, architecture: Architecture, weights: Mapping[str, Any], dtype: str) -> None:
        self.architecture = architecture
        self.dtype = dtype
        # Variables are read once here, so that the loop's body has no side effects and can be pruned.
        values = {name: ops.convert_to_tensor(weight) for name, weight in weights.items()}

        def arrays(name: str, level: int) -> tuple[Tensor, Tensor]:
            return values[f"{name}_{level}_kernel"], values[f"{name}_{level}_bias"]

        def gates(names: Sequence[str], level: int) -> Convolution:
            folded = []
            for name in names:
                kernel, bias = arrays(name, level)
                scale, shift, _ = self._gate_activation(name)
                folded.append((kernel * scale, bias * scale + shift))
            upsampler = arrays("up", level) if f"up_{level}_bias" in values else None
            return Convolution(folded, dtype, architecture.feedback_channels(level), upsampler)

        self.levels = range(architecture.levels)
        self._targets = [Convolution([arrays("a", level)], dtype) for level in self.levels[:-1]]
        self._predictions = [Convolution([arrays("ahat", level)], dtype) for level in self.levels]
        self._gates = [[gates(names, level) for names in architecture.cell.stages] for level in self.levels]

    def _gate_activation(self, name: str) -> tuple[float, float, Activation]:
        architecture = self.architecture
        candidate = name in architecture.cell.candidates
        return split_affine(architecture.LSTM_activation if candidate else architecture.LSTM_inner_activation)

    def top_down(self, state: State) -> State:
        """Updates R and the memory. This half of a step does not see the frame."""
        architecture, cell = self.architecture, self.architecture.cell
        hidden = list(state.representation)
        memory = list(state.memory) or [None] * len(hidden)
        above = {"R": hidden, "E": state.error}[architecture.connectivity.feedback]
        for level in reversed(self.levels):
            feedback = above[level + 1] if level + 1 in self.levels else None
            stages = [
                partial(self._open_gates, names, convolution, state.error[level], feedback)
                for names, convolution in zip(cell.stages, self._gates[level], strict=True)
            ]
            hidden[level], memory[level] = cell.update(
                stages, hidden[level], memory[level], architecture.LSTM_activation
            )
        return state._replace(
            representation=tuple(hidden), memory=tuple(memory) if cell.has_memory else (), error=()
        )

    def _open_gates(
        self, names: Sequence[str], convolution: Convolution, error: Tensor, feedback: Tensor, hidden: Tensor
    ) -> list[Tensor]:
        drives = convolution([hidden, error], feedback)
        return [self._gate_activation(name)[2](drive) for name, drive in zip(names, drives, strict=True)]

    def bottom_up(self, frame: Tensor, state: State) -> tuple[Activity, State]:
        """Compares each level's prediction with its target, after `top_down`."""
        architecture = self.architecture
        target = ops.cast(frame, self.dtype)
        if state.time is not None:
            extrapolating = state.time[:, None, None, None] >= architecture.extrap_start_time
            target = ops.where(extrapolating, state.prediction, target)
        drives = [self._predictions[level]([state.representation[level]])[0] for level in self.levels]
        units: dict[str, Tensor] = {}
        for level, drive in enumerate(drives):
            if level == 0:
                prediction = cap(ops.relu(drive), architecture.pixel_max)
            else:
                prediction = architecture.A_activation(drive)
                (target,) = self._targets[level - 1](
                    [units[f"{architecture.connectivity.source}{level - 1}"]]
                )
                target = _pool_activated(architecture.A_activation, target)
            excess = prediction - target
            units |= {
                f"R{level}": state.representation[level],
                f"A{level}": target,
                f"Ahat{level}": prediction,
                f"E{level}": architecture.error_activation(ops.concatenate([excess, -excess], axis=-1)),
            }
        state = state._replace(error=tuple(units[f"E{level}"] for level in self.levels))
        if state.time is not None:
            state = state._replace(prediction=units["Ahat0"], time=state.time + 1)
        return Activity(units, drives[0], frame), state

    def step(self, frame: Tensor, state: State) -> tuple[Activity, State]:
        return self.bottom_up(frame, self.top_down(state))

    def run(
        self,
        clips: Tensor,
        read: Callable[[Activity], Any],
        state: State | None = None,
        *,
        every_step: bool = True,
        unroll: bool = False,
    ) -> tuple[Any, State]:
        """Steps through clips, and returns what `read` takes from each step (or the last), and the state.

        The loop is cut between the two sweeps. That leaves outside it the first top-down sweep, which
        is the same for all clips, and the last bottom-up sweep, which is mostly unused and so pruned.
        """
        batch, length, height, width, _ = ops.shape(clips)
        if state is None:
            shared = self.top_down(zero_state(self.architecture, 1, height, width, self.dtype))
            state = shared.refill([ops.broadcast_to(x, (batch, *ops.shape(x)[1:])) for x in shared.flatten()])
        else:
            state = self.top_down(state)
        layout = state

        def observe(time: Any, state: State, outputs: Any) -> tuple[Any, State]:
            activity, state = self.bottom_up(ops.take(clips, time, axis=1), state)
            if not every_step:
                return read(activity), state
            return tree.map_structure(lambda xs, x: write_step(xs, time, x), outputs, read(activity)), state

        def advance(time: Any, carry: Any) -> Any:
            outputs, state = observe(time, layout.refill(carry[1]), carry[0])
            return outputs, self.top_down(state).flatten()

        blank = {
            name: ops.zeros((batch, *self.architecture.map_shape(*unit, height, width)), self.dtype)
            for name, unit in self.architecture.units().items()
        }
        outputs = read(Activity(blank, blank["Ahat0"], clips[:, 0]))
        if every_step:
            outputs = tree.map_structure(lambda x: blank_sequence(x, length), outputs)
        outputs, tensors = repeat(advance, length - 1, (outputs, state.flatten()), unroll)
        return observe(length - 1, layout.refill(tensors), outputs)


def zero_state(architecture: Architecture, batch: Any, height: Any, width: Any, dtype: str) -> State:
    def zeros(kind: str) -> tuple[Tensor, ...]:
        shapes = (architecture.map_shape(kind, level, height, width) for level in range(architecture.levels))
        return tuple(ops.zeros((batch, *shape), dtype) for shape in shapes)

    state = State(zeros("R"), zeros("R") if architecture.cell.has_memory else (), zeros("E"))
    if architecture.extrap_start_time is None:
        return state
    return state._replace(prediction=zeros("A")[0], time=ops.zeros((batch,), "int32"))


def _pool_activated(activation: Activation, maps: Tensor) -> Tensor:
    # relu commutes with the maximum, and has a quarter of the work after it.
    return ops.relu(max_pool(maps)) if activation is activations.relu else max_pool(activation(maps))


def mean_error(activity: Activity, level: int) -> Tensor:
    """One level's mean E for each clip."""
    return ops.mean(ops.cast(activity.units[f"E{level}"], "float32"), axis=(1, 2, 3))
