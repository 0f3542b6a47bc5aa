"""MNIST, Fashion-MNIST, CIFAR and SVHN, in the files that their authors publish.

Each reader returns None for a folder that is not of its kind.
"""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from prednet_tf.data import idx
from prednet_tf.data.images.labelled import Found, Labelled
from prednet_tf.data.video.source import decoding
from prednet_tf.errors import InputError

_CIFAR_VALUES = 3 * 32 * 32
_CIFAR_10 = {"train": [f"data_batch_{number}" for number in range(1, 6)], "test": ["test_batch"]}
_CIFAR_100 = {"train": ["train"], "test": ["test"]}


def read_mnist(folder: Path) -> Found | None:
    def find(split: str, part: str, axes: int) -> Path:
        # Unpacking on Windows turns a dash into a dot.
        names = [f"{split}-{part}{mark}idx{axes}-ubyte{end}" for end in (".gz", "") for mark in "-."]
        return next((folder / name for name in names if (folder / name).is_file()), folder / names[0])

    if not find("train", "images", 3).is_file():
        return None
    splits = {}
    for split, prefix in (("train", "train"), ("test", "t10k")):
        images, labels = find(prefix, "images", 3), find(prefix, "labels", 1)
        splits[split] = _labelled(idx.read_images(images)[..., None], idx.read_labels(labels), 256, labels)
    return _numbered(splits, 1 + max(int(split.labels.max()) for split in splits.values()))


def read_cifar(folder: Path) -> Found | None:
    for classes, files in ((10, _CIFAR_10), (100, _CIFAR_100)):
        for suffix, read in ((".bin", _binary_batch), ("", _pickled_batch)):
            if (folder / f"{files['train'][0]}{suffix}").is_file():
                paths = {split: [folder / f"{name}{suffix}" for name in files[split]] for split in files}
                return _numbered({split: _batches(paths[split], read, classes) for split in paths}, classes)
    return None


def read_svhn(folder: Path) -> Found | None:
    """The cropped digits. `extra_32x32.mat` is not read."""
    if not (folder / "train_32x32.mat").is_file():
        return None
    from scipy.io import loadmat

    splits = {}
    for split in ("train", "test"):
        with decoding(path := _existing(folder / f"{split}_32x32.mat")):
            arrays = loadmat(path, variable_names=["X", "y"])
            images, labels = np.moveaxis(arrays["X"], 3, 0), arrays["y"].ravel()
            digits = np.where(labels == 10, 0, labels)  # SVHN calls zero ten
            splits[split] = _labelled(images, digits, 10, path)
    return _numbered(splits, 10)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} does not exist, and belongs to this data set. Get a whole copy.")
    return path


def _numbered(splits: dict[str, Labelled], classes: int) -> Found:
    return Found(splits, tuple(map(str, range(classes))))


def _labelled(images: np.ndarray, labels: np.ndarray, classes: int, path: Path) -> Labelled:
    if labels.shape != images.shape[:1] or not images.size:
        raise InputError(f"{path} has {labels.size:,} labels for {len(images):,} images. Get a fresh copy.")
    if images.dtype != "uint8" or images.ndim != 4 or not np.isin(labels, range(classes)).all():
        raise InputError(f"{path} must hold images of bytes, and labels from 0 to {classes - 1}.")
    return Labelled(np.ascontiguousarray(images), labels.astype("int32"))


def _batches(
    paths: list[Path], read: Callable[[Path, int], tuple[np.ndarray, Any]], classes: int
) -> Labelled:
    parts = []
    for path in map(_existing, paths):
        with decoding(path):
            planes, labels = read(path, classes)
            images = planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            parts.append(_labelled(images, np.asarray(labels), classes, path))
    return Labelled(*map(np.concatenate, zip(*parts, strict=True)))


def _binary_batch(path: Path, classes: int) -> tuple[np.ndarray, Any]:
    labels = 1 if classes == 10 else 2  # CIFAR-100 has a coarse label, and then the fine one
    rows = np.fromfile(path, "uint8").reshape(-1, labels + _CIFAR_VALUES)
    return rows[:, labels:], rows[:, labels - 1]


def _pickled_batch(path: Path, classes: int) -> tuple[np.ndarray, Any]:
    with path.open("rb") as file:
        batch = _InertUnpickler(file, encoding="bytes").load()
    _, shape, dtype, is_fortran, content = batch[b"data"].state
    if dtype.arguments[0] not in (b"u1", "u1"):
        raise ValueError("its pixels are not bytes")
    planes = np.frombuffer(content, "uint8").reshape(shape, order="F" if is_fortran else "C")
    return planes, batch[b"labels" if classes == 10 else b"fine_labels"]


class _Record:
    """Stands in for a NumPy array or type, and only keeps what the pickle says of it."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    """Imports nothing and calls nothing that a file names, not even NumPy."""

    def find_class(self, module: str, name: str) -> type:
        if module.split(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return type(name, (_Record,), {})  # a class of its own, since a pickle can alter it
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which CIFAR's own files do not")
