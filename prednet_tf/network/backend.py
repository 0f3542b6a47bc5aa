"""What `keras.ops` lacks: a loop that suits training, compiling a function, and the backends' quirks."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops


def is_tensorflow() -> bool:
    return keras.backend.backend() == "tensorflow"


def on_cpu() -> bool:
    return keras.distribution.list_devices()[0].startswith("cpu")


def trains_faster_unrolled() -> bool:
    """On a CPU, JAX differentiates convolutions four times as slowly inside a loop."""
    return keras.backend.backend() == "jax" and on_cpu()


@functools.cache
def convolves_faster_in_3d() -> bool:
    """Without AVX-512, TensorFlow's oneDNN takes hundreds of times as long over a 2-D batch of one."""
    missing = np.show_config("dicts")["SIMD Extensions"].get("not found", [])
    lacks_avx512 = bool({"X86_V4", "AVX512_SKX"} & set(missing))
    return lacks_avx512 and is_tensorflow() and on_cpu() and runs_onednn()


def runs_onednn() -> bool:
    """Whether TensorFlow hands convolutions to oneDNN.

    Unless TF_ENABLE_ONEDNN_OPTS is set, that depends on the CPU, the system and the release, and no public
    function says. So this runs a convolution, and looks at the kernel that it got.
    """
    import tensorflow as tf

    v1, record = tf.compat.v1, tf.compat.v1.RunMetadata()
    with tf.Graph().as_default(), v1.Session() as session:
        pixel = v1.placeholder("float32", (1, 1, 1, 1))
        options = v1.RunOptions(output_partition_graphs=True)
        session.run(tf.nn.conv2d(pixel, pixel, 1, "SAME"), {pixel: [[[[0]]]]}, options, record)
    return any("Mkl" in node.op for graph in record.partition_graphs for node in graph.node)


def fori_loop(count: Any, body: Callable[[Any, Any], Any], carry: Any) -> Any:
    """`keras.ops.fori_loop` from 0, with a gradient under XLA and one iteration in memory at a time."""
    if not is_tensorflow():
        return ops.fori_loop(0, count, body, carry)
    import tensorflow as tf

    return tf.while_loop(
        lambda time, _: time < count,
        lambda time, carry: (time + 1, body(time, carry)),
        (0, carry),
        maximum_iterations=count,
        parallel_iterations=1,
    )[1]


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    return tf.function(function, autograph=False, jit_compile=not on_cpu())
