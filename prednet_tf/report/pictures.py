"""Frames side by side: the original's strips, and animations."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_MARGIN = 22
_FONT = ImageFont.load_default(13)
_FORECAST_COLOUR = "#c2410c"
_MIN_WIDTH, _FRAME_MILLISECONDS = 128, 300


def strip(actual: np.ndarray, predicted: np.ndarray, shown: int) -> Image.Image:
    """A row of actual uint8 frames over a row of their predictions."""
    rows = {"Actual": _tiles(actual), "Predicted": _tiles(predicted)}
    (width, height), left = rows["Actual"][0].size, 70
    canvas = Image.new("RGB", (left + len(actual) * width, _MARGIN + 2 * height), "white")
    for row, (label, tiles) in enumerate(rows.items()):
        top = _MARGIN + row * height
        _write(canvas, left / 2, top + height / 2, label)
        for time, tile in enumerate(tiles):
            canvas.paste(tile, (left + time * width, top))
    for time in range(len(actual)):
        _write_step(canvas, left + (time + 0.5) * width, _MARGIN / 2, time, shown)
    return canvas


def animation(actual: np.ndarray, predicted: np.ndarray, shown: int) -> bytes:
    """A looping, lossless WebP of the actual frame, its prediction and their difference, from step 1 on."""
    error = np.abs(actual.astype("int16") - predicted).astype("uint8")
    columns = {"Actual": _tiles(actual), "Predicted": _tiles(predicted), "Absolute error": _tiles(error)}
    width, height = columns["Actual"][0].size
    frames = []
    for time in range(1, len(actual)):
        canvas = Image.new("RGB", (len(columns) * width, height + 2 * _MARGIN), "white")
        for column, (label, tiles) in enumerate(columns.items()):
            canvas.paste(tiles[time], (column * width, _MARGIN))
            _write(canvas, (column + 0.5) * width, _MARGIN / 2, label)
        _write_step(canvas, canvas.width / 2, height + 1.5 * _MARGIN, time, shown)
        frames.append(canvas)
    content = io.BytesIO()
    options = {"duration": _FRAME_MILLISECONDS, "loop": 0, "lossless": True, "quality": 0, "method": 0}
    frames[0].save(content, "WEBP", save_all=True, append_images=frames[1:], **options)
    return content.getvalue()


def _tiles(frames: np.ndarray) -> list[Image.Image]:
    """Frames as images wide enough for their labels. Other than three channels are shown as their mean."""
    if frames.shape[-1] != 3:
        frames = frames.mean(axis=-1).astype("uint8")
    zoom = -(-_MIN_WIDTH // frames.shape[2])
    return [Image.fromarray(frame.repeat(zoom, axis=0).repeat(zoom, axis=1)) for frame in frames]


def _write(canvas: Image.Image, x: float, y: float, text: str, colour: str = "#222222") -> None:
    ImageDraw.Draw(canvas).text((x, y), text, fill=colour, font=_FONT, anchor="mm")


def _write_step(canvas: Image.Image, x: float, y: float, time: int, shown: int) -> None:
    if time < shown:
        _write(canvas, x, y, f"t = {time}")
    else:
        _write(canvas, x, y, f"t = {time}, forecast", _FORECAST_COLOUR)
