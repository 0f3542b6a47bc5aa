"""Memory, start-up and streaming. Each measurement has a process of its own, so that peaks do not mix."""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.timing import in_turns, random_clips, ratio
from prednet_tf import PredNetModel

FRAME = (128, 160, 3)


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def training(recompute: bool, size: tuple[int, int] = FRAME[:2], steps: int = 6) -> str:
    model = PredNetModel.from_preset("kitti", recompute=recompute)
    model.compile(optimizer="adam")
    clips = random_clips(4, 10, *size, 3)
    for _ in range(steps):
        began = time.perf_counter()
        model.train_on_batch(clips)
    return f"peak {peak_gigabytes():.2f} GB; last step {time.perf_counter() - began:.1f} s"


def recompute_cost() -> str:
    clips, rivals = random_clips(4, 10, *FRAME), {}
    for recompute in (False, True):
        model = PredNetModel.from_preset("kitti", recompute=recompute)
        model.compile(optimizer="adam")
        rivals[str(recompute)] = partial(model.train_on_batch, clips)
    seconds = in_turns(rivals, 7)
    return f"{ratio(seconds['True'], seconds['False'])} the time"


def long_prediction(length: int) -> str:
    model = PredNetModel.from_preset("kitti")
    clips = random_clips(1, length, *FRAME)
    began = time.perf_counter()
    model.predict_on_batch(clips[:, :2])
    compiled = time.perf_counter()
    predictions = model.predict_on_batch(clips)
    each = (time.perf_counter() - compiled) / length
    working = peak_gigabytes() - (clips.nbytes + predictions.nbytes) / 1e9
    return (
        f"{working:.2f} GB beside the clips; {compiled - began:.1f} s to start; {each * 1e3:.0f} ms a frame"
    )


def streaming(preset: str) -> str:
    model = PredNetModel.from_preset(preset)
    clips, stream = random_clips(4, 10, *FRAME), model.stream()
    frames = clips.reshape(-1, *FRAME)
    rivals: dict[str, Callable[[], object]] = {
        "batch": partial(model.predict_on_batch, clips),
        "stream": lambda: list(map(stream.push, frames)),
    }
    seconds = in_turns(rivals, 9)
    each = np.median(seconds["stream"]) / len(frames)
    return f"{each * 1e3:.1f} ms a frame, {ratio(seconds['stream'], seconds['batch'])} its share of a batch"


MEASUREMENTS: dict[str, Callable[[], str]] = {
    "train": partial(training, False),
    "train-recompute": partial(training, True),
    "recompute-cost": recompute_cost,
    "train-recompute-512x640": partial(training, True, (512, 640), steps=2),
    "predict-100": partial(long_prediction, 100),
    "predict-1000": partial(long_prediction, 1000),
    "stream-kitti": partial(streaming, "kitti"),
    "stream-pred2": partial(streaming, "pred2"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", choices=MEASUREMENTS, help="default: all")
    if name := parser.parse_args().name:
        print(f"{name}: {MEASUREMENTS[name]()}")
        return
    for name in MEASUREMENTS:
        subprocess.run([sys.executable, "-m", "benchmarks.growth", name], check=True)


if __name__ == "__main__":
    main()
