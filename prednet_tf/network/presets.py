"""Named models: the original's two, the ten of Table 3 in Hosseini and Maida's survey, and our two."""

from collections.abc import Sized
from typing import Any

from prednet_tf.errors import check_choice

_KITTI = {"stack_sizes": (3, 48, 96, 192)}
_PRED = {"stack_sizes": (3, 12, 24)}
_RBP = {"connectivity": "rbp", "pixel_max": None}
_RB_SMALL = {**_RBP, "stack_sizes": (3, 3, 12), "R_stack_sizes": (3, 12, 24)}
_RB_WIDE = {**_RBP, "stack_sizes": (3, 12, 24), "R_stack_sizes": (10, 16, 30)}
_RB_SHALLOW = {**_RBP, "stack_sizes": (3, 3), "R_stack_sizes": (3, 12)}

PRESETS: dict[str, dict[str, Any]] = {
    "kitti": {**_KITTI, "layer_loss_weights": (1, 0, 0, 0)},
    "kitti_lall": {**_KITTI, "layer_loss_weights": (1, 0.1, 0.1, 0.1)},
    "pred1": {**_PRED, "layer_loss_weights": (0.5, 0.4, 0.2)},
    "pred2": {**_PRED, "layer_loss_weights": (1, 0, 0)},
    "rb1": {**_RB_SMALL, "layer_loss_weights": (0.5, 0.4, 0.2)},
    "rb2": {**_RB_SMALL, "layer_loss_weights": (1, 0, 0)},
    "rb3": {**_RB_WIDE, "layer_loss_weights": (1, 0, 0)},
    "rb3_gru": {**_RB_WIDE, "cell": "gru", "layer_loss_weights": (0.5, 0.4, 0.2)},
    "rb4_gru": {**_RB_WIDE, "cell": "gru", "layer_loss_weights": (1, 0, 0)},
    "rb5": {**_RB_SMALL, "layer_loss_weights": (0.33, 0.33, 0.33)},
    "rb6": {**_RB_SHALLOW, "layer_loss_weights": (1, 0)},
    "rb7": {**_RB_SHALLOW, "layer_loss_weights": (0.5, 0.5)},
    "plus_small": {**_PRED, "R_stack_sizes": (8, 12, 24), "motion": True},
    "plus": {"stack_sizes": (3, 32, 64, 128), "R_stack_sizes": (16, 32, 64, 128), "motion": True},
}


def preset_settings(name: str, **overrides: Any) -> dict[str, Any]:
    """A preset's settings with some replaced. Another depth drops the preset's per-level settings."""
    check_choice("preset", name, PRESETS)
    settings, sizes = PRESETS[name], overrides.get("stack_sizes")
    if isinstance(sizes, Sized) and len(sizes) != len(settings["stack_sizes"]):
        settings = {key: value for key, value in settings.items() if not isinstance(value, tuple)}
    return settings | overrides
