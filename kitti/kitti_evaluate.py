"""Scores what kitti_train.py wrote, or a MODEL named first. Flags given to this script overrule these."""

import sys

from prednet_tf.cli.app import main

given = sys.argv[1:]
model = [] if given and not given[0].startswith("-") else ["runs/kitti_data/kitti"]
main(["evaluate", "--data", "kitti_data", *model, *given])
