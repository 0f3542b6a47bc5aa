"""The figures of the classical models' experiments. Each function takes one's results and arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from prednet_tf.files import replacing, write_json
from prednet_tf.report.panels import label, mosaic, page
from prednet_tf.report.style import ALERT, MAIN, OTHER, THIRD

Data = dict[str, Any]
Figures = dict[str, Figure]
_FEEDBACK = {"with_feedback": ("With feedback", MAIN), "without_feedback": ("Without", ALERT)}


def write_experiment(out: Path, results: Data, figures: Figures) -> list[Path]:
    paths = [out / "results.json"]
    write_json(paths[0], results)
    for name, figure in figures.items():
        paths.append(out / f"{name}.png")
        with replacing(paths[-1]) as scratch:
            figure.savefig(scratch, dpi=150)
    return paths


def rao_ballard(results: Data, arrays: Data) -> Figures:
    priors = {"gaussian": "Gaussian prior", "sparse": "Sparse prior"}
    titles = [
        f"{name}, decay {results[prior]['settings']['decay']}: {level}"
        for level in ("the centre module", "24 of the top units")
        for prior, name in priors.items()
    ]
    fields, axes = page("ab\ncd", (10, 5.3), titles, height_ratios=[1.2, 1])
    for index, prior in enumerate(priors):
        mosaic(axes[index], arrays[prior]["fields"], 8)
        mosaic(axes[index + 2], arrays[prior]["top_fields"][:24], 6)

    titles = ["Crops of unseen photographs, and what level 1 predicts", "Inference"]
    rebuilt, (crops, descent) = page("ab", (12, 2.4), titles, width_ratios=[4.6, 1])
    images = np.concatenate([arrays["inputs"], *(arrays[prior]["rebuilt"] for prior in priors)])
    limit = float(np.percentile(np.abs(images), 99))
    rows = [
        "Input",
        *(f"{name}\n{results[prior]['variance_explained']:.0%} explained" for prior, name in priors.items()),
    ]
    mosaic(crops, images, len(arrays["inputs"]), (-limit, limit), rows=rows)
    for (prior, name), colour in zip(priors.items(), (MAIN, ALERT), strict=True):
        descent.plot(arrays[prior]["energies"][:41], color=colour, label=name)
    label(descent, "Step", "Energy")
    return {"fields": fields, "reconstructions": rebuilt}


def end_stopping(results: Data, arrays: Data) -> Figures:
    shown = ("long_lines", "photographs")
    titles = [f"{arrays['labels'][key]}: {what}" for key in shown for what in ("length tuning", "units")]
    figure, axes = page("abe\ncde", (13, 6), [*titles, f"Counts over {len(results['seeds'])} seeds"])
    for key, tuning, histogram in zip(shown, axes[0:4:2], axes[1:4:2], strict=True):
        for name, (text, colour) in _FEEDBACK.items():
            norms = np.array(results[key][name]["norm"])
            tuning.plot(results["lengths"], norms.mean(axis=0), "o-", color=colour, ms=3, label=text)
            tuning.fill_between(
                results["lengths"], norms.min(axis=0), norms.max(axis=0), color=colour, alpha=0.2, lw=0
            )
            indices = np.ravel(results[key][name]["indices"])
            weights = np.full(len(indices), 1 / len(results["seeds"]))
            histogram.hist(indices, 10, range=(0, 1), weights=weights, color=colour, alpha=0.6, label=text)
        tuning.set_ylim(bottom=0)
        histogram.axvline(0.5, color=OTHER, ls=":")
        label(tuning, "Bar length (pixels)", "Norm of the centre's error units")
        label(histogram, "End-stopping index", "Units, mean over seeds")

    counts, names = axes[4], [*arrays["labels"].values(), "The paper (its photographs)"]
    for shift, (name, (text, colour)) in zip((-0.18, 0.18), _FEEDBACK.items(), strict=True):
        runs = [
            *(results[key][name]["end_stopped"] for key in arrays["labels"]),
            [results["published"][name]],
        ]
        counts.barh(
            np.arange(len(runs)) + shift, [np.mean(each) for each in runs], 0.34, color=colour, label=text
        )
        for row, each in enumerate(runs[:-1]):
            counts.plot(each, np.full(len(each), row + shift), "k.", ms=4)
    counts.set_yticks(
        range(len(names)), [name.replace(", ", ",\n").replace(" (", "\n(") for name in names], size=9
    )
    counts.set(xlim=(0, results["units"]), ylim=(len(names) - 0.5, -0.5))
    label(counts, f"End-stopped units of {results['units']}", "")
    return {"end_stopping": figure}


def dim(results: Data, arrays: Data) -> Figures:
    figures = {}
    for task in ("squares", "bars"):
        scores = results[task]
        titles = [
            f"{name}: {scores[key]['found'][0]} of {scores[key]['of']}"
            for key, name in arrays["labels"].items()
        ]
        titles = ["Training images", *titles, f"Over {len(results['seeds'])} seeds"]
        figures[task], (*panels, counts) = page("abe\ncde", (11, 5.2), titles, width_ratios=[1, 1, 0.9])
        for axes, key in zip(panels, ("inputs", *arrays["labels"]), strict=True):
            mosaic(axes, arrays[task][key], 6, ink=True)
        counts.bar(
            range(len(scores)), [100 * each["share"] for each in scores.values()], color=[MAIN, THIRD, OTHER]
        )
        for place, each in enumerate(scores.values()):
            shares = 100 * np.array(each["found"]) / each["of"]
            counts.plot(place + np.linspace(-0.3, 0.3, len(shares)), shares, "k.", ms=4)
        names = [f"{scores[key]['share']:.1%}\n{name}" for key, name in arrays["labels"].items()]
        counts.set_xticks(range(len(scores)), names, size=9)
        label(counts, "", f"{task.capitalize()} found (%)")
    return figures


def nmf(results: Data, arrays: Data) -> Figures:
    titles = [
        f"NMF: parts (sparseness {results['sparseness']['nmf']:.2f})",
        f"PCA: wholes (sparseness {results['sparseness']['pca']:.2f})",
        "NMF: strokes of digits",
        "Unseen faces, built from the parts",
        "Learning the faces",
    ]
    figure, (parts, wholes, strokes, faces, loss) = page(
        "abc\ndde", (12, 6), titles, height_ratios=[1.55, 1], width_ratios=[1, 1, 0.6]
    )
    mosaic(parts, arrays["nmf"], 8, ink=True)
    mosaic(wholes, arrays["pca"], 8)
    mosaic(strokes, arrays["strokes"], 3, ink=True)
    images = np.concatenate([arrays["unseen"], arrays["rebuilt"]])
    mosaic(faces, images, len(arrays["unseen"]), (0, 1), rows=["Input", "NMF"])
    loss.plot(results["epochs"], results["divergence_by_epoch"], color=MAIN, label="NMF")
    theirs = results["divergence"]["scikit_learn"]
    loss.plot(results["epochs"][-1], theirs, "o", color=ALERT, mfc="none", label="scikit-learn, same start")
    label(loss, "Epoch", "KL divergence of a face")
    return {"parts": figure}


def free_energy(results: Data, arrays: Data) -> Figures:
    titles = [
        "Exercise 1: the posterior",
        "Exercise 2: gradient ascent",
        "Exercise 3: a network",
        "Exercise 5: a variance",
    ]
    exercises, (posterior, direct, network, variance) = page("abcd", (12, 3), titles)
    posterior.plot(arrays["grid"], arrays["density"], color=MAIN)
    label(posterior, "$v$", "$p(v \\mid u = 2)$")
    time = np.arange(len(arrays["direct"])) / 100
    direct.plot(time, arrays["direct"], color=MAIN)
    direct.set_ylim(bottom=0)
    label(direct, "Time", r"$\phi$")
    for name, text, colour in (("phi", r"$\phi$", MAIN), ("e_p", "$e_p$", THIRD), ("e_u", "$e_u$", ALERT)):
        network.plot(time, arrays["network"][name][: len(time)], color=colour, label=text)
    label(network, "Time", "Activity")
    variance.plot(arrays["variance"], color=MAIN, lw=1, label="Learned")
    variance.axhline(results["exercise_5"]["true_variance"], color=OTHER, ls=":", label="True")
    label(variance, "Trial", r"$\Sigma$")

    titles = ["Unseen digits, with a half hidden", "What level 1 learned", "Error on the hidden half"]
    digits, (filled, fields, errors) = page("aa\nbc", (10, 5.6), titles)
    images = np.concatenate([arrays["digits"], arrays["completed"], arrays["digits"]])
    hidden = np.zeros(images.shape, bool)
    hidden[: len(arrays["hidden"])] = arrays["hidden"]
    mosaic(
        filled,
        images,
        len(arrays["digits"]),
        (0, 16),
        ink=True,
        hidden=hidden,
        rows=["Shown", "Completed", "True"],
    )
    mosaic(fields, arrays["fields"], 8)
    names = {
        "gradient": "Gradient rule",
        "local": "Local rule",
        "ridge_regression": "Ridge regression",
        "mean_image": "Mean image",
    }
    heights = [results["digits"]["mse"][key] for key in names]
    errors.bar_label(
        errors.barh(list(names.values()), heights, color=[MAIN, MAIN, OTHER, OTHER]), fmt="%.1f", padding=3
    )
    errors.invert_yaxis()
    errors.margins(x=0.1)
    label(errors, "Mean squared error (pixels run from 0 to 16)", "")
    return {"exercises": exercises, "digits": digits}


def hopfield(results: Data, arrays: Data) -> Figures:
    rules = {"projection": ("Projection", MAIN), "hebb": ("Hebb", ALERT)}
    titles = [
        "Capacity under Hebb's rule",
        "Recall among similar patterns",
        f"{results['faces']['stored']} stored faces, completed",
    ]
    figure, (capacity, recall, faces) = page("ab\ncc", (10, 7), titles)
    for (units, curve), colour in zip(results["by_units"].items(), (OTHER, THIRD, MAIN), strict=True):
        text = f"N = {units}: {curve['capacity']:.3f} N"
        capacity.plot(results["loads"], curve["overlaps"], "o-", color=colour, ms=3, label=text)
    capacity.axvline(
        results["theory"]["capacity"], color="k", ls=":", label=f"Theory: {results['theory']['capacity']} N"
    )
    for rule, (text, colour) in rules.items():
        shares = 100 * np.array(results["families"]["hidden"])
        recall.plot(shares, results["families"][rule]["overlaps"], "o-", color=colour, ms=3, label=text)
    for axes, text in ((capacity, "Patterns / units"), (recall, "Cue hidden (%)")):
        axes.set_ylim(0, 1.05)
        label(axes, text, "Overlap with the pattern")
    count = 12
    images = np.concatenate([arrays[key][:count] for key in ("faces", *rules, "faces")])
    hidden = np.zeros(images.shape, bool)
    hidden[:count] = arrays["hidden"]
    mosaic(
        faces,
        images,
        count,
        (-1, 1),
        hidden=hidden,
        rows=["Shown", *(text for text, _ in rules.values()), "Stored"],
    )
    return {"hopfield": figure}
