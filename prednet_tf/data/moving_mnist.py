"""Moving MNIST (Srivastava, Mansimov and Salakhutdinov, 2015): digits that bounce around a black frame."""

from collections.abc import Iterator, Sequence

import numpy as np

from prednet_tf.data.folder import SPLITS, Recording, write_folder
from prednet_tf.data.idx import read_images
from prednet_tf.errors import InputError, check_count
from prednet_tf.files import PathLike, as_path
from prednet_tf.preparation import Preparation
from prednet_tf.progress import Progress, silent

CLIPS, LENGTH, DIGITS, SIZE = (10_000, 500, 1000), 20, 2, (64, 64)
_SPEED = 0.1  # of the room that a digit has, each frame


def write_moving_mnist(
    images: PathLike,
    out: PathLike,
    clips: Sequence[int] = CLIPS,
    length: int = LENGTH,
    digits: int = DIGITS,
    size: tuple[int, int] = SIZE,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """Writes a data folder. The splits draw on the first 80%, the next 10% and the last 10% of the pictures.

    Args:
        images: A file in MNIST's format.
        out: The data folder.
        clips: How many for train, val and test.
        length: Frames in a clip.
        digits: Pictures in a clip.
        size: The frames' (height, width).
        seed: Fixes the clips.
        overwrite: Whether to replace a data folder that is already there.
        progress: Told of each clip.
    """
    if len(clips) != len(SPLITS):
        raise InputError(f"clips needs a number each for train, val and test; got {clips}.")
    for name, value in (("length", length), ("digits", digits)):
        check_count(name, value)
    for name, value in (("seed", seed), *(("Each of clips", count) for count in clips)):
        check_count(name, value, least=0)
    preparation, pictures = Preparation(size, grey=True), read_images(as_path(images))
    if len(pictures) < 10 or np.greater_equal(pictures.shape[1:], size).any():
        raise InputError(
            f"{images} has shape {pictures.shape}. At least 10 pictures are needed, smaller than the "
            f"{size[0]}x{size[1]} frames."
        )
    pools = np.split(pictures, [len(pictures) * 8 // 10, len(pictures) * 9 // 10])

    def recordings(index: int) -> Iterator[Recording]:
        rng = np.random.default_rng([seed, index])
        for number in range(clips[index]):
            progress("Generating", sum(clips[:index]) + number, sum(clips))
            yield f"{SPLITS[index]}-{number}", bouncing(rng.choice(pools[index], digits), length, size, rng)

    splits = {split: recordings(index) for index, split in enumerate(SPLITS)}
    write_folder(out, splits, (*size, 1), "uint8", overwrite, preparation)


def bouncing(
    pictures: np.ndarray, length: int, size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """One clip. Each picture starts anywhere, moves in any direction, and is reflected at the edges."""
    frames = np.zeros((length, *size), "uint8")
    height, width = pictures.shape[1:]
    for picture in pictures:
        angle = rng.uniform(0, 2 * np.pi)
        line = rng.random(2) + _SPEED * np.arange(length)[:, None] * [np.sin(angle), np.cos(angle)]
        corners = (1 - np.abs(line % 2 - 1)) * np.subtract(size, (height, width))
        for frame, (top, left) in zip(frames, corners.round().astype(int).tolist(), strict=True):
            patch = frame[top : top + height, left : left + width]
            np.maximum(patch, picture, out=patch)
    return frames[..., None]
