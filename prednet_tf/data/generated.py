"""Built-in clips: a moving camera and moving objects, over the photographs that ship in scikit-image."""

from collections.abc import Iterator, Sequence

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageOps

from prednet_tf.data.folder import Recording, write_folder
from prednet_tf.errors import check_count
from prednet_tf.files import PathLike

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
_VIDEO_SIZE = (128, 96)  # width, height
_LANES = ((8, 2.0), (38, 1.5), (68, 2.5))  # the top, and the greatest speed


def write_demo_data(out: PathLike, overwrite: bool = False) -> None:
    """Writes a data folder of generated clips, the same every time."""
    splits = {split: _recordings(*plan, seed) for seed, (split, plan) in enumerate(_SPLITS.items())}
    write_folder(out, splits, FRAME_SHAPE, overwrite=overwrite)


def demo_video(length: int = 150, faults: bool = False, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """uint8 frames of 96x128 from a swaying camera, with objects that cross in lanes, and a label for each.

    With `faults`, an object shakes for 12 frames from a third of the way in, and 4 frames are lost at two
    thirds. The labels are true there. `seed` decides when the recording starts.
    """
    rng, scene = np.random.default_rng(check_count("seed", seed, least=0)), _photograph("chelsea")
    size, times = np.array(_VIDEO_SIZE), np.arange(check_count("length", length, least=40 if faults else 1))
    shaking, cut = faults & (times >= length // 3) & (times < length // 3 + 12), 2 * length // 3
    labels = shaking | (faults & (times == cut))
    looks, texture = np.random.default_rng(0), _photograph("coffee")  # the same objects for every seed
    lanes = [(ImageOps.expand(_cutout(texture, looks), 1), top, speed) for top, speed in _LANES]
    frames = []
    for shakes, time in zip(shaking, times + 4 * faults * (times >= cut) + rng.integers(1000), strict=True):
        middle = np.array(scene.size) / 2 + np.array([30, 20]) * np.sin(time / np.array([20, 31]))
        frame = scene.resize(_VIDEO_SIZE, box=(*(middle - size / 2), *(middle + size / 2)))
        for cutout, top, speed in lanes:
            # Each turns at the frame's edge: one that came into view could not be foreseen.
            room = size[0] - cutout.width
            left = room / 2 * (1 + np.sin(2 * speed * time / room + top))
            shake = (-1) ** time * rng.uniform(2, 5) if shakes and (top, speed) == _LANES[1] else 0
            shift = 1, 0, -left, 0, 1, -top - shake  # by fractions of a pixel, or smooth motion would jitter
            placed = cutout.transform(_VIDEO_SIZE, Image.Transform.AFFINE, shift, Image.Resampling.BILINEAR)
            frame.paste(placed, mask=placed)
        frames.append(np.asarray(frame))
    return np.stack(frames), labels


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
