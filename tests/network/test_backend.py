"""When convolutions run as 3-D ones, to avoid oneDNN's slow code for a single image."""

import numpy as np
import pytest
import tensorflow as tf

from prednet_tf import PredNet, pcn
from prednet_tf.network import backend

pytestmark = pytest.mark.skipif(not backend.on_cpu(), reason="oneDNN is for CPUs")


def pools_channels_first():
    """On a CPU, only oneDNN can."""
    try:
        tf.nn.max_pool2d(tf.zeros((1, 1, 1, 1)), 1, 1, "VALID", "NCHW")
    except tf.errors.InvalidArgumentError:
        return False
    return True


@pytest.mark.parametrize("setting", ["", "0", "1"])
def test_onednn_is_found_by_what_tensorflow_does_and_not_by_the_variable(setting, monkeypatch):
    expected = pools_channels_first()
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", setting)
    assert backend.runs_onednn() == expected
    assert tf.function(backend.runs_onednn, autograph=False)() == expected  # as a model first asks


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize(
    ("missing", "slow"), [(["X86_V4"], True), (["AVX512_SKX"], True), (["AVX512_SPR"], False), ([], False)]
)
def test_the_detour_is_for_onednn_without_avx512(onednn, missing, slow, monkeypatch):
    monkeypatch.setattr(np, "show_config", lambda _: {"SIMD Extensions": {"not found": missing}})
    monkeypatch.setattr(backend, "runs_onednn", lambda: onednn)
    assert backend.convolves_faster_in_3d.__wrapped__() == (onednn and slow)


def test_no_convolution_misses_the_detour(monkeypatch):
    monkeypatch.setattr("prednet_tf.network.convolution.convolves_faster_in_3d", lambda: True)
    layer, classifier = PredNet((3, 2)), pcn.LocalPCN("2", cycles=1, stem=True)

    def run(frames):
        return layer(frames[:, None]), classifier(frames)

    graph = tf.function(run, autograph=False).get_concrete_function(tf.zeros((1, 8, 8, 3))).graph
    kinds = {operation.type for operation in graph.get_operations()}
    assert {kind for kind in kinds if "Conv" in kind} == {"Conv3D", "Conv3DBackpropInputV2"}
