"""The same numbers by every way of running: wide, long, streamed, recomputed, in 16 bits, by XLA and JAX."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from benchmarks.textbook import TextbookPredNet
from prednet_tf import InputError, PredNetModel
from prednet_tf.network.circuit import Circuit
from prednet_tf.network.reader import CHUNK
from tests import oracle
from tests.helpers import FIXTURES, close, random_clips, randomize

CLIPS = random_clips(2, 4, 10, 13, 3)
WIDE = {"stack_sizes": (3, 48, 96), "layer_loss_weights": (1, 0.1, 0.1)}  # wide enough for Winograd


def make(**options):
    return randomize(
        PredNetModel.from_settings(**{"stack_sizes": (3, 4), "keep_channels_alive": False} | options)
    )


def loss_and_gradient(model, clips=CLIPS, **options):
    before = model.get_weights()
    model.compile(keras.optimizers.SGD(1.0), **options)
    loss = model.train_on_batch(clips)
    return loss, np.concatenate(
        [(old - new).ravel() for old, new in zip(before, model.get_weights(), strict=True)]
    )


def textbook_twin(model):
    twin = TextbookPredNet(model.prednet.architecture, model.layer_loss_weights)
    twin.set_weights(model.get_weights())
    return twin


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    "variant", [{}, {"connectivity": "rbp", "cell": "gru"}, {"upsampling": "transposed"}], ids=str
)
def test_wide_models_match_the_oracle(variant):
    model = make(**WIDE, **variant)
    close(model.predict_on_batch(CLIPS), oracle.run(model.get_weights(), CLIPS, 3, **variant)["Ahat0"], 5e-4)


@pytest.mark.parametrize("recompute", [False, True])
def test_wide_models_have_the_plain_gradient(recompute):
    model = make(**WIDE, recompute=recompute)
    clips = random_clips(2, 4, 12, 20, 3)
    plain_loss, plain_gradient = loss_and_gradient(textbook_twin(model), clips, run_eagerly=True)
    loss, gradient = loss_and_gradient(model, clips)
    close(loss, plain_loss)
    assert relative_error(gradient, plain_gradient) < 1e-3


def test_the_full_size_model_stays_near_the_plain_result():
    # Two clips, since the textbook's convolutions of one can take hours: see convolves_faster_in_3d.
    model, clips = make(stack_sizes=(3, 48, 96, 192)), random_clips(2, 10, 128, 160, 3)
    close(model.predict_on_batch(clips), textbook_twin(model)(clips), 5e-4)


def test_recomputing_while_extrapolating_changes_no_gradient():
    _, kept = loss_and_gradient(make(extrap_start_time=2), run_eagerly=True)
    close(loss_and_gradient(make(extrap_start_time=2, recompute=True))[1], kept, 1e-6)


def test_bfloat16_follows_float32():
    full, half = make(**WIDE), make(**WIDE, dtype="mixed_bfloat16")
    predictions = half.predict_on_batch(CLIPS)
    assert predictions.dtype == half.get_weights()[0].dtype == "float32"
    assert 0 < relative_error(predictions, np.asarray(full(CLIPS))) < 0.03
    assert relative_error(loss_and_gradient(half)[1], loss_and_gradient(full, run_eagerly=True)[1]) < 0.2


def test_xla_gives_the_same_training_step():
    close(
        loss_and_gradient(make(), jit_compile=True)[1], loss_and_gradient(make(), run_eagerly=True)[1], 1e-6
    )


def test_new_lengths_and_short_batches_are_not_traced_again(monkeypatch):
    model, traces, run = make(), [], Circuit.run
    monkeypatch.setattr(Circuit, "run", lambda *args, **kwargs: traces.append(1) or run(*args, **kwargs))
    model.compile("adam")

    def use(clips):
        model.train_on_batch(clips)
        model.fit(clips, verbose=0)
        model.test_on_batch(clips)
        model.predict_on_batch(clips)
        model.features(clips, ["R1"])
        return len(traces)

    assert use(CLIPS) == use(CLIPS[:1]) == use(CLIPS[:, :2]) == use(np.tile(CLIPS, (2, 3, 1, 1, 1))) == 4


def test_long_clips_are_predicted_in_chunks_that_join_exactly():
    model, clips = make(extrap_start_time=CHUNK + 2), random_clips(3, CHUNK + 5, 4, 6, 3)
    expected = oracle.run(model.get_weights(), clips, 2, extrap_start_time=CHUNK + 2)
    close(model.predict(clips, batch_size=2), expected["Ahat0"])
    close(model.predict_on_batch(clips), expected["Ahat0"])
    close(model.features(tf.data.Dataset.from_tensor_slices(clips).batch(2), ["E1"])["E1"], expected["E1"])


def test_a_stream_predicts_the_next_frame_from_every_frame_given():
    model, pixels = make(extrap_start_time=2), (CLIPS * 255).astype("uint8")
    expected = oracle.run(model.get_weights(), pixels / 255, 2)["Ahat0"]
    stream = model.stream()
    close([stream.push(frame) for frame in pixels[0, :-1]], expected[0, 1:])
    with pytest.raises(InputError, match=r"shape \(10, 13, 3\); got \(2, 10, 13, 3\)"):
        stream.push(pixels[:, 0])
    stream.reset()
    close(stream.push(pixels[:, 0]), expected[:, 1])


@pytest.mark.parametrize("checks", ["reference", pytest.param("motion_and_winograd", marks=pytest.mark.slow)])
def test_jax_without_tensorflow(checks):
    result = subprocess.run(
        [sys.executable, "-m", "tests.network.on_jax", checks],
        cwd=FIXTURES.parents[1],
        env=os.environ | {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr[-3000:]
