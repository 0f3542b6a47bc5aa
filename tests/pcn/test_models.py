from dataclasses import replace

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf

from prednet_tf import InputError, pcn
from prednet_tf.pcn.architecture import preset_architecture
from tests.helpers import FIXTURES, close
from tests.pcn import oracle
from tests.pcn.helpers import random_model, rng_of, weights_of

IMAGES = rng_of(1).random((3, 7, 10, 2), dtype="float32")  # odd sides, before or after pooling
KINDS = ["global", "local"]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {"cycles": cycles}) for kind in KINDS for cycles in (0, 1, 3)),
        *((kind, {"cycles": 2, "tied": True}) for kind in KINDS),
        *((kind, {"cycles": 1, "layers": "80p 80"}) for kind in KINDS),  # wide enough for Winograd
        ("local", {"cycles": 1, "stem": True}),
    ],
    ids=str,
)
def test_the_update_rules_match_numpy(kind, settings):
    model = random_model(kind, **settings)
    logits, pairs = oracle.RULES[kind](
        weights_of(model), IMAGES, model.architecture.layers, settings["cycles"]
    )
    close(model(IMAGES), logits, 1e-4)
    for moments, expected in zip(model.trace(IMAGES).pairs, pairs, strict=True):
        assert len(moments) == settings["cycles"] + 1
        for ours, theirs in zip(moments[-1], expected[: 3 if settings["cycles"] else 2], strict=False):
            close(ours, theirs, 1e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_runs_any_number_of_cycles(kind):
    model = random_model(kind, cycles=1)
    for cycles in (0, 2):
        expected = oracle.RULES[kind](weights_of(model), IMAGES, "3 4p 5p", cycles)[0]
        close(model.trace(IMAGES, cycles).logits, expected, 1e-4)
    with pytest.raises(InputError, match="plain network has no feedback"):
        random_model(kind, cycles=0).trace(IMAGES, 1)


@pytest.mark.parametrize(("kind", "tied"), [("global", False), ("global", True), ("local", False)])
def test_gradients_match_finite_differences_of_the_oracle(kind, tied):
    model, labels, rng = random_model(kind, cycles=2, tied=tied), np.arange(3), rng_of(2)
    weights, options = weights_of(model), {"training": True} if kind == "local" else {}
    trainable = {name: weight.value for name, weight in model.named_weights.items() if weight.trainable}
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(
            tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(IMAGES, **options))
        )

    def moved(name, step):
        changed = weights | {name: weights[name] + step}
        return oracle.cross_entropy(oracle.RULES[kind](changed, IMAGES, "3 4p 5p", 2, **options)[0], labels)

    for name, gradient in tape.gradient(loss, trainable).items():
        way = rng.normal(size=gradient.shape)
        slope = (moved(name, 1e-7 * way) - moved(name, -1e-7 * way)) / 2e-7
        assert np.sum(gradient * way) == pytest.approx(slope, rel=2e-3, abs=1e-5), name


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("global-a", (72_218, 72_602, 144_170)),
        ("global-b", (72_506, 72_890, 144_746)),
        ("global-c", (287_850, 288_618, 575_178)),
        ("global-d", (1_147_082, 1_148_618, 2_293_130)),
        ("global-e", (2_326_730, 2_329_290, 4_653_450)),
        ("local-a", (80_944, 153_024)),
        ("local-b", (320_592, 607_600)),
        ("local-c", (2_587_792, 4_913_360)),
        ("local-d", (5_212_816, 9_898_192)),
        ("local-e", (9_334_824, 17_263_464)),
    ],
)
def test_the_presets_have_their_known_sizes(name, counts):
    whole = preset_architecture(name)
    forms = [replace(whole, cycles=0), *[replace(whole, tied=True)] * (len(counts) == 3), whole]
    assert tuple(form.parameters for form in forms) == counts
    equal = whole.plain_of_equal_size()
    assert equal.cycles == 0
    assert whole.parameters <= equal.parameters < 1.03 * whole.parameters


@pytest.mark.parametrize(("name", "count"), [("global-a", 144_170), ("local-a", 153_024)])
def test_a_fresh_model_starts_as_the_papers_do(name, count):
    model = pcn.from_preset(name)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == count
    weights = weights_of(model)
    for rate, value in {"a_2": 1, "b_2": 0.5}.items() if name == "global-a" else {"c_2": 0}.items():
        assert (weights[rate] == value).all()
    assert np.abs(weights["forward_6"]).max() == pytest.approx(1 / 24, rel=0.01)


def test_adapting_standardises_each_channel_and_spares_a_flat_one():
    model, images = random_model("global", cycles=0), (IMAGES * [255, 0]).astype("uint8")
    model.adapt(images)
    seen = np.asarray(model.trace(images).pairs[0][0].below)
    close([seen.mean((0, 1, 2)), seen.std((0, 1, 2))], [[0, 0], [1, 0]])


@pytest.mark.parametrize("kind", KINDS)
def test_models_survive_our_files_and_keras_own_and_bfloat16(kind, tmp_path):
    model = random_model(kind, class_names=["a", "b", "<c>"], preparation={"size": (7, 10)})
    pcn.save(model, tmp_path / "model.h5")
    model.save(tmp_path / "model.keras")
    for loaded in (pcn.load(tmp_path), keras.saving.load_model(tmp_path / "model.keras")):
        assert loaded.settings == model.settings
        close(loaded(IMAGES), model(IMAGES), 0)
    close(pcn.load(tmp_path, "mixed_bfloat16")(IMAGES), model(IMAGES), 0.1)
    with pytest.raises(ValueError, match=r"^(?!.*damaged).*half_float"):
        pcn.load(tmp_path, "half_float")


def test_keras_fit_trains_one():
    model, labels = pcn.LocalPCN("4p", classes=3, channels=2, cycles=1), np.arange(3)
    expected = oracle.local_pcn(weights_of(model), IMAGES, "4p", 1, training=True)[0]
    model.compile(keras.optimizers.SGD(0.1), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = model.fit(IMAGES, labels, epochs=3, verbose=0).history["loss"]
    assert losses[0] == pytest.approx(oracle.cross_entropy(expected, labels), abs=1e-5)
    assert losses[2] < losses[0]


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_still_open(kind):
    folder = FIXTURES / "pcn-format-1"
    stored = np.load(folder / "expected.npz")
    close(pcn.load(folder / f"{kind}.h5")(stored["images"]), stored[kind], 1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.attrs.update(format_version=2), "format version 2.*Upgrade"),
        (lambda file: file.attrs.update(format="prednet_tf"), "holds no PCN"),
        (lambda file: file.attrs.update(config="[]"), "is damaged"),
        (lambda file: file.pop("weights/a_1"), "is damaged"),
        (lambda file: file["weights/a_1"].write_direct(np.full(3, np.nan)), "a_1 holds NaN"),
    ],
)
def test_a_bad_file_is_refused(damage, message, tmp_path):
    (path := tmp_path / "model.h5").write_bytes((FIXTURES / "pcn-format-1/global.h5").read_bytes())
    with h5py.File(path, "r+") as file:
        damage(file)
    with pytest.raises(InputError, match=message):
        pcn.load(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": "16 0p"}, "layers must list"),
        ({"layers": [16, 32]}, "layers must list"),
        ({"layers": "90000 90000"}, "the limit is"),
        ({"cycles": -1}, "cycles must be"),
        ({"stem": True}, "Only the local"),
        ({"class_names": ["one"]}, "1 names for 10 classes"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        pcn.from_preset("global-a", **settings)


def test_images_without_their_channel_axis_are_refused():
    with pytest.raises(InputError, match=r"\(batch, height, width, 2\); got \(3, 7, 10\)"):
        random_model("global")(IMAGES[..., 0])


def test_floats_up_to_255_are_refused():
    model, bright = random_model("global", "2", cycles=0), 255 * IMAGES
    model.compile("sgd", "sparse_categorical_crossentropy")
    for call in (model, model.adapt, model.predict, lambda x: model.fit(x, np.arange(3))):
        with pytest.raises(InputError, match="pass them as uint8"):
            call(bright)
    with pytest.raises(InputError, match="pass them as uint8"):
        model.predict(tf.data.Dataset.from_tensor_slices(bright).batch(2))
    close(model.predict(IMAGES, batch_size=2, verbose=0), model(IMAGES))
    close(model.predict_on_batch(IMAGES), model(IMAGES))
