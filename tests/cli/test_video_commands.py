import csv
import json
import re
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

from prednet_tf import PredNetModel, load, save
from prednet_tf.data import Preparation, Split
from tests import oracle
from tests.footage import cut, drifting, read_video, saved, write_pictures, write_video
from tests.helpers import close, randomize

FRAMES = drifting(40, 9, 13)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "model.h5"
    save(randomize(PredNetModel.from_settings(stack_sizes=(3, 4), extrap_start_time=3)), path)
    return path


@pytest.fixture(scope="module")
def expected(model):
    clips = np.concatenate([FRAMES, FRAMES[:2]])[None] / 255
    units = oracle.run(load(model).get_weights(), clips, 2, extrap_start_time=len(FRAMES))
    return {name: values[0] for name, values in units.items()}


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "clip.mp4", FRAMES)


def test_a_video_is_treated_as_the_models_data_was(prednet, tmp_path):
    deep = drifting(70, 16, 32).astype("uint16") * 4
    video, data, run, out = (tmp_path / name for name in ("a.npy", "data", "run", "out.npy"))
    np.save(video, deep)
    flags = ["--size", "8x12", "--grey", "--stride", "2"]
    printed = prednet("prepare", video, "--out", data, *flags)
    assert "a.npy (16x32): frames 50 to 68" in printed
    assert f"a sliver of 16 bits. --range {deep.min()},{deep.max()}" in printed
    assert "sliver" not in prednet(
        "prepare", video, "--out", data, *flags, "--range", "0,1020", "--overwrite"
    )
    prednet("train", "--data", data, "--out", run, "--preset", "rb6", "--epochs", 1, "--steps-per-epoch", 1)
    trained = load(run)
    assert trained.preparation == Preparation((8, 12), "crop", True, 2, (0, 1020))
    prednet("predict", run, video, "--out", out, "--frames", "50:")
    close(np.load(out), trained.predict_on_batch(Split(data, "test").read([0], 10))[0])
    prednet("predict", run, video, "--out", out, "--size", "original", "--stride", 7, "--overwrite")
    assert np.load(out).shape == (10, 16, 32, 1)


def test_predictions_and_forecasts_as_an_array(prednet, model, video, expected, tmp_path):
    printed = prednet("predict", model, video, "--out", tmp_path / "a.NPY", "--horizon", 2)
    predictions = np.load(tmp_path / "a.NPY")
    assert predictions.dtype == "float32"
    close(predictions, expected["Ahat0"])
    errors = (np.square(guess - FRAMES[1:] / 255).mean() for guess in (predictions[1:40], FRAMES[:-1] / 255))
    assert "{:#.4g}; copy-last: {:#.4g}".format(*errors) in printed


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_predictions_side_by_side(name, prednet, model, video, expected, tmp_path):
    prednet("predict", model, video, "--out", tmp_path / name, "--horizon", 2)
    pictures = read_video(tmp_path / name)
    assert len(pictures) == 42
    actual, predicted, error = np.split(pictures[:40, 27:112:10, 5::10] / 255, 3, axis=2)
    truth = FRAMES / 255, expected["Ahat0"][:40]
    for shown, frames in ((actual, truth[0]), (predicted, truth[1]), (error, np.abs(truth[0] - truth[1]))):
        assert np.abs(shown - frames).mean() < 0.03


def test_large_frames_are_named_with_the_remedy(prednet, model, tmp_path):
    np.save(video := tmp_path / "large.npy", np.zeros((1, 256, 320, 3), "uint8"))
    command = ["predict", model, video, "--out", tmp_path / "a.npy", "--overwrite"]
    printed = prednet(*command)
    assert "at 256x320, their own size" in printed
    assert "4 times the pixels" in printed and "--size 128x160" in printed
    assert "Warning" not in prednet(*command, "--size", "original")


def test_features(prednet, model, video, expected, tmp_path):
    prednet("features", model, video, "--units", "R0, E1,R0", "--out", tmp_path / "a.h5")
    prednet("features", model, video, "--units", "A1", "--out", tmp_path / "b.h5", "--pool", "max")
    with h5py.File(tmp_path / "a.h5") as whole, h5py.File(tmp_path / "b.h5") as pooled:
        assert set(whole) == {"R0", "E1", "frame"}
        close(whole["frame"], np.arange(40))
        for unit in ("R0", "E1"):
            close(whole[unit], expected[unit][:40])
        close(pooled["A1"], expected["A1"][:40].max(axis=(1, 2)))


def test_anomalies_finds_a_flash_and_keeps_names_as_text(prednet, tmp_path):
    blind = PredNetModel.from_settings(stack_sizes=(3,))  # it predicts black
    blind.set_weights([0 * weight for weight in blind.get_weights()])
    save(blind, tmp_path / "m.h5")
    frames = np.full((30, 8, 8, 3), 20, "uint8")
    frames[[1, 17, 18], 2:4, 5:7] = np.reshape([255, 200, 255], (3, 1, 1, 1))
    folder, out = write_pictures(tmp_path / "<b>cam", frames, "=SUM(A{}).png"), tmp_path / "out"
    (labels := tmp_path / "labels.csv").write_text("start;end\r\n17;18\r\n", encoding="utf-8-sig")
    printed = prednet("anomalies", tmp_path / "m.h5", folder, "--out", out, "--labels", labels)
    assert "ROC AUC: 1.000" in printed
    with (out / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["frame"] for row in rows if row["flagged"] == "1"] == ["17", "18"]
    assert (rows[1]["score"], rows[1]["file"]) == ("0", "'=SUM(A1).png")
    close(float(rows[9]["score"]), 20 / 255)
    event = json.loads((out / "results.json").read_text())["events"][0]
    assert (event["peak"], event["first"], event["last"]) == (18, 17, 18)
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;cam" in page
    assert "<b>" not in page
    assert "2 of 25 scored frames" in page
    assert page.count("<figure>") == 1
    assert re.findall(r'"better">([\d.]+)', page) == ["1.000"]
    heat = np.array(Image.fromarray(read_video(out / "heatmaps.mp4")[18, 22:-22, 128:]).convert("L"))
    np.testing.assert_array_equal(heat[8::16, 8::16] > 200, frames[18, ..., 0] > 200)
    labels.write_text("frame\n19\n")  # the flash's end, which only differencing sees
    prednet("anomalies", tmp_path / "m.h5", folder, "--out", out, "--labels", labels)
    assert re.search(
        r'<span>[\d.]+</span> for the model, beside <span class="better">', (out / "report.html").read_text()
    )


def test_export_goes_by_the_name(prednet, model, tmp_path):
    prednet("export", model, "--out", tmp_path / "served")
    prednet("export", model, "--out", tmp_path / "weights.hdf5")
    assert (tmp_path / "served/saved_model.pb").exists()
    np.testing.assert_equal(load(tmp_path / "weights.hdf5").get_weights(), load(model).get_weights())
    (tmp_path / "weights.hdf5").unlink()
    assert "model.json already exists" in prednet("export", model, "--out", tmp_path / "weights.h5", status=2)


def test_mistakes_are_named_and_leave_nothing(prednet, model, video, data, tmp_path):
    run, new = shutil.copytree(model.parent, tmp_path / "run"), tmp_path / "new"
    late = FRAMES / 255
    late[-1] = np.nan
    late, two = (saved(tmp_path / f"{n}.npy", np.save, x) for n, x in enumerate((late, FRAMES[..., :2])))
    broken = cut(shutil.copy(model, tmp_path / "cut.h5"))
    (link := tmp_path / "link.mp4").symlink_to(video)
    (labels := tmp_path / "scores.csv").write_text("frame\n9\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for message, *arguments in [
        ("clip.mp4 is an input", "predict", run, video, "--out", link, "--overwrite"),
        (
            "model.h5 is an input",
            "features",
            run,
            video,
            "--units",
            "R0",
            "--out",
            run / "model.h5",
            "--overwrite",
        ),
        ("model.h5 is an input", "export", run, "--out", run / "model.h5", "--overwrite"),
        ("scores.csv is an input", "anomalies", run, video, "--labels", labels, "--out", tmp_path),
        ("0.npy already exists", "predict", run, video, "--out", late),
        ("must end in .mp4, .gif, .npy", "predict", run, video, "--out", new / "a.avi"),
        ("cut.h5 is not an HDF5 file, or is cut short", "predict", broken, video, "--out", new / "a.mp4"),
        ("1.npy has 2 channels", "predict", run, two, "--out", new / "a.mp4"),
        ("Frame 39 of", "predict", run, late, "--out", new / "a.mp4"),
        ("Frame 39 of", "anomalies", run, late, "--out", new),
        ("got 'R7'", "features", run, video, "--units", "R7", "--out", new / "a.h5"),
        ("has 40 frames, and none", "predict", run, video, "--frames", "40:", "--out", new / "a.mp4"),
        ("window of 99", "evaluate", run, "--data", data, "--window", 99, "--out", new),
        ("such as 128x160", "prepare", video, "--size", "128", "--out", new),
        ("beyond the limit", "prepare", video, "--size", "99999x99999", "--out", new),
        ("shares for train, val and test", "prepare", video, "--split", "80,20", "--out", new),
        ("not an MNIST images file", "moving-mnist", video, "--out", new),
    ]:
        assert message in prednet(*arguments, status=2)
        assert not new.exists()
    for arguments in (["prepare", late], ["anomalies", run, late]):  # before any frame is read
        assert "scores.csv: This is a file, where a folder" in prednet(*arguments, "--out", labels, status=1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_slips_are_refused_before_tensorflow_loads(prednet, model, video, tmp_path, monkeypatch):
    monkeypatch.setattr("prednet_tf.cli.options.load_tensorflow", lambda: pytest.fail("It waited."))
    monkeypatch.chdir(tmp_path)
    for message, *arguments in [
        ("clip.mp4 is not a model. MODEL", "predict", video, model, "--out", "a.mp4"),
        ("typo does not exist", "predict", "typo", video, "--out", "a.mp4"),
        ("typo.mp4 does not exist", "anomalies", model, "typo.mp4", "--out", "a"),
        ("got 'r0'", "features", model, video, "--units", "E1,r0", "--out", "a.h5"),
        ("does not write .onnx", "export", model, "--out", "a.onnx"),
        ("--key chooses", "predict", model, video, "--key", "x", "--out", "a.mp4"),
        ("--key chooses", "prepare", tmp_path, "--key", "x", "--out", "a"),
    ]:
        assert message in prednet(*arguments, status=2)
    assert list(tmp_path.iterdir()) == [video]
    np.savez("two.npz", x=FRAMES, y=FRAMES[:2])
    assert "two.npz" in prednet("prepare", tmp_path, "--key", "x", "--out", "a")


def test_a_video_found_in_a_folder_is_not_overwritten(prednet, model, video):
    before = video.read_bytes()
    assert "is an input" in prednet("predict", model, video.parent, "--out", video, "--overwrite", status=2)
    assert video.read_bytes() == before
