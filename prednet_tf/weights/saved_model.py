"""A SavedModel that predicts frame by frame, with TensorFlow alone."""

import tempfile
from pathlib import Path

import tensorflow as tf

from prednet_tf.errors import InputError
from prednet_tf.files import PARTIAL_PREFIX, PathLike, as_path, making_folder
from prednet_tf.network.circuit import zero_state
from prednet_tf.network.model import PredNetModel
from prednet_tf.network.state import Tensor
from prednet_tf.network.stream import advance

_CONTENTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def export_saved_model(model: PredNetModel, path: PathLike, overwrite: bool = False) -> None:
    """Writes a folder with two signatures, for float32 frames of any size, in batches.

    `initial_state(frame)` gives the state for frames of that shape. `serving_default(frame, **state)` gives
    the next frame as "prediction", and the next state under the same names.
    """
    path = as_path(path)
    _check_free(path, overwrite)
    circuit = model.prednet.replace(dtype="float32").circuit(extrap_start_time=None)
    architecture = circuit.architecture
    blank = circuit.top_down(zero_state(architecture, 1, 1, 1, "float32"), zero=True)
    names = [
        f"{part}_{level}"
        for part in ("representation", "memory")
        for level in range(len(getattr(blank, part)))
    ] + [f"motion_{part}" for part in (blank.motion._fields if blank.motion else ())]

    def spec(name: str, channels: int) -> tf.TensorSpec:
        return tf.TensorSpec((None, None, None, channels), tf.float32, name)

    def initial_state(frame: Tensor) -> dict[str, Tensor]:
        batch, height, width, _ = tf.unstack(tf.shape(frame))
        state = circuit.top_down(zero_state(architecture, batch, height, width, "float32"))
        return dict(zip(names, state.flatten(), strict=True))

    def step(frame: Tensor, *tensors: Tensor) -> dict[str, Tensor]:
        prediction, state = advance(circuit, frame, blank.refill(tensors))
        return {"prediction": prediction, **dict(zip(names, state.flatten(), strict=True))}

    frame = spec("frame", architecture.stack_sizes[0])
    state = [spec(name, x.shape[-1]) for name, x in zip(names, blank.flatten(), strict=True)]
    signatures = {
        "initial_state": tf.function(initial_state, autograph=False).get_concrete_function(frame),
        "serving_default": tf.function(step, autograph=False).get_concrete_function(frame, *state),
    }
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with (
        making_folder(path.parent),
        tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=path.parent) as scratch,
    ):
        tf.saved_model.save(tf.Module(), str(Path(scratch, "new")), signatures, options)
        if path.exists():
            path.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(path)


def _check_free(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    if not path.is_dir() or (found := {entry.name for entry in path.iterdir()}) - _CONTENTS:
        raise InputError(f"{path} holds something other than a SavedModel. Choose another --out.")
    if found and not overwrite:
        raise InputError(
            f"{path} already holds a SavedModel. Pass overwrite=True (--overwrite) to replace it."
        )
