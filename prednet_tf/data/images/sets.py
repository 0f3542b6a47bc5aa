"""A data set of labelled images, whatever its files, with a validation split held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prednet_tf.data.images.folders import read_folders
from prednet_tf.data.images.labelled import Labelled
from prednet_tf.data.images.published import read_cifar, read_mnist, read_svhn
from prednet_tf.errors import InputError, check_choice
from prednet_tf.files import PathLike, as_path
from prednet_tf.preparation import Preparation
from prednet_tf.progress import Progress, silent

SPLITS = ("train", "val", "test", "all")
_SHARE, _MOST = 0.1, 5000  # of the images that are held out for a split
_WANTED = (
    "Name the unpacked folder of MNIST or Fashion-MNIST (train-images-idx3-ubyte.gz), CIFAR-10 "
    "(data_batch_1.bin), CIFAR-100 (train.bin) or SVHN (train_32x32.mat), or one with a folder of images "
    "for each of two or more classes."
)


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Three splits that share no image, in memory.

    Attributes:
        class_names: By label. The published sets' classes are named by their numbers.
        path: Where it was read from.
        preparation: How image files were sized. None for the published sets.
        carved: The splits that were cut from one another here, since the files lack them.
        class_holders: The folders in which each subfolder is a class.
    """

    train: Labelled
    val: Labelled
    test: Labelled
    class_names: tuple[str, ...]
    path: Path
    preparation: Preparation | None = None
    carved: tuple[str, ...] = ()
    class_holders: tuple[Path, ...] = ()

    def split(self, name: str) -> Labelled:
        check_choice("split", name, SPLITS)
        if name == "all":
            return Labelled(*map(np.concatenate, zip(self.train, self.val, self.test, strict=True)))
        return getattr(self, name)

    def fingerprint(self) -> str:
        """Of what training sees."""
        return self.train.fingerprint() + self.val.fingerprint()

    def check_outside(self, out: PathLike) -> None:
        """Raises if pictures written under `out` would be read as examples the next time."""
        for folder in self.class_holders:
            if as_path(out).resolve().is_relative_to(folder.resolve()):
                raise InputError(
                    f"{out} is within {folder}, whose folders are classes. Choose another --out."
                )

    def check_fits(self, channels: int, classes: int, class_names: Sequence[str] | None) -> None:
        """Raises unless a model with these can take the images, and means the same by each label."""
        if (found := self.train.images.shape[-1]) != channels:
            raise InputError(f"The model takes {channels} channels, and {self.path} has {found}.")
        if len(self.class_names) != classes:
            raise InputError(f"The model has {classes} classes, and {self.path} has {len(self.class_names)}.")
        for theirs, ours in zip(class_names or (), self.class_names, strict=False):
            if theirs != ours:
                raise InputError(f"The model has the class {theirs!r} where {self.path} has {ours!r}.")

    def describe(self) -> str:
        return "{:,} to train, {:,} to validate and {:,} to test; {}x{}x{}; {} classes".format(
            *(len(split.labels) for split in (self.train, self.val, self.test)),
            *self.train.images.shape[1:],
            len(self.class_names),
        )


def image_set(
    path: PathLike, preparation: Preparation | None = None, progress: Progress = silent, carve: bool = True
) -> ImageSet:
    """Reads MNIST, Fashion-MNIST, CIFAR-10 or -100, SVHN, or a folder of images by class. Runs no code.

    A split that the files lack is the last tenth of each class of the training images, or 5,000 in all if
    that is fewer. It depends on no seed.

    Args:
        path: The folder. Its files tell which kind it is.
        preparation: For a folder of images: their size, and whether to make them grey.
        progress: Told of each image file.
        carve: If false, the splits that the files lack are empty.
    """
    path = as_path(path)
    if not path.is_dir():
        raise InputError(f"{path} {'is not a folder' if path.exists() else 'does not exist'}. {_WANTED}")
    if found := read_mnist(path) or read_cifar(path) or read_svhn(path):
        if preparation not in (None, Preparation()):
            raise InputError(f"{path} is used as it is published. Only a folder of image files is resized.")
        preparation = None
    else:
        preparation = preparation or Preparation()
        if not (found := read_folders(path, preparation, progress)):
            raise InputError(f"{path} holds no image set. {_WANTED}")
    splits = dict(found.splits)
    if len(shapes := {split.images.shape[1:] for split in splits.values()}) > 1:
        raise InputError(f"The splits of {path} have images of different shapes: {sorted(shapes)}.")
    lacking = [name for name in ("test", "val") if name not in splits]
    for name in lacking:
        labels = splits["train"].labels
        held = _last_of_each_class(labels, found.class_names, path) if carve else np.zeros(len(labels), bool)
        splits[name], splits["train"] = splits["train"].take(held), splits["train"].take(~held)
    carved = ("train", *lacking) if carve and lacking else ()
    train, val, test = splits["train"], splits["val"], splits["test"]
    return ImageSet(train, val, test, found.class_names, path, preparation, carved, found.class_holders)


def _last_of_each_class(labels: np.ndarray, names: Sequence[str], path: Path) -> np.ndarray:
    share, held = min(_SHARE, _MOST / len(labels)), np.zeros(len(labels), bool)
    for label in np.unique(labels):
        if len(members := np.flatnonzero(labels == label)) < 2:
            raise InputError(
                f"The class {names[label]!r} of {path} has too few images: each split needs one of them."
            )
        held[members[-max(1, round(share * len(members))) :]] = True
    return held
