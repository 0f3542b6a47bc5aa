"""Times the package beside the textbook baseline, on whichever backend Keras runs."""

import argparse
import logging
import math
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np

from benchmarks.textbook import TextbookPredNet
from benchmarks.timing import hardware, has_bfloat16, in_turns, matrix_product_rate, random_clips, ratio
from prednet_tf import PredNetModel
from prednet_tf.network.architecture import Architecture

BATCH, LENGTH = 4, 10


class Case(NamedTuple):
    preset: str
    options: dict[str, Any] = {}  # noqa: RUF012
    size: tuple[int, int] = (128, 160)


CASES = {
    "kitti": Case("kitti"),
    "pred2": Case("pred2"),
    "kitti-bfloat16": Case("kitti", {"dtype": "mixed_bfloat16"}),
    "grey": Case("kitti", {"stack_sizes": (1, 32, 64, 128)}),
    "5-levels": Case("kitti", {"stack_sizes": (3, 32, 64, 128, 256)}),
    "odd-size": Case("kitti", size=(117, 171)),
    "rbp": Case("kitti", {"connectivity": "rbp"}),
    "hybrid": Case("kitti", {"connectivity": "hybrid"}),
    "rb3": Case("rb3"),
}


def textbook_flops(architecture: Architecture, height: int, width: int) -> float:
    """Of a batch's forward convolutions, as the equations read."""
    total = 0
    for name, shape in architecture.weight_shapes().items():
        if name.endswith("_kernel"):
            rows, columns, _ = architecture.map_shape("R", int(name.split("_")[1]), height, width)
            total += 2 * math.prod(shape) * rows * columns
    return total * BATCH * LENGTH


def measure(name: str, rounds: int, rates: dict[str, float]) -> None:
    case = CASES[name]
    keras.utils.set_random_seed(0)
    ours = PredNetModel.from_preset(case.preset, **case.options)
    architecture = ours.prednet.architecture
    textbook = TextbookPredNet(architecture, ours.layer_loss_weights)
    clips = random_clips(BATCH, LENGTH, *case.size, architecture.stack_sizes[0])
    flops = textbook_flops(architecture, *case.size)
    rounds *= 3 if flops < 1e11 else 1
    for task, passes in (("train", 3), ("predict", 1)):
        rivals = {}
        for who, model in (("ours", ours), ("textbook", textbook)):
            model.compile(optimizer="adam")
            rivals[who] = partial(getattr(model, f"{task}_on_batch"), clips)
        seconds = in_turns(rivals, rounds)
        mine, theirs = np.median(seconds["ours"]), np.median(seconds["textbook"])
        shares = (
            passes * flops / mine / rates[ours.prednet.compute_dtype],
            passes * flops / theirs / rates["float32"],
        )
        speedup = ratio(seconds["textbook"], seconds["ours"])
        cells = [name, task, f"{mine:.3f}", f"{theirs:.3f}", speedup, *(f"{share:.0%}" for share in shares)]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; default: all")
    parser.add_argument("--rounds", type=int, default=7, help="timed calls of each; tripled for small models")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"unknown case {unknown.pop()}")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    dtypes = ["float32", "bfloat16"] if has_bfloat16() else ["float32"]
    rates = {dtype: matrix_product_rate(dtype) for dtype in dtypes}
    print(hardware())
    print(
        "Matrix products:", ", ".join(f"{rate / 1e9:.0f} GFLOP/s in {dtype}" for dtype, rate in rates.items())
    )
    print(f"Batches of {BATCH} x {LENGTH} frames. A share is the textbook's FLOPs a second over that rate.\n")
    print("| Case | Task | Ours (s) | Textbook (s) | Speed-up (quartiles) | Our share | Its share |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.cases or [name for name in CASES if "bfloat16" in rates or "bfloat16" not in name]:
        measure(name, arguments.rounds, rates)


if __name__ == "__main__":
    main()
