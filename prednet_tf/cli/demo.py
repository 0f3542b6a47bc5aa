"""`prednet demo`."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from prednet_tf.cli.console import say
from prednet_tf.cli.evaluate import evaluate
from prednet_tf.cli.train import train


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="For the clips, the run and the report.")] = Path(
        "runs/demo"
    ),
    epochs: Annotated[int, Option(metavar="N", min=1, help="Each is 125 steps.")] = 2,
) -> None:
    """Train on built-in clips and score on unseen ones. No download."""
    from PIL import Image

    from prednet_tf.data import demo_video, write_demo_data
    from prednet_tf.files import replacing
    from prednet_tf.report.movies import write_movie

    data = out / "data"
    if not (data / "sources_test.hkl").exists():  # the last file to be written
        say("Making clips of a moving camera and moving objects, from scikit-image's photographs.")
        write_demo_data(data)
    train(data=data, out=out, preset="plus_small", recipe="plus", epochs=epochs)
    evaluate(out, data)
    if not (sample := out / "sample.mp4").exists():
        with replacing(sample) as scratch:
            write_movie(scratch, map(Image.fromarray, demo_video(faults=True)[0]), rate=15)
    arguments = shlex.join(map(str, (out, sample)))
    beside_python = Path(sys.executable).with_name("prednet")
    is_hidden = beside_python.exists() and not shutil.which("prednet")  # as after `make demo`
    program = shlex.quote(os.path.relpath(beside_python)) if is_hidden else "prednet"
    say("Next, try the model on a video:")
    for command, result in (("predict", "predicted.gif"), ("anomalies", "anomalies")):
        say(f"  {program} {command} {arguments} --out {shlex.quote(str(out / result))}")
