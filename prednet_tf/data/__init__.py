"""Data folders: reading them as windows, and making them from anyone's video."""

from prednet_tf.data.folder import write_folder
from prednet_tf.data.generated import demo_video, write_demo_data
from prednet_tf.data.moving_mnist import write_moving_mnist
from prednet_tf.data.pipeline import windows
from prednet_tf.data.preparing import prepare
from prednet_tf.data.split import Split
from prednet_tf.data.video.footage import Video
from prednet_tf.preparation import Preparation

__all__ = [
    "Preparation",
    "Split",
    "Video",
    "demo_video",
    "prepare",
    "windows",
    "write_demo_data",
    "write_folder",
    "write_moving_mnist",
]
