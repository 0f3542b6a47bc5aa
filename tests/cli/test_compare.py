import csv
import json
import signal

import numpy as np
import pytest
from skimage.metrics import structural_similarity

from prednet_tf import load
from prednet_tf.cli import studies
from prednet_tf.data import Split
from prednet_tf.training.loop import Loop
from tests.helpers import close

BUDGET = ["--epochs", 2, "--steps-per-epoch", 2, "--window", 4, "--validation-windows", 2]
GRID = """
[defaults]
stack_sizes = [3]

[variants]
Sound = { recipe = "plus", crop = 6, learning_rate = 0.05 }
Wild = { learning_rate = 1e38, pixel_max = "none" }
"""


def never(*_):
    pytest.fail("It trained.")


def test_a_comparison_is_what_train_and_evaluate_give(prednet, data, tmp_path, monkeypatch):
    """It is stopped within seed 1, which begins on seed 0's graphs, and ends on its own."""
    (grid := tmp_path / "grid.toml").write_text(GRID)
    out = tmp_path / "out"
    flags = ["--data", data, "--out", out, "--seeds", 2, "--size", "8x8", *BUDGET]

    def interrupt(watcher, position):
        if (watcher.task, position.step) == ("Sound, seed 1", 1):
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(studies._Terminal, "stepped", interrupt)
        assert "Stopped and saved at Sound, seed 1" in prednet("compare", grid, *flags, status=130)
    printed = prednet("compare", grid, *flags)
    assert "Runs: 4. Steps in all: 16, at 8x8" in printed and "Wild (2 of 2 diverged)" in printed
    copy_last, sound, wild = csv.DictReader((out / "grid.csv").read_text().splitlines())
    assert (sound["parameters"], sound["seeds"], wild["seeds"], wild["mse"]) == ("1068", "2", "0", "")

    (small,) = out.glob("data-8x8-*")
    alone, runs = tmp_path / "alone", out / sound["folder"]
    settings = ["--stack-sizes", 3, "--recipe", "plus", "--crop", 6, "--learning-rate", 0.05, "--seed", 1]
    prednet("train", "--data", small, "--out", alone, *settings, *BUDGET)
    model = load(alone)
    for ours, theirs in zip(load(runs / "seed-1").get_weights(), model.get_weights(), strict=True):
        close(ours, theirs, 1e-6)
    assert {path.name for path in alone.iterdir()} <= {path.name for path in (runs / "seed-1").iterdir()}

    first, second = (json.loads(path.read_text()) for path in sorted(runs.glob("seed-*/result-*.json")))
    split = Split(small, "test")
    clips = split.read(split.starts(4, overlap=False), 4)
    actual, predicted = clips[:, 1:], model.predict(clips)[:, 1:]
    mses = first["model"]["mse"], np.square(actual - predicted).mean()
    assert abs(mses[0] - mses[1]) > 1e-4
    close([float(sound["mse"]), float(sound["mse_sd"])], [np.mean(mses), np.std(mses, ddof=1)])
    close(float(copy_last["mse"]), np.square(actual - clips[:, :-1]).mean())
    for name, frames in {"model": predicted, "copy_last": clips[:, :-1]}.items():
        whole = structural_similarity(actual, frames, win_size=3, data_range=2, channel_axis=-1)
        close(second[name]["survey_ssim"], whole)

    # Another study finds the same runs, whatever it calls them.
    other = {"variants": {"Again": {"stack_sizes": [3], "recipe": "plus", "crop": 6, "learning_rate": 0.05}}}
    (tmp_path / "other.json").write_text(json.dumps(other))
    monkeypatch.setattr("prednet_tf.training.steps.Steps.train", never)
    prednet("compare", tmp_path / "other.json", *flags)
    assert list(csv.DictReader((out / "other.csv").read_text().splitlines()))[1] == sound | {
        "variant": "Again"
    }
    prednet("compare", tmp_path / "other.json", *flags, "--split", "val", "--horizon", 1)
    assert "val windows of 4 frames at 8x8; steps 3 to 3" in (out / "other-val-horizon-1.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table7"], "one of cells, cuts"),
        (["absent.toml"], "absent.toml does not exist"),
        (["errors", "bad.toml"], "bad.toml, variant 'cell=rnn': cell must be"),
        (["errors", "errors.toml"], "Two studies are named errors"),
        (["rates.toml", "--learning-rate", 0.5], "once the flags overrule them"),
        (["--learning-rate", "nan"], "Error: learning_rate must be"),
        (["errors", "--size", "4x4"], "at least 7 pixels"),
        (["--split", "dev"], "split must be one of"),
    ],
)
def test_mistakes_are_refused_before_any_training(prednet, data, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Loop, "run", never)
    for name in ("bad.toml", "errors.toml"):
        (tmp_path / name).write_text('[defaults]\npreset = "rb6"\n[vary]\ncell = ["gru", "rnn"]')
    (tmp_path / "rates.toml").write_text('[defaults]\npreset = "rb6"\n[vary]\nlearning_rate = [0.1, 0.2]')
    assert message in prednet("compare", *arguments, "--data", data, "--out", "out", status=2)
