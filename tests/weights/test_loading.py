import json
import logging
import shutil

import h5py
import keras
import numpy as np
import pytest

from prednet_tf import InputError, PredNetModel, load, save
from prednet_tf.weights.native import FORMAT_VERSION
from tests.helpers import CASES, FIXTURES, REFERENCE, close, random_clips, randomize

CLIPS = random_clips(1, 3, 8, 8, 3)


def prediction_error(model, case):
    expected = np.load(REFERENCE / case / "expected.npz")
    return np.abs(model(expected["frames"]) - expected["prediction"]).max()


def bare_copy(case, path):
    """The case's weights with no description of any kind."""
    path.parent.mkdir(exist_ok=True)
    shutil.copyfile(REFERENCE / case / "weights.hdf5", path)
    with h5py.File(path, "r+") as file:
        file.attrs.pop("model_config", None)
    return path


def write_like_the_original(path, arrays, loss_weights=None, backend="tensorflow"):
    layers = {"input_1": [], "prednet_1": arrays}
    if loss_weights:
        layers["timedistributed_1"] = [np.float32(loss_weights)[:, None], np.zeros(1)]
    with h5py.File(path, "w") as file:
        file.attrs.update(backend=np.bytes_(backend), layer_names=np.array(list(layers), "S"))
        for layer, values in layers.items():
            names = [f"{layer}/param_{index}" for index in range(len(values))]
            file.create_group(layer).attrs["weight_names"] = np.array(names, "S")
            for name, value in zip(names, values, strict=True):
                file[layer][name] = value
    return path


@pytest.fixture
def model():
    settings = {"pixel_max": 0.9, "extrap_start_time": 2, "A_activation": "elu", "keep_channels_alive": False}
    return randomize(PredNetModel.from_settings(stack_sizes=(3, 4), layer_loss_weights=(1, 0.1), **settings))


@pytest.mark.parametrize("case", CASES)
def test_shapes_alone_suffice_and_assumptions_are_listed(case, tmp_path):
    unknowable = {"lotter_grey_uneven": {"pixel_max": 0.8}, "lotter_extrapolating": {"extrap_start_time": 3}}
    with pytest.warns(UserWarning, match="Assumed: .*LSTM_activation='tanh'") as caught:
        model = load(bare_copy(case, tmp_path / "w.hdf5"), **unknowable.get(case, {}))
    assert prediction_error(model, case) < 1e-5
    assert ("pixel_max" in str(caught[0].message)) == (case != "lotter_grey_uneven")


@pytest.mark.parametrize("case", ["lotter", "rbp", "hybrid"])
def test_a_whole_model_checkpoint_needs_no_json(case, tmp_path, recwarn):
    shutil.copyfile(REFERENCE / case / "weights.hdf5", tmp_path / "w.hdf5")
    model = load(tmp_path / "w.hdf5")
    assert model.settings["connectivity"] == case
    assert prediction_error(model, case) < 1e-5
    assert not [warning for warning in recwarn if "Assumed" in str(warning.message)]


def test_shapes_that_leave_the_wiring_open_say_what_to_pass(tmp_path):
    source = randomize(
        PredNetModel.from_settings(stack_sizes=(3, 2), R_stack_sizes=(3, 4), connectivity="hybrid")
    )
    path = write_like_the_original(tmp_path / "w.hdf5", source.get_weights())
    with pytest.raises(InputError, match=r"rbp and hybrid alike.*--connectivity"):
        load(path)
    with pytest.warns(UserWarning, match="a loss on level 0 alone"):
        close(load(path, connectivity="hybrid", pixel_max=1)(CLIPS), source(CLIPS), 0)


def test_overrides_beat_config_which_beats_the_file(tmp_path):
    config = json.loads((REFERENCE / "lotter/model.json").read_text())
    config["config"]["layers"][1]["config"]["pixel_max"] = 0.5
    # As Windows Notepad saves it.
    (tmp_path / "other.json").write_text(json.dumps(config, indent=1), encoding="utf-8-sig", newline="\r\n")
    path = REFERENCE / "lotter/weights.hdf5"
    assert load(path).prednet.pixel_max == 1
    assert load(path, config=tmp_path / "other.json").prednet.pixel_max == 0.5
    assert load(path, config=config, pixel_max=0.25).prednet.pixel_max == 0.25


def test_theano_kernels_are_flipped_unless_overruled_or_converted(tmp_path, caplog):
    path = REFERENCE / "lotter_theano/weights.hdf5"
    with caplog.at_level(logging.INFO):
        assert prediction_error(load(path), "lotter_theano") < 1e-5
    assert "flipping" in caplog.text
    assert prediction_error(load(path, kernels="tensorflow"), "lotter_theano") > 1e-3
    converted = bare_copy("lotter_theano", tmp_path / "tensorflow_weights/weights.hdf5")
    shutil.copyfile(path.with_name("model.json"), tmp_path / "model.json")
    assert prediction_error(load(converted), "lotter_theano") > 1e-3
    assert prediction_error(load(converted, kernels="theano"), "lotter_theano") < 1e-5


@pytest.mark.filterwarnings("error:.*Assumed")
@pytest.mark.parametrize(
    ("suffix", "loss_weights", "start"),
    [("", [1, 0, 0, 0], None), ("-Lall", [1, 0.1, 0.1, 0.1], None), ("-extrapfinetuned", None, 10)],
)
def test_the_released_layout(external, tmp_path, suffix, loss_weights, start):
    shutil.copytree(
        external / "released-configs", tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    tmp_path.chmod(0o700)
    (tmp_path / "tensorflow_weights").mkdir()
    arrays = PredNetModel.from_preset("kitti").get_weights()
    path = tmp_path / f"tensorflow_weights/prednet_kitti_weights{suffix}.hdf5"
    step_counter = [np.int32(0)] if start else []
    model = load(write_like_the_original(path, arrays + step_counter, loss_weights, "theano"))
    assert model.prednet.extrap_start_time == start
    assert model.settings["layer_loss_weights"] == (loss_weights or [1, 0, 0, 0])
    assert all(map(np.array_equal, model.get_weights(), arrays))


@pytest.mark.parametrize("name", ["a model é.h5", "model.keras", "model.weights.h5"])
def test_every_format_that_we_write_loads_whole(model, tmp_path, name):
    save(model, tmp_path / name)
    loaded = load(tmp_path / name)
    assert loaded.settings == model.settings
    close(loaded(CLIPS), model(CLIPS), 0)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_kerass_own_calls_work(model, tmp_path):
    model.compile("adam", run_eagerly=True)
    model.train_on_batch(CLIPS)
    model.save_weights(tmp_path / "m.weights.h5")
    fresh = PredNetModel.from_settings(**model.settings)
    fresh.load_weights(tmp_path / "m.weights.h5")
    close(fresh(CLIPS), model(CLIPS), 0)
    model.save(tmp_path / "legacy.h5")
    assert load(tmp_path / "legacy.h5").settings == model.settings
    close(load(tmp_path / "legacy.h5")(CLIPS), model(CLIPS), 0)
    model.save(tmp_path / "m.keras")
    resumed = keras.saving.load_model(tmp_path / "m.keras")
    close(*([each.train_on_batch(CLIPS) for _ in range(2)] for each in (resumed, model)), 1e-7)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["lstm.h5", "gru.h5", "gru.keras"])
def test_frozen_files_of_every_version_still_open(version, name):
    folder = FIXTURES / f"format-{version}"
    expected = np.load(folder / "expected.npz")
    for read in [load, keras.saving.load_model] if name.endswith(".keras") else [load]:
        model = read(folder / name)
        assert model.layer_loss_weights == (1, 0.25)
        close(model(expected["clips"]), expected[name.split(".")[0]])


def test_a_config_without_training_settings_keeps_the_files(model, tmp_path):
    save(model, tmp_path / "m.h5")
    loaded = load(tmp_path / "m.h5", config={"stack_sizes": [3, 4]})
    assert (loaded.layer_loss_weights, loaded.keep_channels_alive, loaded.prednet.pixel_max) == (
        (1, 0.1),
        False,
        1,
    )


def test_load_weights_refuses_what_it_would_misread(tmp_path):
    rbp, lotter = (
        PredNetModel.from_settings(stack_sizes=(3, 2), R_stack_sizes=(6, 4), connectivity=name)
        for name in ("rbp", "lotter")
    )
    rbp.save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(ValueError, match="another architecture or connectivity"):
        lotter.load_weights(tmp_path / "m.weights.h5")
    with pytest.raises(InputError, match=r"prednet_tf\.load"):
        lotter.load_weights(REFERENCE / "lotter_theano/weights.hdf5")


def test_a_failed_save_keeps_the_old_file(model, tmp_path, monkeypatch):
    save(model, tmp_path / "m.h5")
    monkeypatch.setattr(h5py.Group, "__setitem__", lambda *_: open("/", "w"))  # noqa: PTH123, SIM115
    with pytest.raises(OSError):
        save(model, tmp_path / "m.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["m.h5"]
    close(load(tmp_path / "m.h5")(CLIPS), model(CLIPS), 0)


@pytest.mark.parametrize("key", ["A_activation", "cell", "dtype"])
@pytest.mark.parametrize("form", ["dotted", "serialised"])
def test_a_file_cannot_make_us_import_anything(model, tmp_path, monkeypatch, key, form):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')\ndef f(x): return x")
    monkeypatch.syspath_prepend(tmp_path)
    value = "trap.f" if form == "dotted" else {"module": "trap", "class_name": "function", "config": "f"}
    save(model, tmp_path / "m.h5")
    with h5py.File(tmp_path / "m.h5", "r+") as file:
        file.attrs["config"] = json.dumps(model.settings | {key: value})
    if key == "dtype":
        assert load(tmp_path / "m.h5").prednet.compute_dtype == "float32"
    else:
        with pytest.raises(InputError, match=f"{key} must be"):
            load(tmp_path / "m.h5")
    assert not (tmp_path / "sprung").exists()


def test_unusable_files_are_named_with_the_cause(model, tmp_path):
    def refused(path, message, **options):
        with pytest.raises(InputError, match=message) as caught:
            load(path, **options)
        assert path.name in str(caught.value)

    good = tmp_path / "good.h5"
    save(model, good)
    refused(tmp_path / "missing.h5", "does not exist")
    refused(tmp_path, "has no model.h5")
    refused(REFERENCE / "lotter/model.json", "--model-json")
    for name in ("cut.h5", "cut.keras"):
        (tmp_path / name).write_bytes(good.read_bytes()[:3000])
        refused(tmp_path / name, "fresh copy")
    refused(FIXTURES / "hickle-files/X_3.4.9.hkl", "no PredNet weights")
    refused(good, "needs a_0_kernel of shape", connectivity="rbp")
    refused(good, "do not both have", cell="gru")
    refused(good, "needs a_0_kernel", config=model.settings | {"stack_sizes": [3, 10**9]})
    refused(REFERENCE / "lotter/weights.hdf5", "model.json", config=REFERENCE / "lotter_theano/model.json")
    with h5py.File(good, "r+") as file:
        file["weights/c_0_bias"][0] = np.nan
    refused(good, "NaN")
    with h5py.File(good, "r+") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    refused(good, "Upgrade")


def test_other_weights_of_the_time_steps_are_not_dropped_in_silence(tmp_path, recwarn):
    path = shutil.copyfile(REFERENCE / "lotter/weights.hdf5", tmp_path / "weights.hdf5")
    load(path)
    assert not any("time steps" in str(warning.message) for warning in recwarn)
    with h5py.File(path, "r+") as file:
        file["model_weights/dense_2/dense_2/kernel:0"][-1] = 2
    with pytest.warns(UserWarning, match="weighs its time steps"):
        load(path)
