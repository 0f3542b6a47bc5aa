"""Han, Wen, Zhang, Fu, Culurciello and Liu (2018), "Deep predictive coding network with local recurrent
processing for object recognition"."""

from collections.abc import Callable

import keras
from keras import ops

from prednet_tf.network.convolution import direct
from prednet_tf.network.state import Tensor
from prednet_tf.pcn.model import PCN, pooled


@keras.saving.register_keras_serializable("prednet_tf")
class LocalPCN(PCN):
    """Each layer runs all its cycles before the next one starts. For the arguments, see `PCN`.

        x = batchnorm(input);   r = relu(FF(x))
        T times:  r = r + a FF(relu(x - FB(r)))
        output = r + BP(x), and then the pooling, if any

    FF is a 3x3 convolution, FB a transposed one and BP a 1x1 one, without biases. The rate a = relu(1 + c)
    is learned for each channel from c = 0, so that weight decay pulls it to 1. Batch normalisation and relu
    come before the head.
    """

    kind = "local"

    def _features(
        self, images: Tensor, cycles: int, training: bool
    ) -> tuple[Tensor, list[list[tuple[Tensor, Tensor]]]]:
        own, maps, states = self.own, images, []
        if self.architecture.stem:
            padded = ops.pad(images, [(0, 0), (3, 3), (3, 3), (0, 0)])  # SAME would pad less in front
            maps = direct(ops.conv, padded, ops.cast(own["stem"], images.dtype), stride=2, padding="valid")
            maps = ops.relu(self.norms["norm_stem"](maps, training=training))
        for n, level in enumerate(self.architecture.levels, 1):
            x = self.norms[f"norm_{n}"](maps, training=training)
            r = [ops.relu(self._convolution(own[f"forward_{n}"])(x))]
            if cycles:
                # With a and the minus in the kernels, TensorFlow fuses the sums into the convolutions.
                forward = self._convolution(own[f"forward_{n}"] * ops.relu(1 + own[f"c_{n}"]))
                against = self._convolution(-self._feedback_kernel(n))
            for _ in range(cycles):
                r.append(forward(ops.relu(against(r[-1]) + x)) + r[-1])
            maps = pooled(self._convolution(own[f"bypass_{n}"])(x) + r[-1], level.pools)
            states.append([(x, above) for above in r])
        return ops.relu(self.norms["norm_head"](maps, training=training)), states

    def _feedback(self, number: int) -> Callable[[Tensor, Tensor], Tensor]:
        convolve = self._convolution(self._feedback_kernel(number))
        return lambda above, _: convolve(above)
