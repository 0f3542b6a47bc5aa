"""Real pictures for the probes: photographs and digits that ship in libraries, or files like MNIST's."""

import numpy as np
import skimage.data
from PIL import Image

from prednet_tf.data.idx import read_images
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path

_PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "coffee", "coins", "immunohistochemistry")
_SHRINK = 3
MAX_SIDE = 48


def photographs() -> list[Image.Image]:
    return [Image.fromarray(getattr(skimage.data, name)()).convert("L").convert("F") for name in _PHOTOGRAPHS]


def panning(
    photograph: Image.Image, side: int, velocity: np.ndarray, length: int, rng: np.random.Generator
) -> np.ndarray:
    """A clip in which some part of a photograph moves by `velocity` pixels a frame, down and to the right."""
    path = -_SHRINK * np.arange(length)[:, None] * velocity[::-1]
    path -= path.min(axis=0)
    path += rng.random(2) * (np.subtract(photograph.size, _SHRINK * side) - path.max(axis=0))
    boxes = [(*corner, *(corner + _SHRINK * side)) for corner in path]
    return np.array([photograph.resize((side, side), Image.Resampling.BILINEAR, box) for box in boxes]) / 255


def objects(images: PathLike | None) -> np.ndarray:
    """Bright objects on black, as uint8: those of a file, or else scikit-learn's digits at MNIST's size."""
    if images is None:
        from sklearn.datasets import load_digits

        small = (load_digits().images * (255 / 16)).round().astype("uint8")
        large = [Image.fromarray(digit).resize((20, 20), Image.Resampling.BICUBIC) for digit in small]
        return np.pad(np.array(large), [(0, 0), (4, 4), (4, 4)])
    pictures = read_images(as_path(images))
    if not pictures.size or max(pictures.shape[1:]) > MAX_SIDE:
        raise InputError(
            f"{images} has shape {pictures.shape}. Pictures of at most {MAX_SIDE} pixels a side are needed."
        )
    return pictures


def describe(images: PathLike | None) -> str:
    return "scikit-learn's digits" if images is None else str(images)
