"""The PredNet layer: weights, output modes and Keras's conventions around the circuit."""

import functools
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from prednet_tf.errors import InputError, check_choice
from prednet_tf.network.architecture import Architecture
from prednet_tf.network.backend import compiled, trains_faster_unrolled
from prednet_tf.network.cells import Cell
from prednet_tf.network.circuit import Circuit, mean_error, zero_state
from prednet_tf.network.connectivity import Connectivity
from prednet_tf.network.pixels import check_shape, scale_pixels
from prednet_tf.network.state import Activity, State, Tensor

Sizes = Sequence[int]


@keras.saving.register_keras_serializable("prednet_tf")
class PredNet(keras.layers.Layer):
    """The deep predictive coding network of Lotter, Kreiman and Cox (2017), with a choice of wiring.

    Takes clips of shape (batch, time, height, width, channels), of any size. Output t belongs to
    frame t, and its prediction is made from the frames before t; output 0 has seen nothing.

    Args:
        stack_sizes: Channels of A and Ahat at each level. The first is the frames'.
        R_stack_sizes: Channels of R at each level. Defaults to `stack_sizes`.
        A_filt_sizes: Filter sizes that make A_1, A_2, ...: one fewer than there are levels. Default 3.
        Ahat_filt_sizes: Filter sizes of the predictions. Default 3.
        R_filt_sizes: Filter sizes of the cells. Default 3.
        pixel_max: The cap on predicted pixels, or None.
        error_activation: Applied to both signs of the error.
        A_activation: Of A and Ahat above level 0. The predicted frame always uses relu.
        LSTM_activation: Of the cell's candidate and output.
        LSTM_inner_activation: Of its gates. "hard_sigmoid" is the original's, clip(0.2 x + 0.5, 0, 1).
        output_mode: "prediction" (the frame), "error" (each level's mean E), "all" (both, flattened),
            or a unit such as "R0", "E2", "A1" or "Ahat1".
        extrap_start_time: From this step on, the previous step's prediction stands in for the frame.
        data_format: "channels_last" or "channels_first". Defaults to Keras's setting.
        return_sequences: Whether to return every step's output, or only the last.
        connectivity: "lotter", "rbp", "hybrid", or a `Connectivity`.
        upsampling: "nearest", or "transposed": a trainable 2x2 `Conv2DTranspose` that starts as nearest.
        cell: "lstm", "gru", "reduced_gate", "inception", "subtractive", or a `Cell`.
        error_function: "subtractive", or "divisive": each half of E is divided by what it exceeds, plus 0.1.
        cut: "feedback" cuts the links from each level down to the next. "predictions" holds Ahat at zero
            above level 0. The weights stay, so a trained layer can be cut too.
        motion: Whether the predicted frame is the last one, carried along its measured motion and mended by
            R0. Otherwise R0 draws it from nothing, as in the original.
        return_state: Whether the tensors of the last state follow the output; see `State.flatten`.
        stateful: Whether each call continues from the last, until `reset_state()`.
        go_backwards: Whether to read clips from their end.
        unroll: Whether to write out the loop over time, for clips of a fixed length.
        recompute: Whether the backward pass computes each step again, to train in less memory.
        weights: Arrays to start from, as `set_weights` takes them.
    """

    def __init__(
        self,
        stack_sizes: Sizes,
        R_stack_sizes: Sizes | None = None,
        A_filt_sizes: Sizes | None = None,
        Ahat_filt_sizes: Sizes | None = None,
        R_filt_sizes: Sizes | None = None,
        pixel_max: float | None = 1.0,
        error_activation: Any = "relu",
        A_activation: Any = "relu",
        LSTM_activation: Any = "tanh",
        LSTM_inner_activation: Any = "hard_sigmoid",
        output_mode: str = "error",
        extrap_start_time: int | None = None,
        data_format: str | None = None,
        return_sequences: bool = False,
        connectivity: str | Connectivity = "lotter",
        upsampling: str = "nearest",
        cell: str | Cell = "lstm",
        *,
        error_function: str = "subtractive",
        cut: str | None = None,
        motion: bool = False,
        return_state: bool = False,
        stateful: bool = False,
        go_backwards: bool = False,
        unroll: bool = False,
        recompute: bool = False,
        weights: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> None:
        for unused in ("implementation", "batch_input_shape"):  # in the original's configs
            kwargs.pop(unused, None)
        try:
            super().__init__(**kwargs)
        except ValueError as error:  # a misspelt argument, or an unknown dtype
            raise InputError(str(error)) from error
        self.architecture = Architecture(
            stack_sizes=stack_sizes,
            R_stack_sizes=R_stack_sizes,
            A_filt_sizes=A_filt_sizes,
            Ahat_filt_sizes=Ahat_filt_sizes,
            R_filt_sizes=R_filt_sizes,
            pixel_max=pixel_max,
            error_activation=error_activation,
            A_activation=A_activation,
            LSTM_activation=LSTM_activation,
            LSTM_inner_activation=LSTM_inner_activation,
            extrap_start_time=extrap_start_time,
            connectivity=connectivity,
            upsampling=upsampling,
            cell=cell,
            error_function=error_function,
            cut=cut,
            motion=motion,
        )
        self.output_mode = output_mode
        self.data_format = keras.config.image_data_format() if data_format is None else data_format
        check_choice("output_mode", output_mode, ["prediction", "error", "all", *self.architecture.units()])
        check_choice("data_format", self.data_format, ["channels_last", "channels_first"])
        self.return_sequences = return_sequences
        self.return_state = return_state
        self.stateful = stateful
        self.go_backwards = go_backwards
        self.unroll = unroll
        self.recompute = recompute
        # The weights fit any frame size, so they need not wait for an input.
        self.named_weights = {
            name: self.add_weight(shape, _initializer(name, motion), name=name, autocast=False)
            for name, shape in self.architecture.weight_shapes().items()
        }
        self.states: list[keras.Variable] = []
        self._graph_of_step = functools.cache(functools.partial(_graph_of_step, self.architecture))
        self.built = not stateful
        if weights is not None:
            self.set_weights(weights)

    def __getattr__(self, name: str) -> Any:
        # The original keeps its arguments as attributes: layer.stack_sizes, layer.pixel_max, ...
        if name in Architecture.__dataclass_fields__:
            return getattr(self.architecture, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Architecture.__dataclass_fields__:
            raise AttributeError(f"{name} is fixed once the layer is made; use layer.replace({name}=...).")
        super().__setattr__(name, value)

    @property
    def nb_layers(self) -> int:
        """The original's name for the number of levels."""
        return self.architecture.levels

    def replace(self, **changes: Any) -> "PredNet":
        """A new layer with some arguments changed, and a copy of these weights."""
        arguments = {**self.get_config(), **vars(self.architecture), "name": None, **changes}
        return type(self)(**arguments, weights=self.get_weights())

    def build(self, clips_shape: Sequence[int | None]) -> None:
        if not self.stateful:
            return
        batch, height, width = self._geometry(clips_shape)
        if None in (batch, height, width):
            raise InputError(f"stateful=True needs a fixed batch and frame size; got {tuple(clips_shape)}.")
        self.states = [
            self.add_weight(tuple(x.shape), "zeros", x.dtype, trainable=False)
            for x in zero_state(self.architecture, batch, height, width, self.variable_dtype).flatten()
        ]

    def circuit(self, lag: bool = True, **changes: Any) -> Circuit:
        """The equations, bound to the present weights, with any of the architecture's settings changed."""
        return Circuit(self.architecture.replace(**changes), self.named_weights, self.compute_dtype, lag)

    def run(
        self, clips: Tensor, read: Callable[[Activity], Any], training: bool = False, **options: Any
    ) -> tuple[Any, State]:
        """`Circuit.run` on channels-last floats, with this layer's way of looping."""
        unroll = self.unroll or (training and trains_faster_unrolled())
        return self.circuit().run(clips, read, unroll=unroll, recompute=self.recompute, **options)

    def call(self, clips: Tensor, initial_state: Any = None) -> Any:
        self._geometry(clips.shape)
        clips = self._inward(scale_pixels(clips))
        if self.go_backwards:
            clips = ops.flip(clips, axis=1)
        state = None
        if initial_state is not None:
            state = self._accept_state(initial_state, clips[:, 0])
        elif self.stateful:
            state = self._accept_state([self._outward(x) for x in self.states], clips[:, 0])
        output, state = self.run(clips, self._read, state=state, every_step=self.return_sequences)
        if self.stateful:
            for variable, value in zip(self.states, state.flatten(), strict=True):
                variable.assign(value)
        return (output, *map(self._outward, state.flatten())) if self.return_state else output

    def step(self, frame: Tensor, state: State | Sequence[Tensor] | None = None) -> tuple[Tensor, State]:
        """Advances by one frame of shape (batch, height, width, channels). None is the zero state."""
        frame = ops.convert_to_tensor(frame)
        check_shape(frame.shape, self.stack_sizes[0], ["batch"], self._channels_first)
        frame = self._inward(scale_pixels(frame))
        weights = {name: weight.value for name, weight in self.named_weights.items()}
        activity, state = self._graph_of_step(self.compute_dtype)(
            weights, frame, self._accept_state(state, frame)
        )
        return self._read(activity), state.refill([self._outward(x) for x in state.flatten()])

    def get_initial_state(self, frames: Tensor) -> State:
        """The zero state for a batch of frames or of clips."""
        frames = self._inward(ops.convert_to_tensor(frames))
        state = self._accept_state(None, frames[:, 0] if len(frames.shape) == 5 else frames)
        return state.refill([self._outward(x) for x in state.flatten()])

    def reset_state(self) -> None:
        for variable in self.states:
            variable.assign(ops.zeros(variable.shape, variable.dtype))

    reset_states = reset_state

    def _accept_state(self, given: Any, frame: Tensor) -> State:
        """A caller's state as the circuit takes it, checked against a channels-last frame."""
        batch, height, width, _ = ops.shape(frame)
        zeros = zero_state(self.architecture, batch, height, width, self.compute_dtype)
        if given is None:
            return zeros
        tensors = [self._inward(ops.convert_to_tensor(x)) for x in tree.flatten(given) if x is not None]
        needed, found = ([tuple(x.shape) for x in part] for part in (zeros.flatten(), tensors))
        if len(needed) != len(found) or not all(map(_compatible, needed, found)):
            raise InputError(f"These frames need a state of shapes {needed}, channels last; got {found}.")
        return zeros.refill(
            [ops.cast(x, zero.dtype) for x, zero in zip(tensors, zeros.flatten(), strict=True)]
        )

    def _read(self, activity: Activity) -> Tensor:
        if self.output_mode not in ("error", "all"):
            return self._outward(activity.units[self._output_unit])
        errors = ops.stack([mean_error(activity, level) for level in range(self.architecture.levels)], axis=1)
        errors = ops.cast(errors, self.compute_dtype)
        if self.output_mode == "error":
            return errors
        frame = self._outward(activity.units["Ahat0"])
        batch, *shape = ops.shape(frame)
        return ops.concatenate([ops.reshape(frame, (batch, math.prod(shape))), errors], axis=1)

    @property
    def _output_unit(self) -> str:
        return "Ahat0" if self.output_mode == "prediction" else self.output_mode

    @property
    def _channels_first(self) -> bool:
        return self.data_format == "channels_first"

    # Channels-first convolutions are slow on a CPU, so maps are transposed at the boundary.
    def _inward(self, x: Tensor) -> Tensor:
        return ops.moveaxis(x, -3, -1) if self._channels_first and len(x.shape) > 3 else x

    def _outward(self, x: Tensor) -> Tensor:
        return ops.moveaxis(x, -1, -3) if self._channels_first and len(x.shape) > 3 else x

    def _geometry(self, shape: Sequence[int | None]) -> tuple[Any, Any, Any]:
        """The checked (batch, height, width) of clips."""
        check_shape(shape, self.stack_sizes[0], ["batch", "time"], self._channels_first)
        height, width = shape[3:] if self._channels_first else shape[2:4]
        return shape[0], height, width

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        masks = [mask for mask in tree.flatten(previous_mask) if mask is not None]
        # Only on real values, so that a stored model with a mask still opens and gives up its weights.
        if not all(map(keras.backend.is_keras_tensor, masks)):
            raise InputError(
                "PredNet cannot skip masked steps. Remove the mask, and pad clips at their end: "
                "with return_sequences=True, the earlier outputs do not depend on the padding."
            )

    def compute_output_shape(self, clips_shape: Sequence[int | None], initial_state_shape: Any = None) -> Any:
        architecture, levels = self.architecture, self.architecture.levels
        batch, height, width = self._geometry(clips_shape)

        def arranged(rows: Any, columns: Any, channels: int) -> tuple[Any, ...]:
            return (channels, rows, columns) if self._channels_first else (rows, columns, channels)

        def shape_of(kind: str, level: int) -> tuple[Any, ...]:
            return arranged(*architecture.map_shape(kind, level, height, width))

        frame = shape_of("A", 0)
        if self.output_mode == "error":
            shape: tuple[Any, ...] = (levels,)
        elif self.output_mode == "all":
            shape = (None if None in frame else math.prod(frame) + levels,)
        else:
            shape = shape_of(*architecture.units()[self._output_unit])
        output = (batch, clips_shape[1], *shape) if self.return_sequences else (batch, *shape)
        if not self.return_state:
            return output
        kinds = "RRE" if architecture.cell.has_memory else "RE"
        states = [(batch, *shape_of(kind, level)) for kind in kinds for level in range(levels)]
        states += [] if self.extrap_start_time is None else [(batch, *frame), (batch,)]
        return output, *states, *((batch, *arranged(height, width, n)) for n in architecture.motion_channels)

    def compute_output_spec(self, clips: Any, initial_state: Any = None) -> Any:
        shapes = self.compute_output_shape(clips.shape)
        if not self.return_state:
            return keras.KerasTensor(shapes, self.compute_dtype)
        return tuple(keras.KerasTensor(s, "int32" if len(s) == 1 else self.compute_dtype) for s in shapes)

    def get_weights(self) -> list[np.ndarray]:
        """The original's arrays in its order: a, ahat, then the gates by name; by level; kernel, bias."""
        return [self.named_weights[name].numpy() for name in self.architecture.weight_shapes()]

    def set_weights(self, weights: Sequence[Any]) -> None:
        self.architecture.check_shapes([np.shape(array) for array in weights])
        for name, array in zip(self.architecture.weight_shapes(), weights, strict=True):
            self.named_weights[name].assign(array)

    def save_own_variables(self, store: Any) -> None:
        # Stable names and the architecture, where Keras would store positions.
        store["architecture"] = json_bytes(self.architecture.get_config())
        for name, variable in self.named_weights.items():
            store[name] = variable.numpy()

    def load_own_variables(self, store: Any) -> None:
        # Two wirings can have arrays of the same shapes, so the names alone do not settle it.
        own, names = self.architecture.get_config(), set(store.keys())
        stored = json.loads(np.asarray(store["architecture"]).tobytes()) if "architecture" in names else {}
        if names != {"architecture", *self.named_weights} or any(
            stored.get(key, getattr(Architecture, key)) != own[key]
            for key in ("connectivity", "error_function")
        ):
            raise InputError(
                "The stored weights are of another architecture or connectivity than this layer's. "
                "prednet_tf.load builds the model that they belong to."
            )
        self.set_weights([np.asarray(store[name]) for name in self.architecture.weight_shapes()])

    def get_config(self) -> dict[str, Any]:
        own = ("output_mode", "data_format", "return_sequences", "return_state", "stateful", "go_backwards")
        settings = {name: getattr(self, name) for name in (*own, "unroll", "recompute")}
        return super().get_config() | self.architecture.get_config() | settings


def _graph_of_step(architecture: Architecture, dtype: str) -> Callable[..., tuple[Activity, State]]:
    """`step` is called in loops, where its many small operations would cost more than their arithmetic."""
    return compiled(lambda weights, frame, state: Circuit(architecture, weights, dtype).step(frame, state))


def json_bytes(value: Any) -> np.ndarray:
    """JSON as an array, which is all that Keras's weight files hold."""
    return np.frombuffer(json.dumps(value).encode(), "uint8")


def _initializer(name: str, motion: bool) -> Any:
    if name.endswith("_bias") or (motion and name == "ahat_0_kernel"):  # the carried frame starts unchanged
        return "zeros"
    if name.startswith("up_"):
        return lambda shape, dtype: ops.tile(ops.eye(shape[-1], dtype=dtype)[None, None], (2, 2, 1, 1))
    return "glorot_uniform"


def _compatible(needed: tuple[Any, ...], found: tuple[Any, ...]) -> bool:
    sizes = zip(needed, found, strict=False)
    return len(needed) == len(found) and all(a == b or None in (a, b) for a, b in sizes)
