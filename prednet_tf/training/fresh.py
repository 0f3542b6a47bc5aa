"""A run's untrained model."""

from typing import Any

import keras

from prednet_tf.network.model import PredNetModel

COLOUR = 3


def for_channels(settings: dict[str, Any], channels: int) -> dict[str, Any]:
    """Settings that were written for colour, as every preset is, for frames with that many channels."""
    sizes = list(settings["stack_sizes"])
    return settings | {"stack_sizes": (channels, *sizes[1:])} if sizes[:1] == [COLOUR] else settings


def fresh_model(settings: dict[str, Any], seed: int) -> PredNetModel:
    """Sets Keras's global seed."""
    keras.utils.set_random_seed(seed)
    return PredNetModel.from_settings(**settings)
