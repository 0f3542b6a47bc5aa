import keras
import numpy as np
import pytest
import tensorflow as tf

from benchmarks.textbook import TextbookPredNet
from prednet_tf import InputError, PredNet, PredNetModel
from prednet_tf.network.presets import PRESETS
from tests import oracle
from tests.helpers import close, random_clips, randomize

CLIPS = random_clips(6, 3, 8, 8, 3)
# Lotter et al. (2017) and the survey's Table 3, whose 125,523 is a misprint.
PARAMETERS = {
    **dict.fromkeys(["kitti", "kitti_lall"], 6_915_948),
    **dict.fromkeys(["pred1", "pred2"], 103_020),
    **dict.fromkeys(["rb1", "rb2", "rb5"], 65_799),
    **dict.fromkeys(["rb3_gru", "rb4_gru"], 125_253),
    **dict.fromkeys(["rb6", "rb7"], 9_951),
    "rb3": 162_641,
}


def small(**options):
    return PredNetModel.from_settings(stack_sizes=(3, 4), **options)


def frame_bias(model):
    return model.prednet.named_weights["ahat_0_bias"]


def test_presets_have_the_published_parameter_counts():
    published = [name for name in PRESETS if not name.startswith("plus")]  # test_motion.py sizes our own
    assert {name: PredNetModel.from_preset(name).count_params() for name in published} == PARAMETERS
    assert PredNetModel.from_preset("rb2", connectivity="hybrid").count_params() == 66_447


def test_a_connectivity_leaves_the_cap_alone():
    assert PredNetModel.from_preset("pred2", connectivity="rbp").prednet.pixel_max == 1
    assert PredNetModel.from_preset("rb2", connectivity="lotter").prednet.pixel_max is None


def test_ignores_the_layers_output_settings():
    layer = randomize(PredNet((3, 4), output_mode="E1", data_format="channels_first", return_state=True))
    close(PredNetModel(layer).predict(CLIPS, verbose=0), oracle.run(layer.get_weights(), CLIPS, 2)["Ahat0"])


def test_one_model_takes_any_batch_length_and_frame_size():
    model = randomize(small())
    model.compile("adam")
    for shape in [(2, 3, 8, 8), (1, 5, 8, 8), (3, 2, 7, 3)]:
        clips = random_clips(*shape, 3)
        units = oracle.run(model.get_weights(), clips, 2)
        close(model.predict_on_batch(clips), units["Ahat0"])
        close(model.evaluate(clips, verbose=0), oracle.loss(units, [1]))
        close(model.train_on_batch(clips), oracle.loss(units, [1]))


@pytest.mark.parametrize("alive", [True, False])
def test_a_dead_channel_gets_a_gradient_only_if_kept_alive(alive):
    model = randomize(small(keep_channels_alive=alive))
    frame_bias(model).assign([-50, 0.3, 0.3])
    loss = oracle.loss(oracle.run(model.get_weights(), CLIPS, 2), [1])
    model.compile(keras.optimizers.SGD(1.0), run_eagerly=True)
    close(model.train_on_batch(CLIPS), loss)
    # The loss is half the mean absolute error, and the channel is a third of the pixels.
    close(frame_bias(model).numpy()[0], -50 + (1 / 6 if alive else 0))


@pytest.mark.parametrize(
    "train",
    [
        lambda model, clips: model.train_on_batch(clips),
        lambda model, clips: model.fit(clips, verbose=0),
        lambda model, clips: model.fit(tf.data.Dataset.from_tensor_slices(clips).batch(2), verbose=0),
        lambda model, clips: model.fit((clips[n : n + 2] for n in (0, 2, 4)), verbose=0, shuffle=False),
    ],
    ids=["train_on_batch", "array", "dataset", "generator"],
)
def test_fresh_weights_start_at_the_mean_pixel(train):
    clips = (CLIPS * [255, 100, 20]).astype("uint8")
    model = PredNetModel.from_settings(stack_sizes=(3,))
    model.compile(keras.optimizers.SGD(0.0))
    train(model, clips)
    close(frame_bias(model), clips.mean(axis=(0, 1, 2, 3)) / 255)


def test_trained_weights_and_the_originals_recipe_keep_their_bias():
    for model in (randomize(small()), small(keep_channels_alive=False)):
        before = frame_bias(model).numpy()
        model.start_from_data([CLIPS])
        close(frame_bias(model), before, 0)


@pytest.mark.parametrize("connectivity", ["lotter", "rbp", "hybrid"])
def test_the_benchmarks_baseline_computes_the_same(connectivity):
    model = randomize(small(connectivity=connectivity, layer_loss_weights=(1, 0.5)))
    baseline = TextbookPredNet(model.prednet.architecture, model.layer_loss_weights)
    baseline.set_weights(model.get_weights())
    close(baseline(CLIPS), model(CLIPS))
    close(baseline.losses, model.losses)


@pytest.mark.parametrize("weights", [(1,), (0, 0), (1, -1), (1, float("nan")), "10"])
def test_bad_loss_weights(weights):
    with pytest.raises(InputError, match="layer_loss_weights needs 2 numbers"):
        small(layer_loss_weights=weights)


def test_bad_calls_are_named():
    model = small()
    model.compile("adam")
    with pytest.raises(InputError, match=r"R0, E0.*got 'R2'"):
        model.features(CLIPS, ["R2"])
    with pytest.raises(ValueError, match="at least 2 frames"):
        model.train_on_batch(CLIPS[:, :1])
    with pytest.raises(InputError, match=r"kitti, kitti_lall.*'pred9'"):
        PredNetModel.from_preset("pred9")
    with pytest.raises(InputError, match="stack_sizes must be a sequence"):
        PredNetModel.from_preset("pred2", stack_sizes=3)
    with pytest.raises(InputError, match="no batches"):
        model.forecast(iter([]))


def test_floats_up_to_255_are_refused_before_they_change_anything():
    model = small()
    model.compile("adam")
    for call in (model.fit, model.predict, model.evaluate, lambda clips: model.stream().push(clips[0, 0])):
        with pytest.raises(InputError, match="pixel_max is 1"):
            call(CLIPS * 255)
    assert model.is_fresh
    fading_in = CLIPS * np.float32([0, 100, 255])[:, None, None, None]
    for each in (model, small(unroll=True)):
        with pytest.raises(InputError, match="pixel_max is 1"):
            each.predict(fading_in)


def test_a_loss_without_targets_is_explained():
    model = small()
    model.compile("adam", "mean_absolute_error")
    with pytest.raises(InputError, match="brings its own loss"):
        model.fit(CLIPS, verbose=0)


def test_lists_of_clips_and_generators_of_batches_work_like_arrays():
    model = randomize(small())
    expected = oracle.run(model.get_weights(), CLIPS, 2)
    for make in (lambda: list(CLIPS), lambda: (CLIPS[n : n + 3] for n in (0, 3))):
        close(model.predict(make(), verbose=0), expected["Ahat0"])
        close(model.features(make(), ["R1"])["R1"], expected["R1"])


def moving_squares(rng, count):
    clips = np.zeros((count, 8, 32, 32, 3), "float32")
    for clip in clips:
        for colour in [(1, 1, 1), (1, 1, 0), (0, 0, 1)]:
            start, speed = rng.integers(7, 20, 2), rng.integers(-1, 2, 2)
            for time, frame in enumerate(clip):
                row, column = start + speed * time
                frame[row : row + 6, column : column + 6] = colour
    return clips


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_coloured_squares_over_black_keep_every_channel(seed):
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    model = PredNetModel.from_preset("pred2")
    model.compile("adam")
    model.fit(moving_squares(rng, 4 * 500), verbose=0)
    unseen = moving_squares(rng, 32)
    predicted, actual = model.predict(unseen, verbose=0)[:, 2:], unseen[:, 2:]
    for channel in range(3):
        lit = actual[..., channel] == 1
        assert predicted[..., channel][lit].mean() > 0.5
        assert predicted[..., channel][~lit].mean() < 0.05


def test_pixels_from_minus_one_are_refused_but_noise_is_not():
    model, clips = PredNetModel.from_settings(stack_sizes=(3,)), random_clips(2, 3, 8, 8, 3)
    for call in (model.predict_on_batch, lambda clips: model.stream().push(clips[:, 0])):
        with pytest.raises(InputError, match="never negative"):
            call(2 * clips - 1)
    noise = np.random.default_rng(0).normal(0, 0.3, clips.shape).astype("float32")  # on black
    assert model.predict_on_batch(noise).min() == 0


def test_a_misspelt_argument_is_named():
    with pytest.raises(InputError, match="conectivity"):
        PredNetModel.from_preset("pred2", conectivity="rbp")


def test_a_refused_fit_leaves_the_weights_fresh():
    model = PredNetModel.from_settings(stack_sizes=(3,))
    model.compile("adam")
    with pytest.raises(InputError, match="never negative"):
        model.fit(2 * random_clips(2, 3, 8, 8, 3) - 1, verbose=0)
    assert model.is_fresh


@pytest.mark.parametrize("blank", [0, -1])
def test_floats_up_to_255_are_refused_if_either_end_is_black(blank):
    clips = 255 * random_clips(2, 3, 8, 8, 3)
    clips[:, blank] = 0
    with pytest.raises(InputError, match="Divide them"):
        PredNetModel.from_settings(stack_sizes=(3,)).predict_on_batch(clips)


def test_a_subclass_may_build_its_own_layers_at_the_first_step():
    class Headed(PredNetModel):
        def call(self, clips, training=False):
            predictions = super().call(clips, training)
            self.add_loss(keras.ops.mean(self.head(predictions)))
            return predictions

    model = Headed(PredNetModel.from_settings(stack_sizes=(3,)).prednet)
    model.head = keras.layers.Dense(1)
    model.compile(keras.optimizers.SGD(0.5))
    model.train_on_batch(random_clips(2, 3, 8, 8, 3))
    close(model.head.bias, [-0.5])
