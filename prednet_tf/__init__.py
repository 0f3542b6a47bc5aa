"""PredNet and its variants on Keras 3."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from prednet_tf.errors import InputError

if TYPE_CHECKING:
    from prednet_tf import data
    from prednet_tf.network.cells import Cell
    from prednet_tf.network.connectivity import Connectivity
    from prednet_tf.network.layer import PredNet
    from prednet_tf.network.model import PredNetModel
    from prednet_tf.network.state import State
    from prednet_tf.report import show
    from prednet_tf.weights.loading import load
    from prednet_tf.weights.native import save

__all__ = [
    "Cell",
    "Connectivity",
    "InputError",
    "PredNet",
    "PredNetModel",
    "State",
    "data",
    "load",
    "save",
    "show",
]

# Imported on first use, because TensorFlow takes seconds to load.
_MODULES = {"classical": "classical", "data": "data", "pcn": "pcn", "show": "report.show"}
_HOMES = {
    "Cell": "network.cells",
    "Connectivity": "network.connectivity",
    "PredNet": "network.layer",
    "PredNetModel": "network.model",
    "State": "network.state",
    "load": "weights.loading",
    "save": "weights.native",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


if "keras" in sys.modules:  # then it costs nothing, and Keras's own loaders learn our classes
    importlib.import_module(f"{__name__}.network.model")
