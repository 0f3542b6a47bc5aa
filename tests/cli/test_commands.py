import importlib.metadata
import itertools
import json
import re
import runpy
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from PIL import Image

from prednet_tf import PredNetModel, load, save
from prednet_tf.cli.app import main
from prednet_tf.data import Preparation, Split, write_folder
from prednet_tf.data.folder import FILE_NAMES
from prednet_tf.data.released import WEIGHT_FILES
from tests.helpers import REFERENCE
from tests.server import zipped
from tests.training import runs

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "prednet_tf"]
QUICK = ["--epochs", "1", "--steps-per-epoch", "2", "--validation-windows", "4"]


def test_train_evaluate_and_fine_tune(prednet, data, tmp_path):
    run, tuned = tmp_path / "my [red]run", tmp_path / "tuned"
    flags = ["--connectivity", "hybrid", "--upsampling", "transposed", "--pixel-max", "none", *QUICK]
    flags += ["--recompute", "--precision", "bfloat16"]
    printed = prednet(
        "train", "--data", data, "--out", run, "--preset", "rb7", "--loss-weights", "1, 0.5", *flags
    )
    assert "my [red]run" in printed
    assert "Model (preset rb7): 2 levels" in printed and "Recipe (original): 2 steps" in printed
    assert json.loads((run / "config.json").read_text())["execution"] == {
        "precision": "bfloat16",
        "recompute": True,
    }
    assert {"model.h5", "config.json", "history.csv", "loss.png"} <= {path.name for path in run.iterdir()}
    expected = {"connectivity": "hybrid", "upsampling": "transposed", "layer_loss_weights": [1, 0.5]}
    assert load(run).settings.items() >= expected.items()

    assert "4 non-overlapping test windows of 10 frames; steps 1 to 9" in prednet(
        "evaluate", run, "--data", data
    )
    prednet("evaluate", run, "--data", data, "--split", "val")
    assert (run / "evaluation-split-val/scores.json").exists()
    report = run / "evaluation"
    scores = json.loads((report / "scores.json").read_text())
    mse = scores["model"]["mse"], scores["copy_last"]["mse"]
    assert (report / "prediction_scores.txt").read_text() == "Model MSE: %f\nPrevious Frame MSE: %f" % mse  # noqa: UP031
    page = (report / "report.html").read_text()
    assert f"{mse[0]:.4g}" in page
    assert "&lt;b&gt;d&lt;/b&gt;" in page and "<b>d" not in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    with Image.open(report / "prediction_plots/plot_3.png") as strip:
        assert strip.getpixel((84, 26)) == tuple(Split(data, "test").frames[33, 0, 0])

    prednet("train", "--data", data, "--out", tuned, "--from", run, "--extrapolate-from", 10, *QUICK)
    assert load(tuned).settings == load(run).settings | {"extrap_start_time": 10}
    again = ["--data", data, "--out", tmp_path / "again", "--from", tuned, "--loss-weights", "1,0"]
    assert "--loss-weights has no effect" in prednet("train", *again, status=2)
    assert "5 frames forecast after 10" in prednet("evaluate", tuned, "--data", data, "--out", report)
    assert len(list((report / "prediction_plots").iterdir())) == 3


def test_a_report_on_other_data_replaces_none(prednet, data, tmp_path):
    save(PredNetModel.from_settings(stack_sizes=(3,)), tmp_path / "run/model.h5")
    for name, frames in (("a", slice(0, 10)), ("b", slice(33, 43))):
        recording = "one", Split(data, "test").frames[frames]
        write_folder(tmp_path / name / "other", {"test": [recording]}, (8, 12, 3))

    def folder(scored):
        printed = prednet("evaluate", tmp_path / "run", "--data", scored)
        return Path(printed.split("Report: ")[1].strip()).parent.name

    assert folder(data) == "evaluation"
    scores = json.loads((first := tmp_path / "run/evaluation/scores.json").read_text())
    assert scores.pop("data") == str(data)
    del scores["data_fingerprint"]
    first.write_text(json.dumps(scores))  # as earlier releases wrote it
    assert folder(tmp_path / "a/other") == "evaluation-data-other"
    assert folder(tmp_path / "b/other") == "evaluation-data-other-2"
    assert json.loads(first.read_text()) == scores
    assert folder(shutil.copytree(data, tmp_path / "moved")) == "evaluation"


def test_the_originals_files_are_scored_and_described(prednet, data, tmp_path):
    printed = prednet("evaluate", REFERENCE / "lotter_theano/weights.hdf5", "--data", data, "--out", tmp_path)
    assert "flipping" in printed and (tmp_path / "report.html").exists()
    printed = prednet("info", REFERENCE / "rbp/weights.hdf5")
    # Level 1 makes A from 3 channels and Ahat from 5, and has four gates over 5 + 6 + 10.
    count = 3 * (9 * 3 + 1) + 3 * (9 * 5 + 1) + 4 * 5 * (9 * 21 + 1)
    assert re.search(rf"1 +1/2 +3 +5 +R0\(t\) +E1\(t-1\), E2\(t-1\) +0.4 +{count:,}", printed)


def test_a_description_names_what_sets_a_model_apart(prednet, tmp_path):
    model = PredNetModel.from_preset("plus_small", cut="feedback", error_function="divisive")
    model.preparation = Preparation((8, 12), stride=2)
    save(model, tmp_path / "m.h5")
    printed = prednet("info", tmp_path / "m.h5")
    assert "upsampling, divisive errors, feedback cut, measured motion" in printed
    assert "preparation: 8x12 (crop), stride 2" in printed


def test_downloads(prednet, data, server, tmp_path):
    server.files["/data.zip"] = zipped({f"kitti/{name}": (data / name).read_bytes() for name in FILE_NAMES})
    printed = prednet("download", "kitti", "--out", tmp_path / "data", "--from", f"{server.url}/data.zip")
    assert "CC BY-NC-SA" in printed and "train: 37 frames" in printed
    server.files["/data.zip"] = zipped(dict.fromkeys(FILE_NAMES, b"junk"))
    again = ["--out", tmp_path / "data", "--from", f"{server.url}/data.zip", "--overwrite"]
    (tmp_path / "data/.prednet-staging-killed").mkdir()
    assert "data.zip, X_train.hkl is not an HDF5 file" in prednet("download", "kitti", *again, status=2)
    kept = {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()}
    assert kept == {name: (data / name).read_bytes() for name in FILE_NAMES}
    case = REFERENCE / "lotter_channels_first"
    files = {
        name: case / ("model.json" if name.endswith("json") else "weights.hdf5") for name in WEIGHT_FILES
    }
    server.files["/w.zip"] = zipped(
        {f"model_data_keras2/{name}": path.read_bytes() for name, path in files.items()}
    )
    prednet("download", "weights", "--out", tmp_path, "--from", f"{server.url}/w.zip")
    printed = prednet("info", tmp_path / WEIGHT_FILES[1])
    assert "3 levels" in printed and "Assumed" not in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--preset", "pred3"], "preset must be one of kitti"),
        (["--connectivity", "rao"], "lotter, rbp, hybrid; got 'rao'"),
        (["--stack-sizes", "3,x"], "--stack-sizes"),
        (["--stack-sizes", "1,4"], "3-channel frames, and the model takes 1"),
        (["--loss-weights", "1,0"], "needs 4 numbers"),
        (["--precision", "half"], "float32, bfloat16"),
        (["--epochs", "0"], "epochs must be"),
        (["--learning-rate", "nan"], "learning_rate must be"),
        (["--cycle-epochs", "3"], "Add --schedule cosine"),
        (["--accumulate", "0"], "accumulate must be"),
        (["--devices", "0"], "--devices must be"),
        (["--checkpoint-seconds", "-1"], "checkpoint_seconds must be"),
        (["--config", "nothing.json"], "nothing.json does not exist"),
        (["--window", "99"], "no recording as long as a window of 99"),
        (["--from", "nothing.h5"], "nothing.h5 does not exist"),
        (["--from", "a", "--preset", "pred1"], "Give one of them"),
        (["--data", "nowhere"], "X_train.hkl does not exist"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(prednet, data, tmp_path, flags, message):
    assert message in prednet("train", "--data", data, "--out", tmp_path / "run", *flags, status=2)
    assert not (tmp_path / "run").exists()


def test_a_real_process_shows_one_line_for_a_mistake(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    h5py.File(tmp_path / "x.h5", "w").close()  # so that TensorFlow is loaded first
    result = subprocess.run(
        [*COMMAND, "info", tmp_path / "x.h5"], capture_output=True, text=True, check=False
    )
    assert result.returncode == 2
    assert re.fullmatch(r"Error: .*x\.h5 holds no PredNet weights.*\n", result.stderr)


def test_the_version_and_the_lists_of_commands(prednet):
    assert prednet("--version") == f"prednet_tf {importlib.metadata.version('prednet_tf')}\n"
    for group in ([], ["pcn"], ["classical"], ["download"]):
        assert "..." not in prednet(*group, "--help").split("Commands:")[1]


def test_help_and_import_do_not_load_tensorflow():
    code = "import sys, prednet_tf.cli.app; sys.exit(bool({'tensorflow', 'keras'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(prednet, data, tmp_path, monkeypatch, number):
    def step(*_):
        signal.raise_signal(number)
        return 0.5

    monkeypatch.setattr("prednet_tf.training.steps.Steps.train", step)
    flags = ["train", "--data", data, "--stack-sizes", 3, "--out", tmp_path]
    assert "Stopped and saved at step 1" in prednet(*flags, status=128 + number)
    assert "from step 1" in prednet(*flags, status=128 + number)
    assert (runs.position(tmp_path)["step"], runs.position(tmp_path)["loss_sum"]) == (2, 1)
    refusal = prednet(*flags, "--recipe", "plus", "--crop", 4, status=2)
    assert refusal.count(" there and ") == 3 and re.search(r"\n  and \d more\n", refusal)
    advice = shlex.split(re.search("`prednet (.*)`", refusal)[1])
    assert "from step 2" in prednet(*advice, status=128 + number)


def test_a_log_shows_each_checkpoint_and_a_signal_at_once(data, tmp_path, monkeypatch, capfd):
    def step(*_):
        if next(steps) == 3:
            signal.raise_signal(signal.SIGINT)
            printed = capfd.readouterr()
            assert re.findall(r"Saved at step (\d) of 18,750", printed.out) == ["1", "2"]
            assert "Saving after this step" in printed.err
        return 0.5

    steps = itertools.count(1)
    monkeypatch.setattr("prednet_tf.training.steps.Steps.train", step)
    with pytest.raises(SystemExit, match="130"):
        main(f"train --stack-sizes 3 --checkpoint-seconds 0 --data {data} --out {tmp_path}".split())


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_real_process_continues_after_a_signal_as_if_undisturbed(prednet, data, tmp_path, number):
    flags = ["--data", data, "--stack-sizes", 3, "--steps-per-epoch", 4, "--epochs", 2]
    status, printed = runs.run_alone(runs.command(*flags, "--out", tmp_path / "a", signal=number, step=6))
    assert status == 128 + number and "Stopped and saved at step 6" in printed
    assert "from step 6" in prednet("train", *flags, "--out", tmp_path / "a")
    prednet("train", *flags, "--out", tmp_path / "b")
    assert (tmp_path / "a/model.h5").read_bytes() == (tmp_path / "b/model.h5").read_bytes()


def test_the_kitti_drivers_follow_one_another(data, tmp_path, monkeypatch):
    def drive(script, *flags):
        monkeypatch.setattr(sys, "argv", [script, *flags])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(str(ROOT / "kitti" / script))
        return stop.value.code

    monkeypatch.chdir(tmp_path)
    shutil.copytree(data, "kitti_data")
    assert drive("process_kitti.py", "--from", ".") == 2  # no drives there
    assert drive("kitti_train.py", "--stack-sizes", "3", *QUICK) == 0
    assert drive("kitti_evaluate.py") == drive("kitti_extrap_finetune.py", *QUICK) == 0
    assert Path("runs/kitti_data/kitti/evaluation/scores.json").exists()
    assert load("runs/kitti_data/kitti-extrap").prednet.extrap_start_time == 10


@pytest.mark.slow
def test_the_demo_clearly_beats_copy_last(prednet, tmp_path):
    assert "report.html" in prednet("demo", "--out", tmp_path)
    scores = json.loads((tmp_path / "evaluation/scores.json").read_text())
    assert scores["model"]["mse"] < 0.5 * scores["copy_last"]["mse"]
