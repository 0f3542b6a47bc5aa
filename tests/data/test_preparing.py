import gzip
import itertools
import struct

import hickle
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from prednet_tf import InputError
from prednet_tf.data import Preparation, Split, Video, prepare, write_moving_mnist
from prednet_tf.data.folder import SPLITS
from prednet_tf.data.splitting import split_recordings
from tests.footage import cut, drifting, saved, write_pictures, write_video
from tests.helpers import close

FRAMES = drifting(50)


def recordings(folder):
    """Each recording's split and frames, by name."""
    found = {}
    for split in (Split(folder, name) for name in SPLITS):
        for source, rows in itertools.groupby(range(len(split.sources)), split.sources.__getitem__):
            assert source not in found
            found[source] = split.name, split.frames[list(rows)]
    return found


@given(
    st.integers(1, 12),
    st.lists(st.integers(0, 200), min_size=1, max_size=12),
    st.lists(st.integers(0, 9), min_size=3, max_size=3),
    st.integers(0, 9),
)
def test_each_frame_is_in_one_split_and_each_split_has_a_window(window, extras, shares, seed):
    lengths, wanted = (
        [window + extra for extra in extras],
        [s for s, n in zip(SPLITS, shares, strict=True) if n],
    )
    assume(wanted and max(lengths) >= window * (len(wanted) - len(lengths) + 1))
    pieces = split_recordings(lengths, shares, window, seed)
    for index, length in enumerate(lengths):
        assert [n for piece in pieces if piece.recording == index for n in piece.frames] == list(
            range(length)
        )
    assert {piece.split for piece in pieces} == set(wanted)
    assert min(len(piece.frames) for piece in pieces) >= window
    assert len(pieces) == max(len(lengths), len(wanted))


@given(st.lists(st.integers(10, 30), min_size=60, max_size=90), st.integers(0, 9))
def test_many_recordings_come_near_their_shares(lengths, seed):
    pieces = split_recordings(lengths, (70, 10, 20), 10, seed)
    for split, share in (("val", 0.1), ("test", 0.2)):
        assert abs(sum(len(p.frames) for p in pieces if p.split == split) - share * sum(lengths)) <= 15


def test_one_recording_is_split_in_time(tmp_path):
    frames = drifting(240)
    prepare(write_video(tmp_path / "a.mp4", frames), tmp_path / "out", Preparation(stride=2))
    for name, expected in zip(SPLITS, np.split(frames[::2], [96, 108]), strict=True):
        np.testing.assert_array_equal(hickle.load(tmp_path / f"out/X_{name}.hkl"), expected)
    assert Split(tmp_path / "out", "val").preparation == Preparation((12, 16), stride=2)


def test_a_mixed_folder_is_split_by_recording_at_its_greatest_depth(tmp_path):
    root, deep = tmp_path / "in", FRAMES[:15].astype("uint16") * 100
    write_pictures(root / "día 1", FRAMES[:12, ..., :1])
    video = write_video(root / "b.mp4", FRAMES[10:30])
    write_pictures(root, FRAMES[:1], "poster.png")
    np.savez(root / "c.npz", x=deep[None].repeat(2, axis=0))
    np.save(root / "short.npy", FRAMES[:9])
    summary = prepare([root, video, root / "día 1/../b.mp4"], tmp_path / "out")
    assert [source.path.name for source in summary.too_short] == ["short.npy"]
    found = recordings(tmp_path / "out")
    expected = {
        "b.mp4": FRAMES[10:30].astype("uint16") * 257,
        "c.npz[0]": deep,
        "c.npz[1]": deep,
        "día 1": FRAMES[:12, ..., [0, 0, 0]].astype("uint16") * 257,
    }
    np.testing.assert_equal({name: frames for name, (_, frames) in found.items()}, expected)
    assert {split for split, _ in found.values()} == set(SPLITS)


def test_frames_named_one_by_one_are_one_recording(tmp_path):
    prepare(sorted(write_pictures(tmp_path / "in", FRAMES).iterdir()), tmp_path / "out", split=(1, 0, 0))
    np.testing.assert_equal(recordings(tmp_path / "out"), {"in": ("train", FRAMES)})


def test_a_data_folders_recordings_stay_apart(data, tmp_path):
    prepare(data / "X_train.hkl", tmp_path, Preparation((4, 6)), split=(1, 0, 0))
    assert {name: frames.shape for name, (_, frames) in recordings(tmp_path).items()} == {
        "X_train.hkl:a": (20, 4, 6, 3),
        "X_train.hkl:b": (17, 4, 6, 3),
    }


@pytest.mark.parametrize(("again", "whole"), [(None, (0, 1020)), ((0.25, 0.5), (255, 510))])
def test_a_data_folder_prepared_again_records_both_steps(tmp_path, again, whole):
    video = saved(tmp_path / "a.npy", np.save, FRAMES.astype("uint16") * 4)
    prepare(video, tmp_path / "first", Preparation(stride=2, range=(0, 1020)), split=(1, 0, 0))
    prepare(tmp_path / "first/X_train.hkl", tmp_path, Preparation(stride=2, range=again), split=(1, 0, 0))
    split = Split(tmp_path, "train")
    assert split.preparation == Preparation((12, 16), stride=4, range=whole)
    for origin in (video, tmp_path / "first/X_train.hkl", split.path):  # as a model trained on it sees them
        close(list(Video(origin, split.preparation)), split.frames, 1e-6)


def test_folders_of_other_sizes_keep_the_stride_that_they_share(tmp_path):
    video = saved(tmp_path / "a.npy", np.save, FRAMES)
    for side in (8, 10):
        prepare(video, tmp_path / str(side), Preparation((side, side), stride=2), split=(1, 0, 0))
    parts = [tmp_path / f"{side}/X_train.hkl" for side in (8, 10)]
    prepare(parts, tmp_path / "both", Preparation((8, 8)), split=(1, 0, 0))
    assert Split(tmp_path / "both", "train").preparation.stride == 2


@pytest.mark.parametrize(("own_size", "size"), [(False, (128, 160)), (True, (130, 200))])
def test_large_frames_shrink_by_default(own_size, size, tmp_path):
    np.save(tmp_path / "a.npy", drifting(30, 130, 200))
    assert prepare(tmp_path / "a.npy", tmp_path, own_size=own_size).frame_shape == (*size, 3)
    assert Split(tmp_path, "test").frames.shape == (10, *size, 3)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([FRAMES[:7], FRAMES[:9]], r"No recording is as long as a window of 10 .*1.npy, has 9"),
        ([FRAMES[:25]], r"Cannot split .*0.npy: its 25 frames cannot give a window of 10 to each"),
        ([FRAMES, FRAMES[:, :8]], r"1.npy is 8x16, and .*0.npy is 12x16. Give one --size"),
        ([FRAMES, FRAMES[..., :2]], r"1.npy has 2 channels, and .*0.npy has 3"),
        ([FRAMES, FRAMES * 1.0], r"1.npy holds floats"),
    ],
)
def test_a_failure_leaves_nothing(arrays, message, tmp_path):
    paths = [saved(tmp_path / f"{number}.npy", np.save, array) for number, array in enumerate(arrays)]
    with pytest.raises(InputError, match=message):
        prepare(paths, tmp_path / "new/out")
    assert sorted(tmp_path.iterdir()) == paths


def test_nothing_is_replaced_by_accident(tmp_path):
    video, out = saved(tmp_path / "a.npy", np.save, FRAMES), tmp_path / "out"
    prepare(video, out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(InputError, match="--overwrite"):
        prepare(video, out)
    with pytest.raises(InputError, match=r"X_train\.hkl is an input"):
        prepare(out / "X_train.hkl", out, overwrite=True)
    with pytest.raises(InputError, match="cut short"):
        prepare(cut(video), out, overwrite=True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


@pytest.fixture
def mnist(tmp_path):
    """20 squares, each of its own brightness."""
    pictures = np.arange(1, 21, dtype="uint8").repeat(16)
    content = gzip.compress(struct.pack(">4I", 2051, 20, 4, 4) + pictures.tobytes())
    return saved(tmp_path / "images-idx3-ubyte.gz", type(tmp_path).write_bytes, content)


def test_digits_bounce_whole_and_the_splits_share_none(mnist, tmp_path):
    for out in ("a", "b"):
        write_moving_mnist(mnist, tmp_path / out, (20, 5, 5), length=30, digits=1, size=(44, 44))
    clips = recordings(tmp_path / "a")
    np.testing.assert_equal(clips, recordings(tmp_path / "b"))
    assert len(clips) == 30
    for split, frames in clips.values():
        assert frames.max() in {"train": range(1, 17), "val": (17, 18), "test": (19, 20)}[split]
        places = np.argwhere(frames[..., 0])[:, 1:].reshape(30, 16, 2).mean(axis=1)
        speeds = np.linalg.norm(np.diff(places, axis=0), axis=1)
        assert abs(np.median(speeds) - 4) < 0.7
        assert speeds.max() < 5.5


def test_a_wrong_mnist_file_is_named(mnist, tmp_path):
    labels = saved(tmp_path / "labels", type(tmp_path).write_bytes, struct.pack(">2I", 2049, 0))
    for path, message in ((labels, "labels is not an MNIST images file"), (cut(mnist), "gz is cut short")):
        with pytest.raises(InputError, match=message):
            write_moving_mnist(path, tmp_path / "out")
