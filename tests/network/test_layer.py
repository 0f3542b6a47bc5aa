import keras
import numpy as np
import pytest
import tensorflow as tf

from prednet_tf import Cell, Connectivity, InputError, PredNet, PredNetModel, load, save
from tests import oracle
from tests.helpers import close, random_clips, randomize

CLIPS = random_clips(2, 5, 8, 10, 3)


def make(**options):
    defaults = {"stack_sizes": (3, 4, 5), "output_mode": "prediction", "return_sequences": True}
    return randomize(PredNet(**defaults | options))


def expected(layer, clips=CLIPS, **options):
    return oracle.run(layer.get_weights(), clips, len(layer.stack_sizes), **options)


@pytest.mark.parametrize(
    ("stack_sizes", "shape"),
    [((1,), (1, 3, 5, 4, 1)), ((4, 2, 3, 2, 2), (2, 3, 9, 21, 4)), ((2, 3, 3), (1, 1, 1, 1, 2))],
)
def test_any_depth_size_and_channel_count(stack_sizes, shape):
    layer, clips = make(stack_sizes=stack_sizes), random_clips(*shape)
    close(layer(clips), expected(layer, clips)["Ahat0"])


def test_even_filters_and_other_activations():
    layer = make(
        A_filt_sizes=(2, 4),
        Ahat_filt_sizes=(4, 2, 1),
        R_filt_sizes=(4, 5, 2),
        pixel_max=None,
        error_activation="softplus",
        A_activation=keras.ops.sin,
        LSTM_activation="relu",
        LSTM_inner_activation="sigmoid",
        output_mode="E1",
    )
    units = expected(
        layer,
        pixel_max=None,
        error_activation=lambda x: np.logaddexp(x, 0),
        A_activation=np.sin,
        LSTM_activation=oracle.relu,
        LSTM_inner_activation=lambda x: 1 / (1 + np.exp(-x)),
    )
    close(layer(CLIPS), units["E1"])


def test_defaults_give_the_last_steps_errors():
    layer = randomize(PredNet((3, 4)))
    units = expected(layer)
    close(layer(CLIPS), np.stack([units[name][:, -1].mean(axis=(1, 2, 3)) for name in ("E0", "E1")], axis=1))


def test_go_backwards_and_unroll():
    layer = make(go_backwards=True, unroll=True)
    close(layer(CLIPS), expected(layer, CLIPS[:, ::-1])["Ahat0"])


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_unsigned_pixels_are_scaled_by_their_maximum(dtype):
    layer, top = make(), np.iinfo(dtype).max
    pixels = (CLIPS * top).astype(dtype)
    close(layer(pixels), expected(layer, pixels / top)["Ahat0"])


@pytest.mark.parametrize(
    "options", [{}, {"extrap_start_time": 3}, {"cell": "gru"}, {"data_format": "channels_first"}], ids=str
)
def test_steps_chunks_and_stateful_calls_equal_one_call(options):
    layer = make(**options, return_state=True)
    clips = np.moveaxis(CLIPS, -1, 2) if "data_format" in options else CLIPS
    whole, *last = layer(clips)

    head, *carried = layer(clips[:, :2])
    tail, *_ = layer(clips[:, 2:], initial_state=carried)
    close(np.concatenate([head, tail], axis=1), whole)

    state = layer.get_initial_state(clips)
    for time in range(5):
        output, state = layer.step(clips[:, time], state)
        close(output, whole[:, time])
    for stepped, returned in zip(state.flatten(), last, strict=True):
        close(stepped, returned)

    stateful = layer.replace(stateful=True, return_state=False)
    model = keras.Sequential([keras.Input(batch_shape=(2, None, *clips.shape[2:])), stateful])
    close(np.concatenate([model.predict_on_batch(part) for part in (clips[:, :2], clips[:, 2:])], 1), whole)
    assert len(stateful.get_weights()) == len(layer.get_weights())
    stateful.reset_state()
    close(model.predict_on_batch(clips[:, :2]), head)


def test_the_states_parts_have_names():
    layer = make()
    _, state = layer.step(CLIPS[:, 0])
    units = expected(layer)
    close(state.representation[2], units["R2"][:, 0])
    close(state.error[1], units["E1"][:, 0])


@pytest.mark.parametrize("shape", [(5, 8, 10, 3), (None, None, None, 3)])
def test_functional_model_with_state_in_and_out_survives_keras_saving(shape, tmp_path):
    layer = make(return_state=True, extrap_start_time=7, connectivity=Connectivity("E", "E"), name="net")
    inputs = keras.Input(shape)
    _, *state = layer(inputs)
    keras.Model(inputs, layer(inputs, initial_state=state)[0]).save(tmp_path / "twice.keras")
    model = keras.saving.load_model(tmp_path / "twice.keras")
    assert model.get_layer("net").get_config() == layer.get_config()
    units = expected(layer, np.tile(CLIPS, (1, 2, 1, 1, 1)), extrap_start_time=7, connectivity=("E", "E"))
    close(model.predict(CLIPS, verbose=0), units["Ahat0"][:, 5:])


@pytest.mark.parametrize("mode", ["prediction", "error", "all", "R1", "E2", "A1", "Ahat2"])
@pytest.mark.parametrize("data_format", ["channels_last", "channels_first"])
def test_symbolic_shapes_are_the_real_ones(mode, data_format):
    layer = make(output_mode=mode, data_format=data_format, return_state=True, extrap_start_time=2)
    clips = random_clips(2, 2, 3, 7, 3)
    symbolic = layer(keras.Input(batch_shape=clips.shape))
    assert [(x.shape, x.dtype) for x in symbolic] == [(tuple(x.shape), x.dtype) for x in layer(clips)]


@pytest.mark.parametrize("jit_compile", [False, True])
def test_trains_in_the_originals_functional_model(jit_compile):
    layer = make(stack_sizes=(3, 4), output_mode="error")
    inputs = keras.Input(CLIPS.shape[1:])
    model = keras.Model(inputs, keras.ops.mean(layer(inputs)[:, 1:, :1], axis=1))
    model.compile("adam", "mae", jit_compile=jit_compile)
    start = oracle.loss(expected(layer), [1])
    losses = [model.train_on_batch(CLIPS, np.zeros((2, 1))) for _ in range(3)]
    close(losses[0], start)
    assert losses[2] < losses[0]


def test_transposed_upsampling_starts_as_nearest():
    nearest, transposed = make(), PredNet((3, 4, 5), upsampling="transposed", output_mode="prediction")
    transposed.set_weights(nearest.get_weights() + transposed.get_weights()[-4:])
    close(transposed(CLIPS), nearest(CLIPS)[:, -1])


def test_each_gate_starts_with_its_own_glorot_limit():
    weights = PredNet((3, 48)).named_weights
    limit = np.sqrt(6 / (9 * 144 + 9 * 48))
    for gate in "cfio":
        assert 0.99 * limit < np.abs(weights[f"{gate}_1_kernel"].numpy()).max() <= limit * (1 + 1e-6)
        assert not weights[f"{gate}_1_bias"].numpy().any()
    assert not np.array_equal(weights["i_1_kernel"], weights["f_1_kernel"])


class Leaky(Cell):
    stages = (("c",),)

    def __init__(self, rate):
        self.rate = rate

    def update(self, stages, hidden, memory, activation):
        return hidden + self.rate * (stages[0](hidden)[0] - hidden), None

    def get_config(self):
        return {"rate": self.rate}


def test_a_users_cell_runs_and_loads_once_it_is_known(tmp_path):
    layer = make(stack_sizes=(3,), cell=Leaky(0.25), output_mode="R0")
    close(layer(CLIPS)[0, 0, 0, 0], 0.25 * np.tanh(layer.named_weights["c_0_bias"].numpy()))
    with pytest.warns(UserWarning, match="will not load by itself"):
        save(layer, tmp_path / "leaky.h5")
    with pytest.raises(InputError, match=r"'Leaky'.*cell="):
        load(tmp_path / "leaky.h5")
    with keras.saving.custom_object_scope({"Leaky": Leaky}):
        close(load(tmp_path / "leaky.h5")(CLIPS), PredNetModel(layer)(CLIPS), 0)


def test_keras_3s_hard_sigmoid_never_comes_back_as_the_originals():
    config = make(LSTM_inner_activation=keras.activations.hard_sigmoid).get_config()
    with pytest.raises(TypeError, match="LSTM_inner_activation must be"):
        PredNet.from_config(config)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stack_sizes": ()}, "at least one level"),
        ({"stack_sizes": 3}, "stack_sizes must be a sequence"),
        ({"stack_sizes": (3, 0)}, "at least 1; got 0"),
        ({"A_filt_sizes": (3, 3, 3)}, "A_filt_sizes needs 2 entries"),
        ({"output_mode": "R3"}, "output_mode must be one of.*'R3'"),
        ({"connectivity": "rao"}, "lotter, rbp, hybrid; got 'rao'"),
        ({"upsampling": "bilinear"}, "nearest, transposed"),
        ({"cell": "rnn"}, "lstm, gru"),
        ({"pixel_max": 0}, "pixel_max must be a positive"),
        ({"A_activation": "rleu"}, "A_activation.*'rleu'"),
        ({"extrap_start_time": -1}, "extrap_start_time"),
        ({"data_format": "NHWC"}, "data_format"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


def test_bad_inputs_are_named():
    layer = make()
    with pytest.raises(ValueError, match=r"takes 3 channels.*has 1"):
        layer(CLIPS[..., :1])
    with pytest.raises(ValueError, match="batch, time, height, width, channels"):
        layer(CLIPS[0])
    with pytest.raises(ValueError, match="floats or unsigned integers; got int"):
        layer(CLIPS.astype("int32"))
    with pytest.raises(ValueError, match="need a state of shapes"):
        layer(CLIPS, initial_state=layer.get_initial_state(CLIPS[:1]).flatten())
    with pytest.raises(ValueError, match="fixed batch"):
        make(stateful=True)(keras.Input(CLIPS.shape[1:]))
    with pytest.raises(InputError, match="has 34 arrays; got 33"):
        layer.set_weights(layer.get_weights()[1:])
    with pytest.raises(AttributeError, match=r"replace\(extrap_start_time"):
        layer.extrap_start_time = 2


def test_step_follows_new_weights_and_gives_their_gradients():
    layer, frames = make(stack_sizes=(3, 2)), CLIPS[:, :2]
    layer.step(frames[:, 0])
    layer.set_weights([0.5 * array for array in layer.get_weights()])
    with tf.GradientTape(persistent=True) as tape:
        stepped = layer.step(frames[:, 1], layer.step(frames[:, 0])[1])[0]
        called = layer(frames)[:, 1]
    close(stepped, expected(layer, frames)["Ahat0"][:, 1])
    kernel = layer.named_weights["a_0_kernel"]
    reference = tape.gradient(called, kernel)
    assert np.any(reference)
    close(tape.gradient(stepped, kernel), reference)


def test_the_originals_attributes_and_config_keys_are_taken():
    assert PredNet((3, 2), implementation=0, batch_input_shape=[None, 10, 3, 8, 8]).nb_layers == 2


def test_a_mask_is_refused_rather_than_ignored_but_its_model_opens(tmp_path):
    layer, inputs = make(stack_sizes=(3,)), keras.Input(CLIPS.shape[1:])
    keras.Model(inputs, layer(keras.layers.Masking()(inputs))).save(tmp_path / "masked.keras")
    model = keras.models.load_model(tmp_path / "masked.keras")
    close(model.layers[-1](CLIPS), layer(CLIPS))
    for call in (model, model.predict_on_batch):
        with pytest.raises(InputError, match="cannot skip masked steps"):
            call(CLIPS)


def test_step_runs_within_a_graph():
    layer = make(stack_sizes=(3, 2))
    second = tf.function(lambda clips: layer.step(clips[:, 1], layer.step(clips[:, 0])[1])[0])
    close(second(CLIPS), expected(layer)["Ahat0"][:, 1])
