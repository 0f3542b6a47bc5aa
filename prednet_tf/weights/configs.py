"""A model's settings, from a JSON description or from its arrays' shapes."""

from collections.abc import Iterator, Sequence
from typing import Any

from prednet_tf.errors import InputError
from prednet_tf.network.architecture import Architecture
from prednet_tf.network.cells import get_cell
from prednet_tf.network.connectivity import CONNECTIVITIES, get_connectivity
from prednet_tf.network.model import MODEL_ARGUMENTS

Shapes = Sequence[tuple[int, ...]]


def architecture_of(settings: dict[str, Any]) -> Architecture:
    return Architecture(
        **{key: settings[key] for key in Architecture.__dataclass_fields__ if key in settings}
    )


def settings_from_config(config: Any, shapes: Shapes, overrides: dict[str, Any]) -> dict[str, Any]:
    """Takes the arguments that we know from our description or a Keras one. Nothing in it is run."""
    nodes = list(_dictionaries(config))
    layers = [node for node in nodes if "stack_sizes" in node]
    if len(layers) != 1:
        raise InputError(f"It should describe one PredNet layer, and describes {len(layers)}.")
    settings = {key: value for key, value in layers[0].items() if key in Architecture.__dataclass_fields__}
    settings |= {key: node[key] for node in nodes for key in MODEL_ARGUMENTS if key in node}
    if not any(node.get("class_name") == "PredNet_RBP" for node in nodes):
        return settings | overrides
    # The survey's authors use one class for two wirings, and never read these two values.
    settings = settings | {"A_filt_sizes": settings["A_filt_sizes"][1:], "pixel_max": None} | overrides
    if "connectivity" not in settings:
        settings["connectivity"] = _connectivity_from_shapes(settings, shapes, ["rbp", "hybrid"])
    return settings


def settings_from_shapes(shapes: Shapes, overrides: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The settings that fit arrays in the original's order, and what had to be assumed."""
    kernels = shapes[::2]
    gates = sum(map(len, get_cell(overrides.get("cell", "lstm")).stages))
    levels, spare = divmod(len(kernels) + 1, gates + 2)
    if spare or any(len(shape) != 4 for shape in kernels):
        raise InputError(
            f"Its {len(shapes)} arrays are not a PredNet's. Pass its JSON as config= (--model-json)."
        )
    targets, predictions, cells = (
        kernels[: levels - 1],
        kernels[levels - 1 : 2 * levels - 1],
        kernels[-levels:],
    )
    settings = {
        "stack_sizes": [shape[3] for shape in predictions],
        "R_stack_sizes": [shape[2] for shape in predictions],
        "A_filt_sizes": [shape[0] for shape in targets],
        "Ahat_filt_sizes": [shape[0] for shape in predictions],
        "R_filt_sizes": [shape[0] for shape in cells],
    } | overrides
    shown = set(settings)
    if "connectivity" not in settings:
        settings["connectivity"] = _connectivity_from_shapes(settings, shapes, list(CONNECTIVITIES))
    # The other wirings' files come from the survey's authors, who do not cap pixels.
    is_lotter = get_connectivity(settings["connectivity"]) == CONNECTIVITIES["lotter"]
    settings.setdefault("pixel_max", 1.0 if is_lotter else None)
    complete = architecture_of(settings).get_config()
    return settings, [f"{key}={value!r}" for key, value in complete.items() if key not in shown]


def _connectivity_from_shapes(settings: dict[str, Any], shapes: Shapes, candidates: list[str]) -> str:
    architectures = {name: architecture_of(settings | {"connectivity": name}) for name in candidates}
    fitting = [
        name for name, found in architectures.items() if list(found.weight_shapes().values()) == shapes
    ]
    if not fitting:
        raise InputError(f"Its arrays fit none of the connectivities {', '.join(candidates)}.")
    # With one level there are no links to differ in.
    if len(fitting) > 1 and len(settings["stack_sizes"]) > 1:
        raise InputError(
            f"Its arrays fit the connectivities {' and '.join(fitting)} alike. Say which it was trained "
            f"with: connectivity={fitting[0]!r} (--connectivity {fitting[0]}), for example."
        )
    return fitting[0]


def _dictionaries(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _dictionaries(child)
