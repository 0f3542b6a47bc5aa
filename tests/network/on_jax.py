"""Checks for a process of their own, since Keras fixes its backend at import."""

import sys
from unittest import mock

sys.modules["tensorflow"] = None  # importing it now fails

import keras
import numpy as np

from benchmarks import speed
from prednet_tf import load
from tests import oracle
from tests.helpers import REFERENCE, close, random_clips, randomize


def reference():
    expected = np.load(REFERENCE / "lotter/expected.npz")
    model = load(REFERENCE / "lotter/weights.hdf5", keep_channels_alive=False, recompute=True)
    close(model.predict(expected["frames"], verbose=0), expected["prediction"])
    close(model.features(expected["frames"], ["E2"])["E2"], expected["E2"])
    close(model.prednet.replace(output_mode="all")(expected["frames"]), expected["all"])
    close(model.stream().push(expected["frames"][0, 0]), expected["prediction"][0, 1])
    close(model.prednet.step(expected["frames"][:, 0])[0], expected["prediction"][:, 0])
    model.compile(optimizer="adam")
    close([model.train_on_batch(expected["frames"]) for _ in range(5)], expected["adam_losses"])


def motion_and_winograd():
    clips = random_clips(1, 3, 6, 7, 3)
    moving = randomize(speed.PredNetModel.from_settings(stack_sizes=(3, 2), motion=True))
    moving.compile(optimizer="adam")
    units = oracle.run(moving.get_weights(), clips, 2, motion=True)
    # With the loop that a GPU would train by.
    with mock.patch("prednet_tf.network.layer.trains_faster_unrolled", return_value=False):
        close(moving.train_on_batch(clips), oracle.loss(units, [1]))

    # Wide enough for Winograd, beside the benchmark's baseline.
    clips = random_clips(1, 3, 6, 8, 3)
    ours = randomize(speed.PredNetModel.from_settings(stack_sizes=(3, 48), keep_channels_alive=False))
    textbook = speed.TextbookPredNet(ours.prednet.architecture, ours.layer_loss_weights)
    textbook.set_weights(ours.get_weights())
    close(ours.predict_on_batch(clips), oracle.run(ours.get_weights(), clips, 2)["Ahat0"], 1e-4)
    for each in (ours, textbook):
        each.compile(keras.optimizers.SGD(1.0))
        each.train_on_batch(clips)
    for actual, plain in zip(ours.get_weights(), textbook.get_weights(), strict=True):
        close(actual, plain)


assert keras.backend.backend() == "jax"
globals()[sys.argv[1]]()
