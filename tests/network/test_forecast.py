import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prednet_tf import InputError, PredNetModel
from prednet_tf.network.reader import CHUNK
from tests import oracle
from tests.helpers import close, random_clips, randomize

CLIPS = random_clips(3, CHUNK + 8, 5, 6, 3)


@pytest.fixture(scope="module")
def plain():
    return randomize(PredNetModel.from_settings(stack_sizes=(3, 4)))


@pytest.fixture(scope="module")
def tuned():
    return randomize(PredNetModel.from_settings(stack_sizes=(3, 4), extrap_start_time=2))


def padded(clips, frames=1):
    return np.pad(clips, [(0, 0), (0, frames), (0, 0), (0, 0), (0, 0)])


@pytest.mark.parametrize("shown", [1, 4, CHUNK + 1])
def test_a_forecast_takes_each_prediction_for_the_true_frame(plain, shown):
    clips = CLIPS[:, :shown]
    for _ in range(3):
        following = oracle.run(plain.get_weights(), padded(clips), 2)["Ahat0"][:, -1:]
        clips = np.concatenate([clips, following], axis=1)
    close(plain.forecast(CLIPS[:, :shown], 3, batch_size=2), clips[:, shown:])


def test_a_tuned_model_sees_every_frame_and_then_extrapolates_as_the_original(tuned):
    horizon = CHUNK + 2
    expected = oracle.run(tuned.get_weights(), padded(CLIPS[:, :5], horizon), 2, extrap_start_time=5)
    close(tuned.forecast(CLIPS[:, :5], horizon), expected["Ahat0"][:, 5:], 1e-4)


def test_output_0_is_never_fed_back(tuned):
    pixels = (CLIPS[:, :1] * 255).astype("uint8")
    twice = padded(pixels.repeat(2, axis=1) / 255, 2)
    expected = oracle.run(tuned.get_weights(), twice, 2, extrap_start_time=2)["Ahat0"]
    close(tuned.forecast(pixels, 3), expected[:, 1:])


@pytest.fixture(scope="module")
def whole(plain):
    expected = oracle.run(plain.get_weights(), CLIPS[:1], 2)
    return expected, plain.forecast(CLIPS[:1], 2)


@given(st.sets(st.integers(1, CLIPS.shape[1] - 1), max_size=5))
def test_chunks_agree_with_one_long_call_wherever_they_are_cut(plain, whole, cuts):
    expected, forecast = whole
    chunks = list(plain.reader(("Ahat0", "E1")).follow(np.split(CLIPS[:1], sorted(cuts), axis=1), horizon=2))
    close(np.concatenate([chunk["E1"] for chunk in chunks[:-1]], axis=1), expected["E1"])
    close(chunks[-1]["Ahat0"], forecast)


def test_a_horizon_must_be_positive(plain):
    with pytest.raises(InputError, match="horizon must be a whole number of at least 1; got 0"):
        plain.forecast(CLIPS, 0)


@pytest.mark.slow
def test_forecasts_of_a_moving_square_keep_moving():
    def squares(corner, speed, length):
        square = np.pad(np.ones((4, 4, 1), "float32"), [(0, 12), (0, 12), (0, 0)])
        return [np.roll(square, corner + speed * time, (0, 1)) for time in range(length)]

    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = PredNetModel.from_settings(stack_sizes=(1,), R_stack_sizes=(16,))
    model.compile(keras.optimizers.Adam(1e-2))
    for _ in range(400):
        model.train_on_batch(
            np.array([squares(*rng.integers([[0], [-1]], [[16], [2]], (2, 2)), 6) for _ in range(4)])
        )
    for speed, left in ((1, 1), (-1, 11)):
        clip = np.array(squares(np.array([6, left]), np.array([0, speed]), 8))
        columns = model.forecast(clip[None, :5], 3)[0].sum(axis=(1, 3))
        close(columns @ np.arange(16) / columns.sum(axis=1), left + 1.5 + speed * np.arange(5, 8), 0.75)
