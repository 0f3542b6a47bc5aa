"""Time and peak memory of the commands that take a video, at two lengths. Each runs in its own process."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from prednet_tf.report.movies import write_movie

COMMANDS = {
    "prepare": "prepare {video} --out data --overwrite",
    "predict-mp4": "predict model.h5 {video} --out out.mp4 --overwrite",
    "predict-npy": "predict model.h5 {video} --out out.npy --overwrite",
    "features": "features model.h5 {video} --units R0,E2 --out out.h5 --overwrite",
    "anomalies": "anomalies model.h5 {video} --out report",
}
_MAKE_MODEL = "from prednet_tf import PredNetModel, save;save(PredNetModel.from_preset('pred2'), 'model.h5')"


def wandering(length: int) -> Iterator[Image.Image]:
    """240x320 views of a photograph."""
    scene = Image.fromarray(skimage.data.coffee())
    for step in range(length):
        left, top = round(140 + 130 * np.sin(step / 50)), round(80 + 70 * np.sin(step / 37))
        yield scene.crop((left, top, left + 320, top + 240))


def measure(arguments: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and the peak in gigabytes, which is at least this process's own."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(COMMANDS)}; default: all")
    parser.add_argument("--folder", type=Path, default=Path("runs/bench-video"), help="needs 12 GB")
    parser.add_argument("--size", default="128x160", help="that the frames are brought to")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    videos = {f"{length}.mp4": length for length in (1000, 10_000)}
    for video, length in videos.items():
        if not (arguments.folder / video).exists():
            write_movie(arguments.folder / video, wandering(length), 25)
    if not (arguments.folder / "model.h5").exists():
        measure(["-c", _MAKE_MODEL], arguments.folder)
    print("| Command | 1,000 frames | 10,000 frames |\n|---|---|---|")
    for name in arguments.names or COMMANDS:
        words = f"-m prednet_tf {COMMANDS[name]} --size {arguments.size}"
        lines = (words.format(video=video).split() for video in videos)
        cells = ("{:.1f} s, {:.2f} GB".format(*measure(line, arguments.folder)) for line in lines)
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
