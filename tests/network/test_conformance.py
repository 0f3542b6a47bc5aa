"""One suite for every connectivity x upsampling x cell, and for every other part."""

import itertools

import keras
import numpy as np
import pytest

from prednet_tf import Connectivity, PredNetModel, load, save
from prednet_tf.network.architecture import CUTS, UPSAMPLINGS
from prednet_tf.network.cells import CELLS
from prednet_tf.network.connectivity import CONNECTIVITIES
from prednet_tf.network.error_functions import ERROR_FUNCTIONS
from tests import oracle
from tests.helpers import close, random_clips, randomize

_CROSSED = [*itertools.product(CONNECTIVITIES, UPSAMPLINGS, ("lstm", "gru")), (("E", "E"), "nearest", "lstm")]
_PARTS = {
    "cell": CELLS.keys() - {"lstm", "gru"},
    "error_function": ERROR_FUNCTIONS.keys() - {"subtractive"},
    "cut": CUTS,
    "motion": [True],
}
_WIRINGS = itertools.cycle(zip(CONNECTIVITIES, ("transposed", "nearest", "nearest"), strict=True))
# Each further part is tried with one wiring, in turn.
VARIANTS = [dict(zip(("connectivity", "upsampling", "cell"), each, strict=True)) for each in _CROSSED] + [
    dict(zip(("connectivity", "upsampling"), next(_WIRINGS), strict=True)) | {setting: value}
    for setting, values in _PARTS.items()
    for value in sorted(values)
]
LOSS_WEIGHTS = (1, 0.3, 0.2)
CLIPS = random_clips(2, 4, 10, 13, 2)  # odd at some levels and even at others


def is_traced_by_default(variant):
    """Tracing takes eight times as long as running eagerly. These variants have every part between them."""
    crossed = tuple(variant.values())
    return crossed not in _CROSSED or crossed == ("rbp", "transposed", "gru")


def name_of(variant):
    return "-".join(map(str, variant.values()))


RUNS = [
    *(pytest.param(each, is_traced_by_default(each), id=name_of(each)) for each in VARIANTS),
    *(
        pytest.param(each, True, id=f"{name_of(each)}-traced", marks=pytest.mark.slow)
        for each in VARIANTS
        if not is_traced_by_default(each)
    ),
]


@pytest.fixture(params=VARIANTS, ids=name_of)
def variant(request):
    return request.param


@pytest.fixture
def model(variant):
    wiring = variant["connectivity"]
    model = PredNetModel.from_settings(
        stack_sizes=(2, 3, 4),
        R_stack_sizes=(3, 5, 2),
        R_filt_sizes=(3, 2, 3),
        layer_loss_weights=LOSS_WEIGHTS,
        keep_channels_alive=False,
        **variant | {"connectivity": wiring if isinstance(wiring, str) else Connectivity(*wiring)},
    )
    randomize(model)
    if variant.get("error_function") == "divisive":  # its errors are ten times as large at each level
        for name, weight in model.prednet.named_weights.items():
            weight.assign(weight * (1 if name.startswith("ahat") else 0.1))
    return model


@pytest.mark.parametrize(("variant", "traced"), RUNS)
def test_matches_the_oracle(model, variant, traced):
    expected = oracle.run(model.get_weights(), CLIPS, 3, **variant)
    model.reader(tuple(expected)).run_eagerly = not traced
    for unit, activity in model.features(CLIPS, list(expected)).items():
        # Motion found at an eighth of the size is rounded eight times as coarsely.
        close(activity, expected[unit], 8e-5 if "motion" in variant else 1e-5)


def test_output_t_depends_on_earlier_frames_only(model):
    changed = CLIPS.copy()
    changed[:, 1] = 1 - changed[:, 1]
    before, after = np.asarray(model(CLIPS)), np.asarray(model(changed))
    np.testing.assert_array_equal(before[:, :2], after[:, :2])
    assert np.abs(before[:, 2] - after[:, 2]).max() > 1e-3


def test_survives_saving(model, tmp_path):
    save(model, tmp_path / "model.h5")
    model.save(tmp_path / "model.keras")
    expected = model(CLIPS)
    for loaded in (load(tmp_path / "model.h5"), keras.saving.load_model(tmp_path / "model.keras")):
        assert loaded.settings == model.settings
        np.testing.assert_array_equal(loaded(CLIPS), expected)


@pytest.mark.parametrize(("variant", "traced"), RUNS)
def test_a_training_step_follows_the_oracles_gradient(model, variant, traced):
    def oracle_loss(arrays):
        return oracle.loss(oracle.run(arrays, CLIPS, 3, **variant), LOSS_WEIGHTS)

    start = [array.astype("float64") for array in model.get_weights()]
    model.compile(optimizer=keras.optimizers.SGD(1.0), run_eagerly=not traced)
    close(model.train_on_batch(CLIPS), oracle_loss(start))
    gradient = [old - new for old, new in zip(start, model.get_weights(), strict=True)]
    assert all(np.any(part) for part in gradient) or "cut" in variant
    rng = np.random.default_rng(1)
    direction = [rng.normal(size=array.shape) for array in start]
    up, down = (
        oracle_loss([a + e * d for a, d in zip(start, direction, strict=True)]) for e in (1e-8, -1e-8)
    )
    slope = sum(np.vdot(g, d) for g, d in zip(gradient, direction, strict=True))
    assert slope == pytest.approx((up - down) / 2e-8, rel=1e-3, abs=1e-5)
