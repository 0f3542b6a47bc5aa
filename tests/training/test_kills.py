import json
import random
import time

import numpy as np
import pytest
from PIL import Image

from prednet_tf import load
from prednet_tf.files import PARTIAL_PREFIX
from tests.training.runs import TIMEOUT, command, history, numbers, position, started

FLAGS = ["--window", 3, "--steps-per-epoch", 15, "--validation-windows", 6]
FLAGS += ["--learning-rate", 0.01, "--drop-epoch", 2, "--drop-factor", 0.5]


def kill_once(flags, run, number):
    """Kills an endless run at a random moment: every other time, in the first write after that moment."""
    with started(command(*flags, "--out", run, "--epochs", 10**6, "--checkpoint-seconds", 0)) as process:

        def wait_for_a_write(name):
            deadline = time.monotonic() + TIMEOUT
            scratch = f"{PARTIAL_PREFIX}{process.pid}-{name}"
            while not (any(run.glob(scratch)) and (run / "checkpoint.h5").exists()):
                assert process.poll() is None, process.stdout.read()
                assert time.monotonic() < deadline
                time.sleep(1e-4)

        # Most of a short life is start-up, so only one kill in five may come before the first step.
        wait_for_a_write("*" if number % 5 == 4 else "checkpoint.h5")
        time.sleep(random.Random(number).uniform(0, 1))
        if number % 2:
            wait_for_a_write("*")
        assert process.poll() is None


def check_files_are_whole(run, last_column):
    readers = {
        ".h5": load,
        ".json": lambda path: json.loads(path.read_text()),
        ".png": lambda path: Image.open(path).load(),
        ".csv": lambda _: [row[last_column] for row in history(run)],
    }
    for path in run.glob("[!.]*"):
        readers[path.suffix](path)


def check_it_ends_as_if_undisturbed(prednet_train, flags, run, other):
    flags = [*flags, "--epochs", len(position(run)["history"]) + 2]
    assert "Continuing" in prednet_train(*flags, "--out", run)
    prednet_train(*flags, "--out", other)
    np.testing.assert_array_equal(numbers(run), numbers(other))
    assert {path.name for path in run.iterdir()} == {path.name for path in other.iterdir()}


@pytest.mark.parametrize(("sizes", "kills"), [([3], 3), pytest.param([3, 2], 50, marks=pytest.mark.slow)])
def test_a_run_killed_at_random_moments_equals_an_undisturbed_one(
    prednet_train, data, tmp_path, sizes, kills
):
    flags = ["--data", data, "--stack-sizes", sizes, *FLAGS]
    for number in range(kills):
        kill_once(flags, tmp_path / "killed", number)
        check_files_are_whole(tmp_path / "killed", f"error_{len(sizes) - 1}")
    check_it_ends_as_if_undisturbed(prednet_train, flags, tmp_path / "killed", tmp_path / "undisturbed")
