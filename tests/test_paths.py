"""`~` means the home folder wherever a path enters."""

import numpy as np
import pytest

from prednet_tf import PredNetModel, load, save
from prednet_tf.cli.app import main
from prednet_tf.data import Split, Video, prepare

FRAMES = np.random.default_rng(0).integers(0, 256, (40, 8, 8, 3), "uint8")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")
    np.save(tmp_path / "home/clip.npy", FRAMES)
    yield tmp_path / "home"
    assert not (tmp_path / "work/~").exists()


def test_in_python(home):
    save(PredNetModel.from_settings(stack_sizes=(3, 2)), "~/models/m.h5")
    assert load("~/models/m.h5").prednet.stack_sizes == (3, 2)
    prepare("~/clip.npy", "~/data")
    assert Split("~/data", "train").folder == home / "data"


def test_where_the_shell_leaves_it(home):
    with pytest.raises(SystemExit, match="0"):
        main(["prepare", "~/clip.npy", "--out=~/data"])
    assert (home / "data/X_train.hkl").exists()


def test_a_folder_that_really_has_that_name_is_not_home(home, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["prepare", "~/clip.npy", "--out", "./~/first"])
    prepare("~/clip.npy", "./~/second")
    kept = (tmp_path / "work/~").rename(tmp_path / "kept")
    assert sorted(path.name for path in kept.iterdir()) == ["first", "second"]
    assert [path.name for path in home.iterdir()] == ["clip.npy"]


def test_a_name_may_still_start_with_it(home):
    np.save("~draft.npy", FRAMES)
    assert len(Video("~draft.npy")) == 40
