"""Times each command, on a small and a large input of odd sizes, in its own process."""

import struct
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from benchmarks.video import measure, wandering
from prednet_tf.analysis.probes import PROBES
from prednet_tf.report.movies import write_movie

CASES: dict[str, dict[str, Any]] = {
    "Small": {"frames": 150, "size": "30x44", "steps": 5, "images": 200, "preset": "rb6"},
    "Large": {"frames": 1500, "size": "90x122", "steps": 50, "images": 5000, "preset": "pred2"},
}
# In order: later ones read what earlier ones wrote.
COMMANDS = [
    "--help",
    "prepare video.mp4 --out data --size {size} --split 60,10,30",
    "moving-mnist digits/train-images-idx3-ubyte --out bouncing --clips {frames},10,10",
    "train --data data --out run --preset {preset} --epochs 1 --steps-per-epoch {steps}",
    "evaluate run --data data",
    "evaluate run --data data --horizon 5",
    "predict run video.mp4 --out out.npy",
    "predict run video.mp4 --out out.mp4",
    "predict run video.mp4 --out out.gif",
    "features run video.mp4 --units R0,E1 --out out.h5",
    "anomalies run video.mp4 --out anomalies",
    "info run",
    "export run --out served",
    "compare --data data --out compared upsampling --seeds 1 --epochs 1 --steps-per-epoch {steps}",
    *(f"probe {name} run --out {name}" for name in PROBES),
    "pcn train --data digits --out classifier --epochs 1",
    "pcn evaluate classifier --data digits",
]


def write_inputs(folder: Path, frames: int, images: int) -> None:
    """A video, and scikit-learn's digits enlarged and repeated into MNIST's four files."""
    write_movie(folder / "video.mp4", wandering(frames), 25)
    digits = load_digits()
    pictures = np.array([Image.fromarray((15 * x).astype("uint8")).resize((26, 30)) for x in digits.images])
    (folder / "digits").mkdir()
    for part, count in (("train", images), ("t10k", images // 5)):
        for name, array in (("images-idx3", pictures), ("labels-idx1", digits.target.astype("uint8"))):
            array = array.take(range(count), axis=0, mode="wrap")
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            (folder / f"digits/{part}-{name}-ubyte").write_bytes(header + array.tobytes())


def main() -> None:
    with TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, size) for size in CASES}
        for size, case in CASES.items():
            folders[size].mkdir()
            write_inputs(folders[size], case["frames"], case["images"])
        print("| Command |", " | ".join(CASES), "|\n|---|---|---|")
        for command in COMMANDS:
            lines = {size: f"-m prednet_tf {command.format(**case)}".split() for size, case in CASES.items()}
            cells = (f"{measure(lines[size], folders[size])[0]:.1f} s" for size in CASES)
            print(f"| `{command}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
