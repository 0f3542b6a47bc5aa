"""Prediction from frames that arrive one at a time."""

from functools import partial
from typing import Any

import numpy as np
from keras import ops

from prednet_tf.errors import InputError
from prednet_tf.network.backend import compiled
from prednet_tf.network.circuit import Circuit, zero_state
from prednet_tf.network.pixels import check_frames, check_shape, scale_pixels
from prednet_tf.network.state import State, Tensor


class Stream:
    """Carries a PredNet's state from frame to frame. Made by `PredNetModel.stream`."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._advance = compiled(partial(advance, circuit))
        self.reset()

    def reset(self) -> None:
        """Forgets the frames so far."""
        self._state: State | None = None
        self._shape: tuple[int, ...] = ()

    def push(self, frame: Any) -> np.ndarray:
        """Takes a frame of shape (height, width, channels), or a batch of them, and predicts the next."""
        frame, circuit = np.asarray(frame), self._circuit
        check_shape(frame.shape, circuit.architecture.stack_sizes[0], ["batch"] if frame.ndim == 4 else [])
        check_frames(frame, circuit.architecture.pixel_max)
        frames = frame.reshape(-1, *frame.shape[-3:])
        if self._state is None:
            batch, height, width, _ = frames.shape
            zeros = zero_state(circuit.architecture, batch, height, width, circuit.dtype)
            self._state, self._shape = circuit.top_down(zeros, zero=True), frame.shape
        elif frame.shape != self._shape:
            raise InputError(
                f"This stream's frames have shape {self._shape}; got {frame.shape}. Call reset()."
            )
        prediction, self._state = self._advance(ops.convert_to_tensor(frames), self._state)
        return np.array(prediction).reshape(frame.shape)


def advance(circuit: Circuit, frames: Tensor, state: State) -> tuple[Tensor, State]:
    """A frame's bottom-up sweep, and the top-down sweep that predicts the next."""
    state = circuit.top_down(circuit.bottom_up(scale_pixels(frames), state)[1])
    return ops.cast(circuit.predict_frame(state)[0], "float32"), state
