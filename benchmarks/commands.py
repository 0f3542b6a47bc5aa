"""Runs a `prednet` command, and reports how its time divides between the model's steps and all else.

python -m benchmarks.commands train --data kitti_data --out runs/timing --epochs 2
"""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prednet_tf.cli.console import prefer_onednn

LAUNCH = time.perf_counter()
calls: list[tuple[str, float, float]] = []


def timed(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        began = time.perf_counter() - LAUNCH
        result = method(*args)
        calls.append((name, began, time.perf_counter() - LAUNCH))
        return result

    return call


def main() -> None:
    prefer_onednn()
    from benchmarks.growth import peak_gigabytes
    from prednet_tf.cli import app
    from prednet_tf.network.clip_model import ClipModel
    from prednet_tf.training.steps import Steps

    for owner, name in ((Steps, "train"), (Steps, "validate"), (ClipModel, "predict_on_batch")):
        setattr(owner, name, timed(name, getattr(owner, name)))
    with suppress(SystemExit):
        app.main(sys.argv[1:])
    total, first = time.perf_counter() - LAUNCH, calls[0][1]
    print(
        f"First step began {first:.1f} s after launch and ended at {calls[0][2]:.1f} s; {total:.1f} s in all."
    )
    for name in dict.fromkeys(name for name, _, _ in calls):
        inside = sum(end - start for each, start, end in calls if each == name)
        print(f"{name}: {inside:.1f} s, {inside / (total - first):.1%} of the time from the first step on.")
    print(f"Peak memory: {peak_gigabytes():.2f} GB.")


if __name__ == "__main__":
    main()
