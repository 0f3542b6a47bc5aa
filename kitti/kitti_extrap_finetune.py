"""Fine-tunes what kitti_train.py wrote to forecast 5 frames. Flags given to this script overrule these."""

import sys

from prednet_tf.cli.app import main

RUN = "runs/kitti_data/kitti"
flags = ["--data", "kitti_data", "--from", RUN, "--extrapolate-from", "10", "--out", f"{RUN}-extrap"]
main(["train", *flags, *sys.argv[1:]])
