import json
import shutil
import signal

import numpy as np
import pytest

from prednet_tf import InputError
from prednet_tf.training.cluster import cluster_addresses
from prednet_tf.training.devices import Devices
from prednet_tf.training.loop import train
from prednet_tf.training.recipes import Recipe
from tests.helpers import close
from tests.training.runs import command, fresh, numbers, position, run_alone, run_workers, snapshot

# Two devices share a batch of 3 unevenly, and one of them gets nothing of the last validation batch.
RECIPE = Recipe(epochs=2, steps_per_epoch=4, batch_size=3, window=3, validation_windows=4)
CHIEF_KILLED = 0, signal.SIGKILL, [-9, 1], "Lost contact with another worker"


@pytest.fixture(scope="module")
def alone(data, tmp_path_factory):
    run = tmp_path_factory.mktemp("alone")
    train(fresh(), data, run, RECIPE)
    return run


@pytest.fixture(scope="module")
def same(alone):
    def same_run(out, *flags, **signalling):
        return command("--config", alone, "--out", out, "--checkpoint-seconds", 0, *flags, **signalling)

    return same_run


@pytest.fixture(scope="module")
def together(same, tmp_path_factory):
    """Two workers that share a folder."""
    run = tmp_path_factory.mktemp("together")
    (status, chief), (other_status, other) = run_workers(same(run), same(run))
    assert (status, other_status) == (0, 0), chief + other
    assert "Epoch 2/2" in chief and "Epoch" not in other
    return run


def machines(run):
    return json.loads((run / "config.json").read_text())["machines"]


def test_two_devices_match_one(alone, same, tmp_path):
    status, printed = run_alone(same(tmp_path, "--devices", 2, "--accumulate", 2))
    assert status == 0, printed
    assert machines(tmp_path) == {"workers": 1, "devices_each": 2, "kind": "CPU"}
    close(numbers(tmp_path), numbers(alone), 1e-5)


def stop_and_resume(same, tmp_path, victim, number, statuses, message):
    """Two workers that share no disk. One gets a signal, and both start again. Returns the chief's folder."""
    folders = tmp_path / "chief", tmp_path / "other"
    doomed = [same(out, signal=number if n == victim else None, step=6) for n, out in enumerate(folders)]
    outcomes = run_workers(*doomed)
    assert [status for status, _ in outcomes] == statuses
    assert message in outcomes[1 - victim][1]
    assert position(folders[0])["step"] in (5, 6)
    (status, chief), (other_status, other) = run_workers(*map(same, folders))
    assert (status, other_status) == (0, 0) and "Continuing" in chief
    assert "Epoch 2/2" in chief and "Epoch" not in other
    assert not folders[1].exists()
    return folders[0]


def test_two_workers_match_one_device_though_the_chief_is_killed(alone, same, tmp_path):
    run = stop_and_resume(same, tmp_path, *CHIEF_KILLED)
    assert machines(run) == {"workers": 2, "devices_each": 1, "kind": "CPU"}
    close(numbers(run), numbers(alone), 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "stop",
    [
        CHIEF_KILLED,
        (1, signal.SIGKILL, [1, -9], "Lost contact with another worker"),
        (1, signal.SIGTERM, [143, 143], "Stopped and saved at step 6"),
    ],
)
def test_stopped_workers_end_exactly_as_undisturbed_ones(together, same, tmp_path, stop):
    np.testing.assert_array_equal(numbers(stop_and_resume(same, tmp_path, *stop)), numbers(together))


@pytest.mark.slow
def test_workers_all_refuse_what_one_of_them_must(together, same, tmp_path):
    def refused(message, *commands):
        for status, printed in run_workers(*commands):
            assert status in (1, 2) and message in printed, printed

    run = shutil.copytree(together, tmp_path / "run")
    refused("model.cell is gru there and lstm here", same(run), same(run, "--cell", "gru"))
    refused("Worker 1 finds a checkpoint", same(tmp_path / "new"), same(run))
    refused("recipe.seed is 0 there and 1 here", *[same(run, "--seed", 1)] * 2)
    assert snapshot(run) == snapshot(together) and not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_run_moves_to_more_workers_than_a_batch_has_windows(same, tmp_path):
    small = ["--batch-size", 2]
    assert run_alone(same(tmp_path / "one", *small))[0] == 0
    assert run_alone(same(tmp_path / "moved", *small, signal=signal.SIGTERM, step=3))[0] == 143
    outcomes = run_workers(*[same(tmp_path / "moved", *small)] * 3, chiefs=1)
    assert [(status, "Epoch" in printed) for status, printed in outcomes] == [
        (0, False),
        (0, False),
        (0, True),
    ]
    close(numbers(tmp_path / "moved"), numbers(tmp_path / "one"), 1e-5)


def tf_config(index=0, **cluster):
    return json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'cluster': {}}", "does not hold valid JSON"),
        ("[]", "must look like"),
        ('{"cluster": {"worker": ["127.0.0.1:1"]}}', "must look like"),
        (tf_config(1, worker=["127.0.0.1:1"]), "worker 1, counting from 0"),
        (tf_config(worker=["127.0.0.1:1"], ps=["127.0.0.1:2"]), "at most one chief"),
        (tf_config(worker=["127.0.0.1", "127.0.0.1:2"]), "host:port"),
        (tf_config(worker=["127.0.0.1:1", "127.0.0.1:1"]), "host:port of its own"),
        (tf_config(worker="127.0.0.1:1"), "needs a list"),
    ],
)
def test_a_mistake_in_tf_config_is_named(monkeypatch, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(InputError, match=message):
        cluster_addresses()


def test_a_cluster_must_be_joined_before_a_model_is_made(monkeypatch):
    fresh()
    monkeypatch.setenv("TF_CONFIG", tf_config(worker=["127.0.0.1:1", "127.0.0.1:2"]))
    with pytest.raises(InputError, match=r"Make Devices\(\) before any model"):
        Devices()
