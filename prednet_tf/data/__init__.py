"""Data folders: reading them as windows, and making them."""

from prednet_tf.data.folder import write_folder
from prednet_tf.data.pipeline import windows
from prednet_tf.data.split import Split

__all__ = ["Split", "windows", "write_folder"]
