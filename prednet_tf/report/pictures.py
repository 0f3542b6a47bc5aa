"""Frames side by side: the original's strips, and animations."""

import functools
import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from prednet_tf.report.style import ALERT

_MARGIN, _TEXT = 22, 13
# Pictures are seen at about these widths. In wider ones, the text and the margins grow in proportion.
_STRIP_WIDTH, _PANELS_WIDTH = 1100, 512
_font = functools.cache(ImageFont.load_default)
_MIN_WIDTH, _FRAME_MILLISECONDS = 128, 300


def strip(actual: np.ndarray, predicted: np.ndarray, shown: int) -> Image.Image:
    """A row of actual uint8 frames over a row of their predictions."""
    rows = {"Actual": list(map(_tile, actual)), "Predicted": list(map(_tile, predicted))}
    width, height = rows["Actual"][0].size
    scale = max(min(len(actual) * width / _STRIP_WIDTH, width / 64), 1)  # a label must fit over its frame
    left, margin = round(70 * scale), round(_MARGIN * scale * (1.7 if shown < len(actual) else 1))
    canvas = Image.new("RGB", (left + len(actual) * width, margin + 2 * height), "white")
    for row, (label, tiles) in enumerate(rows.items()):
        top = margin + row * height
        _write(canvas, left / 2, top + height / 2, label, scale)
        for time, tile in enumerate(tiles):
            canvas.paste(tile, (left + time * width, top))
    for time in range(len(actual)):
        label = _step_label(time, shown).replace(", ", "\n")
        _write(canvas, left + (time + 0.5) * width, margin / 2, label, scale, time >= shown)
    return canvas


def animation(actual: np.ndarray, predicted: np.ndarray, shown: int) -> bytes:
    """A looping, lossless WebP of the actual frame, its prediction and their difference, from step 1 on."""
    panels = Panels(least_width=160)  # so that a page does not enlarge the text, and blur it
    first, *rest = (
        panels.draw(compared(actual[time], predicted[time]), _step_label(time, shown), time >= shown)
        for time in range(1, len(actual))
    )
    content = io.BytesIO()
    options = {"duration": _FRAME_MILLISECONDS, "loop": 0, "lossless": True, "quality": 0, "method": 0}
    first.save(content, "WEBP", save_all=True, append_images=rest, **options)
    return content.getvalue()


def compared(actual: np.ndarray | None, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """A uint8 frame, its prediction and their difference. Without the frame, two of them are blank."""
    if actual is None:
        actual = error = np.full_like(predicted, 235)
    else:
        error = np.maximum(actual, predicted) - np.minimum(actual, predicted)
    return {"Actual": actual, "Predicted": predicted, "Absolute error": error}


class Panels:
    """Draws uint8 frames in a row, with a title over each and a caption below. Its sides are even."""

    def __init__(self, least_width: int = _MIN_WIDTH) -> None:
        self._least_width = least_width
        self._blank: Image.Image | None = None

    def draw(self, frames: dict[str, np.ndarray], caption: str, alert: bool = False) -> Image.Image:
        """The titles and the frames' size must be the same at every call."""
        tiles = [_tile(frame, self._least_width) for frame in frames.values()]
        width, height = (side + side % 2 for side in tiles[0].size)
        scale = max(len(tiles) * width / _PANELS_WIDTH, 1)
        margin = round(_MARGIN * scale)
        if self._blank is None:  # text costs more than the frames do
            self._blank = Image.new("RGB", (len(tiles) * width, height + 2 * margin), "white")
            for column, title in enumerate(frames):
                _write(self._blank, (column + 0.5) * width, margin / 2, title, scale)
        canvas = self._blank.copy()
        for column, tile in enumerate(tiles):
            canvas.paste(tile, (column * width, margin))
        _write(canvas, canvas.width / 2, height + 1.5 * margin, caption, scale, alert)
        return canvas


def _tile(frame: np.ndarray, least_width: int = _MIN_WIDTH) -> Image.Image:
    """A frame as an image wide enough for its label. Other than three channels are shown as their mean."""
    image = Image.fromarray(frame if frame.shape[-1] == 3 else frame.mean(axis=-1).astype("uint8"))
    zoom = -(-least_width // image.width)
    return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)


def _write(canvas: Image.Image, x: float, y: float, text: str, scale: float, alert: bool = False) -> None:
    colour, font = ALERT if alert else "#222222", _font(round(_TEXT * scale))
    ImageDraw.Draw(canvas).text((x, y), text, fill=colour, font=font, anchor="mm", align="center")


def _step_label(time: int, shown: int) -> str:
    return f"t = {time}" if time < shown else f"t = {time}, forecast"
