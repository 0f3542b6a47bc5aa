"""Built-in clips: a moving camera and moving objects, over the photographs that ship in scikit-image."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

from prednet_tf.data.folder import Recording, write_folder

FRAME_SHAPE = (48, 64, 3)
CLIP_LENGTH = 10
# Test clips are cut from photographs that training never sees.
_TRAINING_PHOTOGRAPHS = ("astronaut", "rocket", "immunohistochemistry", "stereo_motorcycle", "camera")
_SPLITS = {
    "train": (_TRAINING_PHOTOGRAPHS, 600),
    "val": (_TRAINING_PHOTOGRAPHS, 32),
    "test": (("coffee", "chelsea"), 40),
}
_PHOTOGRAPH_HEIGHT = 160


def write_demo_data(out: Path) -> None:
    """Writes a data folder of generated clips, the same every time."""
    splits = {split: _recordings(*plan, seed) for seed, (split, plan) in enumerate(_SPLITS.items())}
    write_folder(out, splits, FRAME_SHAPE)


def _recordings(names: Sequence[str], count: int, seed: int) -> Iterator[Recording]:
    rng = np.random.default_rng(seed)
    photographs = [_photograph(name) for name in names]
    for index in range(count):
        which = index % len(names)
        yield f"{names[which]}-{index}", _clip(photographs[which], photographs, rng)


def _photograph(name: str) -> Image.Image:
    pixels = getattr(skimage.data, name)()
    image = Image.fromarray(pixels[0] if isinstance(pixels, tuple) else pixels).convert("RGB")
    return image.resize((image.width * _PHOTOGRAPH_HEIGHT // image.height, _PHOTOGRAPH_HEIGHT))


def _clip(scene: Image.Image, textures: Sequence[Image.Image], rng: np.random.Generator) -> np.ndarray:
    height, width, _ = FRAME_SHAPE
    size = np.array([width, height])
    pan, zoom = rng.uniform(-1.5, 1.5, 2), rng.uniform(-0.015, 0.015)
    margin = size * 0.55 + CLIP_LENGTH
    centre = rng.uniform(margin, scene.size - margin)
    objects = [
        (
            _cutout(textures[int(rng.integers(len(textures)))], rng),
            rng.uniform(0, size - 16),
            rng.integers(-2, 3, 2),
        )
        for _ in range(rng.integers(1, 3))
    ]
    frames = []
    for time in range(-CLIP_LENGTH // 2, CLIP_LENGTH // 2):
        middle, half = centre + pan * time, size / 2 * (1 + zoom * time)
        frame = scene.resize((width, height), box=(*(middle - half), *(middle + half)))
        for cutout, position, speed in objects:
            left, top = position + speed * time
            frame.paste(cutout, (int(left // 1), int(top // 1)), cutout)
        frames.append(np.asarray(frame))
    return np.stack(frames)


def _cutout(texture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A tinted ellipse or rectangle of another photograph."""
    width, height = map(int, rng.integers(10, 20, 2))
    left, top = map(int, rng.integers(0, _PHOTOGRAPH_HEIGHT - 20, 2))
    tint = Image.new("RGB", (width, height), tuple(map(int, rng.integers(0, 256, 3))))
    cutout = Image.blend(texture.crop((left, top, left + width, top + height)), tint, 0.6)
    mask = Image.new("L", cutout.size)
    pen = ImageDraw.Draw(mask)
    (pen.ellipse if rng.random() < 0.5 else pen.rectangle)((0, 0, width - 1, height - 1), fill=255)
    cutout.putalpha(mask)
    return cutout
