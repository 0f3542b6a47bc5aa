"""The sizes of the survey's parts, and the upper levels' losses."""

import keras
import numpy as np
import pytest

from prednet_tf import InputError, PredNet, PredNetModel
from tests import oracle
from tests.helpers import close, random_clips, randomize

CLIPS = random_clips(2, 3, 6, 8, 2)


@pytest.mark.parametrize(
    ("preset", "cell", "count"),
    [
        ("rb2", "reduced_gate", 41_664),
        ("rb3", "reduced_gate", 99_169),
        ("pred2", "reduced_gate", 64_305),
        ("pred2", "subtractive", 103_020),
    ],
)
def test_parameter_counts(preset, cell, count):
    assert PredNetModel.from_preset(preset, cell=cell).count_params() == count


def test_an_inception_cell_has_its_published_size():
    units, inputs = 5, 3 * 5 + 2 * 2
    prediction = 2 * (9 * 3 * units + 1)
    assert (
        PredNet((2,), (units,), cell="inception").count_params() == 4 * units * (35 * inputs + 3) + prediction
    )


@pytest.mark.parametrize(("detach", "weigh"), [(True, False), (False, True), (True, True)])
def test_upper_losses_follow_the_oracles_gradient(detach, weigh):
    model = PredNetModel(
        randomize(PredNet((2, 3))), (1, 0.5), False, detach_targets=detach, precision_weighted=weigh
    )
    start = [array.astype("float64") for array in model.get_weights()]
    fixed = oracle.run(start, CLIPS, 2)
    lower, upper = (fixed[unit].mean(axis=(2, 3, 4)) for unit in ("E0", "E1"))
    precision = lower / (upper + 1e-4) if weigh else 1

    def loss(arrays):
        units = oracle.run(arrays, CLIPS, 2)
        error = np.abs(units["Ahat1"] - (fixed if detach else units)["A1"]).mean(axis=(2, 3, 4)) / 2
        return units["E0"][:, 1:].mean() + 0.5 * (precision * error)[:, 1:].mean()

    model.compile(keras.optimizers.SGD(1.0), run_eagerly=not (detach and weigh))  # one trace covers both
    close(model.train_on_batch(CLIPS), loss(start))
    gradient = [old - new for old, new in zip(start, model.get_weights(), strict=True)]
    up, down = (loss([a + e * g for a, g in zip(start, gradient, strict=True)]) for e in (1e-7, -1e-7))
    assert sum(np.vdot(g, g) for g in gradient) == pytest.approx((up - down) / 2e-7, rel=1e-3)


def test_weights_do_not_load_into_another_error_function(tmp_path):
    PredNetModel(PredNet((2, 3), error_function="divisive")).save_weights(tmp_path / "a.weights.h5")
    with pytest.raises((InputError, ValueError), match="another architecture"):
        PredNetModel(PredNet((2, 3))).load_weights(tmp_path / "a.weights.h5")
