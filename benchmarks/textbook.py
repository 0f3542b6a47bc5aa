"""The baseline: PredNet as its equations read, in one compiled graph.

One convolution for each gate, upsampling before the convolution, and the loop over time unrolled.
The tests hold its outputs and loss equal to the package's.
"""

from typing import Any

import keras
from keras import layers, ops

from prednet_tf.network.architecture import Architecture


class TextbookPredNet(keras.Model):
    """Supports the LSTM cell and nearest upsampling, with any connectivity.

    At an odd size it crops the feedback before the convolution and the package after, so edges differ.
    """

    def __init__(self, architecture: Architecture, layer_loss_weights: tuple[float, ...]) -> None:
        super().__init__()
        self.architecture = architecture
        self.layer_loss_weights = layer_loss_weights
        self.convolutions = {}
        for name, shape in architecture.weight_shapes().items():
            if name.endswith("_kernel"):
                convolution = layers.Conv2D(shape[3], shape[0], padding="same")
                convolution.build((None, None, None, shape[2]))
                self.convolutions[name.removesuffix("_kernel")] = convolution
        self.built = True

    def call(self, clips: Any) -> Any:
        architecture, conv = self.architecture, self.convolutions
        levels = range(architecture.levels)
        batch, length, height, width, _ = ops.shape(clips)
        R, C, E = (
            [ops.zeros((batch, *architecture.map_shape(kind, n, height, width))) for n in levels]
            for kind in "RRE"
        )
        source, feedback = (
            {"R": R, "E": E}[kind]
            for kind in (architecture.connectivity.source, architecture.connectivity.feedback)
        )
        predictions, loss = [], 0.0
        for time, target in enumerate(ops.unstack(clips, axis=1)):
            for n in reversed(levels):
                inputs = [R[n], E[n]]
                if n + 1 in levels:
                    inputs.append(_upsample(feedback[n + 1], R[n].shape[1:3]))
                joined = ops.concatenate(inputs, axis=-1)
                i, f, o = (ops.clip(0.2 * conv[f"{gate}_{n}"](joined) + 0.5, 0.0, 1.0) for gate in "ifo")
                C[n] = f * C[n] + i * ops.tanh(conv[f"c_{n}"](joined))
                R[n] = o * ops.tanh(C[n])
            for n in levels:
                prediction = ops.relu(conv[f"ahat_{n}"](R[n]))
                if n == 0:
                    if architecture.pixel_max is not None:
                        prediction = ops.minimum(prediction, architecture.pixel_max)
                    predictions.append(prediction)
                else:
                    target = ops.max_pool(ops.relu(conv[f"a_{n - 1}"](source[n - 1])), 2, 2, "same")
                E[n] = ops.concatenate(
                    [ops.relu(prediction - target), ops.relu(target - prediction)], axis=-1
                )
                if time > 0 and self.layer_loss_weights[n]:
                    loss += self.layer_loss_weights[n] * ops.mean(E[n]) / (length - 1)
        self.add_loss(loss)
        return ops.stack(predictions, axis=1)


def _upsample(maps: Any, size: tuple[int, int]) -> Any:
    doubled = ops.image.resize(maps, (2 * maps.shape[1], 2 * maps.shape[2]), interpolation="nearest")
    return doubled if doubled.shape[1:3] == size else doubled[:, : size[0], : size[1]]
