"""Trains the original's model with its recipe. Flags given to this script overrule these."""

import sys

from prednet_tf.cli.app import main

main(["train", "--data", "kitti_data", "--out", "runs/kitti_data/kitti", *sys.argv[1:]])
