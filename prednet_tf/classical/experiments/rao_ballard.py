"""Receptive fields learned from photographs, and end-stopping."""

from typing import Any

import numpy as np

from prednet_tf.classical import stimuli
from prednet_tf.classical.experiments import Outcome
from prednet_tf.classical.rao_ballard import RaoBallard
from prednet_tf.classical.scores import end_stopping_index
from prednet_tf.progress import Progress

LENGTHS = list(range(2, 27, 2))
PUBLISHED_DECAY = 0.02
# More decay makes the responses larger, and only large ones can tell the sparse prior from the Gaussian.
_DECAYS = {"gaussian": PUBLISHED_DECAY, "sparse": 0.2}
_CENTRE = 1
_UNSEEN = ("astronaut", "rocket")
_SEEDS = 5
_LINE = "  {}: {} with feedback, {} without"


def fields(seed: int, progress: Progress) -> Outcome:
    crops = stimuli.photograph_crops(seed=seed)
    unseen = stimuli.photograph_crops(2000, _UNSEEN, seed)
    results: dict[str, Any] = {"trained_on": stimuli.PHOTOGRAPHS, "tested_on": _UNSEEN}
    shown = np.argsort(-unseen.std(axis=(1, 2)))[10:410:50]  # most crops are nearly blank
    arrays: dict[str, Any] = {"inputs": unseen[shown]}
    summary = []
    for prior, decay in _DECAYS.items():
        model = RaoBallard(prior=prior, decay=decay, scale=1.0, seed=seed).fit(crops, progress=progress)
        inference = model.infer(unseen)
        rebuilt = model.inverse_transform(inference.state["r"]).reshape(unseen.shape)
        explained = 1 - float(np.mean((rebuilt - unseen) ** 2) / unseen.var())
        results[prior] = {
            "variance_explained": explained,
            "steps": inference.steps,
            "settings": model.settings,
        }
        top = model.inverse_transform(model.get_weights()["V"].T).reshape(-1, *stimuli.CROP_SHAPE)
        arrays[prior] = {
            "fields": model.fields_[_CENTRE],
            "top_fields": top,
            "rebuilt": rebuilt[shown],
            "energies": inference.energies,
        }
        summary.append(
            f"{prior.capitalize()} prior: 96 units explain {explained:.1%} of the variance of unseen crops."
        )
    return Outcome(results, arrays, summary)


def length_tuning(model: RaoBallard) -> dict[str, Any]:
    """The centre module's error units, as bars grow past its patch."""
    responses = np.abs(model.top_down_errors(stimuli.probe_bars(LENGTHS))[:, _CENTRE])
    norm, indices = np.linalg.norm(responses, axis=1), end_stopping_index(responses, LENGTHS)
    return {
        "end_stopped": int((indices > 0.5).sum()),
        "norm_index": float(end_stopping_index(norm, LENGTHS)),
        "norm": norm.tolist(),
        "indices": indices.tolist(),
    }


def end_stopping(seed: int, progress: Progress) -> Outcome:
    conditions: dict[str, tuple[Any, ...]] = {}
    for key, label, make in (
        ("long_lines", "Synthetic long lines", stimuli.long_lines),
        ("photographs", "Photographs", stimuli.photograph_crops),
    ):
        conditions[key] = label, make, {}
        conditions[f"{key}_published_decay"] = (
            f"{label}, the paper's decay",
            make,
            {"top_decay": PUBLISHED_DECAY},
        )
    seeds = list(range(seed, seed + _SEEDS))
    published = {"with_feedback": 28, "without_feedback": 5}
    results: dict[str, Any] = {"lengths": LENGTHS, "seeds": seeds, "units": 32, "published": published}
    summary = [f"End-stopped units of 32, over {_SEEDS} seeds:"]
    for index, (key, (label, make, settings)) in enumerate(conditions.items()):
        runs: dict[str, list[dict[str, Any]]] = {name: [] for name in published}
        for each in seeds:
            model = RaoBallard(scale=1.0, seed=each, **settings).fit(make(seed=each))
            runs["with_feedback"].append(length_tuning(model))
            runs["without_feedback"].append(length_tuning(model.without_feedback()))
            progress("Learning", index * _SEEDS + each - seed + 1, len(conditions) * _SEEDS)
        results[key] = {
            name: {part: [run[part] for run in runs[name]] for part in runs[name][0]} for name in runs
        }
        counts = [results[key][name]["end_stopped"] for name in runs]
        summary.append(_LINE.format(label, *(f"{min(each)} to {max(each)}" for each in counts)))
    summary.append(_LINE.format("The paper, on its photographs", *published.values()))
    return Outcome(results, {"labels": {key: label for key, (label, *_) in conditions.items()}}, summary)
