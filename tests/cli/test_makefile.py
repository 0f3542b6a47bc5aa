"""The Make targets, run against a stand-in for `prednet` that records its arguments."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def make(tmp_path):
    shutil.copyfile(Path(__file__).parents[2] / "Makefile", tmp_path / "Makefile")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    recorder = tmp_path / ".venv/bin/prednet"
    recorder.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > arguments\n[ "$1" != download ]\n')
    recorder.chmod(0o755)
    (tmp_path / "Ann's data").mkdir()
    for name in ("setup.cfg", ".venv/.installed", "arguments", "Ann's data/X_train.hkl"):
        (tmp_path / name).touch()

    def run(*arguments):
        environment = {"PATH": os.environ["PATH"]}  # not the variables of the make that runs these tests
        result = subprocess.run(
            ["make", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        return result, (tmp_path / "arguments").read_text().splitlines()

    return run


def test_the_same_variables_name_the_same_run(make):
    variables = ["DATA=Ann's data/", "PRESET=pred2", "CONNECTIVITY=rbp", "EPOCHS=8"]
    data, run = ["--data", "Ann's data/"], "runs/Ann's data/pred2-rbp"
    flags = ["--preset", "pred2", "--connectivity", "rbp", "--epochs", "8"]
    assert make("train-kitti", *variables)[1] == ["train", *data, "--out", run, *flags]
    assert make("evaluate", *variables)[1] == ["evaluate", run, *data]
    assert make("finetune-extrap", *variables)[1][:7] == [
        "train",
        "--from",
        run,
        *data,
        "--out",
        f"{run}-extrap",
    ]
    assert make("evaluate", *variables, "WEIGHTS=a b.h5")[1] == [
        "evaluate",
        "a b.h5",
        "--connectivity",
        "rbp",
        *data,
    ]


def test_missing_data_is_downloaded_and_a_failure_says_how_to_use_a_copy(make):
    result, arguments = make("train-kitti")
    assert arguments == ["download", "kitti", "--out", "kitti_data"]
    assert result.returncode != 0
    assert "DATA=" in result.stderr


def test_nothing_is_downloaded_to_score_a_model_that_is_not_there(make):
    result, arguments = make("evaluate", "DATA=typo")
    assert (arguments, result.returncode) == ([], 2)
    assert "neither the data, typo, nor the model, runs/typo/kitti" in result.stderr
    assert make("evaluate", "WEIGHTS=setup.cfg")[1][:2] == ["download", "kitti"]


def test_an_unsuitable_python_is_refused_before_it_makes_the_environment(make, tmp_path):
    shutil.rmtree(tmp_path / ".venv")
    result, _ = make("install", "PYTHON=false")
    assert "false is not Python 3.11 to 3.14" in result.stderr
    assert not (tmp_path / ".venv").exists()
