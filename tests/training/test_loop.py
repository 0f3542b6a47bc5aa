import dataclasses
import errno
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from prednet_tf import InputError, load
from prednet_tf.data import Split, write_folder
from prednet_tf.training.devices import Devices
from prednet_tf.training.loop import Loop, Watcher, shuffled, train
from prednet_tf.training.prediction import Prediction
from prednet_tf.training.recipes import Options, Recipe, make_recipe
from tests import oracle
from tests.helpers import FIXTURES, close
from tests.training.runs import fresh, history, numbers, position, snapshot

RECIPE = Recipe(epochs=3, steps_per_epoch=4, batch_size=2, window=3, learning_rate=0.01, drop_epoch=2)


class StopAt(Watcher):
    def __init__(self, step):
        self.target, self.step = step, 0

    def stepped(self, position):
        self.step = position.step

    def wants_stop(self):
        return self.step == self.target


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    train(fresh(), data, run, RECIPE)
    return run


@pytest.fixture(scope="module")
def train_afresh(data):
    """`train` from a fresh model and optimizer, but traced once for all tests."""
    model, loops = fresh(), []
    first = model.get_weights()

    def run(out, recipe, watcher=None, **options):
        model.set_weights(first)
        task = Prediction(model, Split(data, "train"), recipe)
        loops.append(loop := Loop(task, out, watcher or Watcher(), Options(**options), Devices()))
        if loop is not loops[0]:
            loop.take_graphs(loops[0])
        return loop.run()

    return run


def test_the_recipes_are_the_papers():
    original = make_recipe()
    assert dataclasses.astuple(original)[:4] == (150, 125, 4, 10)
    assert [original.rate(done) for done in (0, 74, 75)] == pytest.approx([1e-3, 1e-3, 1e-4])
    assert make_recipe("survey") == dataclasses.replace(original, epochs=20)
    assert make_recipe(extrap_start_time=10, batch_size=10) == Recipe(
        window=15, batch_size=10, steps_per_epoch=50
    )
    with pytest.raises(InputError, match="--extrapolate-from or --window"):
        make_recipe(extrap_start_time=10, window=10)


@given(st.integers(1, 9), st.integers(0, 30), st.integers(0, 30))
def test_the_order_visits_every_window_and_can_be_entered_anywhere(windows, first, count):
    whole = shuffled(np.arange(windows), 7, 0, 60 * windows)
    assert (np.sort(whole.reshape(-1, windows)) == np.arange(windows)).all()
    np.testing.assert_array_equal(shuffled(np.arange(windows), 7, first, count), whole[first : first + count])


def test_the_history_holds_the_schedule_and_the_true_validation_loss(finished, data):
    rows = history(finished)
    assert [row["learning_rate"] for row in rows] == [0.01, 0.01, 0.001]
    assert rows[-1]["loss"] < rows[0]["loss"]
    units = oracle.run(load(finished).get_weights(), Split(data, "val").read(range(14), 3), 2)
    close(min(row["val_loss"] for row in rows), oracle.loss(units, [1]), 1e-6)


def test_the_best_weights_are_kept_through_worse_epochs_and_a_restart(train_afresh, tmp_path):
    worsening = dataclasses.replace(RECIPE, epochs=1, drop_epoch=1, drop_factor=300)
    train_afresh(tmp_path, worsening)
    best = (tmp_path / "model.h5").read_bytes()
    train_afresh(tmp_path, dataclasses.replace(worsening, epochs=2))
    first, second = history(tmp_path)
    assert second["val_loss"] > first["val_loss"]
    assert (tmp_path / "model.h5").read_bytes() == best


def test_a_stopped_and_extended_run_equals_an_undisturbed_one(finished, train_afresh, tmp_path):
    short = dataclasses.replace(RECIPE, epochs=2)
    assert train_afresh(tmp_path, short, StopAt(2)).step == 2
    assert train_afresh(tmp_path, short, StopAt(8)).step == 8  # at an epoch's end, before validation
    train_afresh(tmp_path, RECIPE)
    np.testing.assert_array_equal(numbers(tmp_path), numbers(finished))


def test_asking_for_fewer_epochs_than_are_done_changes_nothing(finished, data):
    before = snapshot(finished)
    assert train(fresh(), data, finished, dataclasses.replace(RECIPE, epochs=1)).step == 12
    assert snapshot(finished) == before


def test_a_run_folder_of_format_1_continues(train_afresh, tmp_path):
    run = shutil.copytree(FIXTURES / "format-1/run", tmp_path / "run")
    before = history(run)
    assert train_afresh(run, RECIPE).step == 12
    assert history(run)[:1] == before
    assert history(run)[-1]["val_loss"] < before[0]["val_loss"]
    assert ["copy_last_loss" in row for row in history(run)] == [False, True, True]


def test_another_run_is_refused_with_the_difference_named(finished, data, tmp_path):
    before = snapshot(finished)
    with pytest.raises(InputError, match=r"recipe\.seed is 0 there and 1 here"):
        train(fresh(), data, finished, dataclasses.replace(RECIPE, seed=1))
    with pytest.raises(InputError, match=r"model\.cell is lstm there and gru here"):
        train(fresh(cell="gru"), data, finished, RECIPE)
    with pytest.raises(InputError, match="first_weights is fresh there"):
        train(load(finished), data, finished, RECIPE)
    other = [("z", np.zeros((5, 8, 12, 3), "uint8"))]
    write_folder(tmp_path, {"train": other, "val": other}, (8, 12, 3))
    with pytest.raises(InputError, match="training_data"):
        train(fresh(), tmp_path, finished, RECIPE)
    assert snapshot(finished) == before


@pytest.mark.parametrize("name", ["model.h5", "config.json", "history.csv"])
def test_a_users_own_file_is_never_overwritten(data, tmp_path, name):
    (tmp_path / name).write_text(json.dumps({"mine": True}))
    with pytest.raises(InputError, match=f"{name} that is not a run's"):
        train(fresh(), data, tmp_path, RECIPE)
    assert snapshot(tmp_path) == {name: b'{"mine": true}'}


def test_a_second_trainer_is_refused(data, tmp_path):
    class Intruder(Watcher):
        def started(self, position):
            train(fresh(), data, tmp_path, RECIPE)

    with pytest.raises(InputError, match="Another process"):
        train(fresh(), data, tmp_path, RECIPE, Intruder())


def test_divergence_stops_the_run_and_keeps_the_last_good_files(data, tmp_path):
    model = fresh(stack_sizes=[3], pixel_max=None)

    class Saboteur(Watcher):
        def finished_epoch(self, position):
            self.good = snapshot(tmp_path)
            model.prednet.named_weights["ahat_0_bias"].assign([np.inf] * 3)

    with pytest.raises(InputError, match="diverged at step 4"):
        train(model, data, tmp_path, RECIPE, watcher := Saboteur())
    assert snapshot(tmp_path) == watcher.good


def test_a_full_disk_stops_the_run_and_loses_nothing(train_afresh, tmp_path, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    class Filler(Watcher):
        def stepped(self, position):
            if position.step == 6:
                self.good = snapshot(tmp_path)
                monkeypatch.setattr(Path, "write_bytes", write_half)

    with pytest.raises(OSError, match=r"checkpoint\.h5: No space left on device\. What was saved before"):
        train_afresh(tmp_path, RECIPE, watcher := Filler(), checkpoint_seconds=0)
    assert snapshot(tmp_path) == watcher.good
    assert position(tmp_path)["step"] == 5


def test_running_out_of_memory_names_the_flags_that_help(data, tmp_path):
    def greedy(x):
        # NumPy is refused at once, where TensorFlow's allocator would wait for memory to come free.
        return x + tf.reshape(tf.numpy_function(lambda: np.empty(2**58, "f4"), [], "float32"), [])

    with pytest.raises(InputError, match=r"Out of memory at step 0\. Raise --accumulate.*--recompute"):
        train(fresh(stack_sizes=[3], error_activation=greedy), data, tmp_path, RECIPE)


def test_a_damaged_checkpoint_is_named_and_left_alone(finished, data, tmp_path):
    run = shutil.copytree(finished, tmp_path / "run")
    (run / "checkpoint.h5").write_bytes((finished / "checkpoint.h5").read_bytes()[:5000])
    before = snapshot(run)
    with pytest.raises(InputError, match=r"checkpoint\.h5 is damaged"):
        train(fresh(), data, run, dataclasses.replace(RECIPE, epochs=9))
    assert snapshot(run) == before


def test_tensorboard_gets_each_epoch_once_and_pictures_of_the_present_one(finished, data, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = shutil.copytree(finished, tmp_path / "run")
    for _ in range(2):
        train(fresh(), data, run, RECIPE, options=Options(tensorboard=True))
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    for name in ("val_loss", "error_1"):
        points = [(event.step, tf.make_ndarray(event.tensor_proto)) for event in events.Tensors(name)]
        close(points, [(row["epoch"], row[name]) for row in history(run)], 1e-6)
    (event,) = events.Tensors("actual over predicted/from frame 13")
    with Image.open(io.BytesIO(event.tensor_proto.string_val[2])) as picture:
        actual, predicted = np.reshape(picture, (2, 8, 3, 12, 3)).swapaxes(1, 2) / 255
    clips = Split(data, "val").read([13], 3)
    assert event.step == 3
    close(actual, clips[0])
    close(predicted, oracle.run(load(run / "checkpoint.h5").get_weights(), clips, 2)["Ahat0"][0], 0.51 / 255)
