"""Does R know what it sees? A linear classifier on frozen features (Hosseini and Maida, sections 7, 9)."""

from collections.abc import Mapping

import numpy as np

from prednet_tf.analysis.probes import pictures, stimuli
from prednet_tf.analysis.probes.findings import Finding, Outcome
from prednet_tf.analysis.probes.subject import Subject
from prednet_tf.data import idx
from prednet_tf.errors import InputError
from prednet_tf.files import PathLike, as_path

PICTURES, FOLDS, GRID = 1000, 5, 4
JITTER = 4  # pixels each way, so that no fixed template of the pixels will do


def classified(features: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Whether each sample is classed rightly by a ridge classifier, whose fit and penalty never saw it."""
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    classifier = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-2, 5, 8)))
    rows = features.reshape(len(features), -1).astype("float64")
    return cross_val_predict(classifier, rows, classes, cv=FOLDS) == classes


def pooled(maps: np.ndarray) -> np.ndarray:
    """Sums over a grid, so that a channel gives as many features at every level."""
    for axis in (2, 3):
        maps = np.add.reduceat(maps, np.arange(GRID) * maps.shape[axis] // GRID, axis)
    return maps


def _labelled(
    images: PathLike | None, labels: PathLike | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    if (images is None) != (labels is None):
        raise InputError("The readout needs both --images and --labels, or neither.")
    objects = pictures.objects(images)
    classes = load_digits().target if labels is None else idx.read_labels(as_path(labels))
    if len(objects) != len(classes):
        raise InputError(f"{images} has {len(objects):,} pictures, but {labels} has {len(classes):,} labels.")
    chosen = rng.permutation(len(objects))[:PICTURES]
    _, counts = np.unique(classes[chosen], return_counts=True)
    if len(counts) < 2 or counts.min() < FOLDS:
        raise InputError(
            f"The readout needs at least 2 classes, each with {FOLDS} of the {len(chosen):,} pictures "
            f"that it takes. {labels} gives {len(counts)}, and the smallest has {counts.min()}."
        )
    return objects[chosen], classes[chosen]


def run(
    subjects: Mapping[str, Subject],
    rng: np.random.Generator,
    images: PathLike | None = None,
    labels: PathLike | None = None,
) -> Outcome:
    objects, classes = _labelled(images, labels, rng)
    offsets = rng.integers(-JITTER, JITTER + 1, (len(objects), 2))
    margins = JITTER + offsets[..., None] * [1, -1]
    frames = np.stack(list(map(np.pad, objects, margins))) / np.float32(255)
    steps = subjects["model"].levels + 2  # the top R has then been driven twice, in every wiring

    def measure(subject: Subject) -> Finding:
        levels = subject.representations(stimuli.held(frames, steps), pooled)
        return Finding({f"R{n}_accuracy": classified(maps[:, -1], classes) for n, maps in enumerate(levels)})

    findings = {name: measure(each) for name, each in subjects.items()}
    findings["frames"] = Finding(
        {
            "pixels_accuracy": classified(frames, classes),
            "pooled_pixels_accuracy": classified(pooled(frames[:, None]), classes),
            "chance_accuracy": classes == np.bincount(classes).argmax(),
        }
    )
    protocol = {"sample": "pictures", "frames_shown": steps, "pictures": pictures.describe(images)}
    return Outcome(protocol, findings, {"objects": frames})
