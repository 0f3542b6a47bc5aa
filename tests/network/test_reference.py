"""Every array that the original programs wrote, at the tolerances of a float32 rewrite."""

import json

import numpy as np
import pytest
import tensorflow as tf

from prednet_tf import load
from tests import oracle
from tests.helpers import CASES, REFERENCE, close

TRAINED = [case for case in CASES if case != "lotter_theano"]
# Keras 2.2.4's Adam reads its step counter in a race with the increment, so that its bias correction
# starts from step 1 or from step 2, differently from run to run. These two were recorded from step 2.
ADAM_ONE_AHEAD = {"lotter_channels_first", "lotter_extrapolating"}


def open_case(case):
    model = load(REFERENCE / case / "weights.hdf5", keep_channels_alive=False)
    return model, dict(np.load(REFERENCE / case / "expected.npz"))


@pytest.mark.parametrize("case", CASES)
def test_layer_matches_every_output_mode(case):
    model, expected = open_case(case)
    config = json.loads((REFERENCE / case / "model.json").read_text())["config"]["layers"][1]["config"]
    first = config["data_format"] == "channels_first"
    clips = (expected.pop("frames") / 255).astype("float32")
    modes = [key for key in expected if "loss" not in key and not key.startswith("grad")]
    assert {"prediction", "error"} <= set(modes)
    for mode in modes:
        layer = model.prednet.replace(output_mode=mode, data_format=config["data_format"])
        output = np.asarray(layer(np.moveaxis(clips, -1, 2) if first else clips))
        close(np.moveaxis(output, 2, -1) if first and output.ndim == 5 else output, expected[mode])


@pytest.mark.parametrize("case", CASES)
def test_model_matches_predictions_and_features(case):
    model, expected = open_case(case)
    close(model.predict(expected["frames"], verbose=0), expected["prediction"])
    units = [unit for unit in model.prednet.architecture.units() if unit in expected] or ["Ahat0"]
    for unit, activity in model.features(expected["frames"], units).items():
        close(activity, expected.get(unit, expected["prediction"]))
    if "layer_loss_weights" in expected:
        close(model.layer_loss_weights, expected["layer_loss_weights"], 1e-7)


@pytest.mark.parametrize("case", TRAINED)
def test_loss_gradients_and_adam(case):
    model, expected = open_case(case)
    with tf.GradientTape() as tape:  # eagerly, since Adam's steps below trace the same gradient
        loss = model.compute_loss(expected["frames"], None, model(expected["frames"]))
    gradients = tape.gradient(loss, model.trainable_weights)
    close(loss, expected["loss"], 1e-6)
    assert len(gradients) == sum(key.startswith("grad") for key in expected)
    for index, gradient in enumerate(gradients):
        close(gradient, expected[f"grad_{index:02}"], 1e-6)
    model.compile(optimizer="adam")
    model.optimizer.iterations.assign(int(case in ADAM_ONE_AHEAD))
    close([model.train_on_batch(expected["frames"]) for _ in range(5)], expected["adam_losses"])


@pytest.mark.parametrize("case", CASES)
def test_the_oracle_itself_matches_the_original(case):
    model, expected = open_case(case)
    settings = {key: model.settings[key] for key in ("connectivity", "pixel_max", "extrap_start_time")}
    units = oracle.run(
        model.get_weights(), expected["frames"] / 255, len(model.layer_loss_weights), **settings
    )
    close(units["Ahat0"], expected["prediction"])
