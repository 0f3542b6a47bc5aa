"""Builds the data folder from KITTI's raw drives. Flags given to this script overrule these."""

import sys

from prednet_tf.cli.app import main

main(["download", "kitti", "--source", "raw", *sys.argv[1:]])
