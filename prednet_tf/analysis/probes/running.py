"""The probes by name, and running one."""

import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from prednet_tf.analysis.probes import (
    end_stopping,
    flash_lag,
    flow,
    illusory_contours,
    illusory_motion,
    on_off,
    readout,
    shape,
)
from prednet_tf.analysis.probes.findings import Outcome
from prednet_tf.analysis.probes.subject import Subject
from prednet_tf.errors import InputError, check_choice, check_seed
from prednet_tf.files import PathLike
from prednet_tf.progress import Progress, silent

if TYPE_CHECKING:
    from prednet_tf.network.model import PredNetModel

PROBES: dict[str, Callable[..., Outcome]] = {
    "flow": flow.run,
    "shape": shape.run,
    "on-off": on_off.run,
    "end-stopping": end_stopping.run,
    "illusory-contours": illusory_contours.run,
    "flash-lag": flash_lag.run,
    "illusory-motion": illusory_motion.run,
    "readout": readout.run,
}


def check_request(name: str, inputs: Iterable[str]) -> None:
    """Raises unless there is such a probe, and it reads these inputs."""
    check_choice("The probe", name, PROBES)
    for given in inputs:
        readers = [other for other, run in PROBES.items() if given in inspect.signature(run).parameters]
        if name not in readers:
            raise InputError(
                f"{name} takes no --{given}, which is for {' and '.join(readers) or 'no probe'}."
            )


def probe(
    name: str, model: "PredNetModel", seed: int = 0, progress: Progress = silent, **inputs: PathLike
) -> Outcome:
    """Runs a probe on a model and on an untrained control.

    Args:
        name: One of `PROBES`.
        model: What to probe. It is left as it is.
        seed: Fixes the stimuli and the control's weights, and becomes Keras's global seed.
        progress: Told of each batch.
        **inputs: In place of built-in stimuli: `data`, a data folder, for "flow"; `images`, a file in
            MNIST's format, for "shape"; `images` and `labels` for "readout".
    """
    check_request(name, inputs)
    seed, subject = check_seed(seed), Subject(model, progress)
    subjects = {"model": subject, "untrained": subject.untrained(seed)}
    return PROBES[name](subjects, np.random.default_rng(seed), **inputs)
