"""Figures of the probes that measure motion."""

import numpy as np
from matplotlib.figure import Figure

from prednet_tf.analysis.optical_flow import end_point_error
from prednet_tf.analysis.probes.findings import Outcome, summarize
from prednet_tf.analysis.probes.illusory_motion import PATTERNS, on_rings
from prednet_tf.report.probes import panels
from prednet_tf.report.probes.panels import (
    COLOURS,
    NAMES,
    NETWORKS,
    arrows,
    columns,
    dots,
    mark,
    page,
    picture,
)
from prednet_tf.report.style import ALERT


def flow(outcome: Outcome) -> Figure:
    findings, stimuli = outcome.findings, outcome.stimuli
    model, frames = findings["model"], findings["frames"]
    error = summarize(frames.measures["error_on_known_motion"]).mean
    figure, (example, scores, channels) = page(
        "Optical flow",
        "a: Arrows are twice their true length, at textured pixels that change. b: Dots are clips' medians; "
        "bars, one standard error. A gain of 1 is the actual motion. Copying the last frame has a gain of 0, "
        "and errors as large as the actual motion. c: Each mark is a channel's mean over clips. On motion of "
        f"known size, the flow itself is off by {error:.2f} pixels.",
        ("One clip", 2.5),
        ("Predicted against actual motion", 2.2),
        ("Motion within the channels of R", 2.2),
    )
    pictures = (
        ("Previous frame to frame", stimuli["previous"], frames.pictures["motion"]),
        ("Previous frame to prediction", stimuli["previous"], model.pictures["motion"]),
        ("Frame to prediction", stimuli["current"], model.pictures["mismatch"]),
    )
    *row, last = columns(example, 4)
    for axes, (title, frame, vectors) in zip(row, pictures, strict=True):
        picture(axes, frame, title)
        arrows(axes, vectors, stimuli["kept"], 2)
    picture(last, model.pictures["prediction"], "The model's prediction")

    lengths, gains = columns(scores, 2, width_ratios=(3, 1))
    labels = {"a_mismatch": "Frame to prediction", "c_motion": "Predicted motion"}
    dots(lengths, outcome, labels | {"c_end_point_error": "Its end-point error"}, "Pixels")
    if np.isfinite(actual := summarize(frames.measures["b_motion"]).mean):
        mark(lengths, actual, "Actual\nmotion")
    dots(gains, outcome, {"c_gain": "Predicted motion"}, "Gain")
    mark(gains, 1, "Actual\nmotion")
    panels.legend(scores, gains)

    units = [name.removesuffix("_gain") for name in model.curves if name.endswith("_gain")]
    row = columns(channels, len(units), sharey=True)
    for axes, unit in zip(row, units, strict=True):
        for name, offset in zip(NETWORKS, (-0.15, 0.15), strict=True):
            mean, _, sem, _ = np.array(list(map(summarize, findings[name].curves[f"{unit}_gain"].T))).T
            axes.errorbar(np.arange(len(mean)) + offset, mean, sem, fmt="D", ms=3.5, color=COLOURS[name])
        axes.axhline(0, color="black", lw=0.5)
        axes.axhline(1, color=ALERT, lw=0.8, ls="--")
        axes.set(title=unit, xlabel="Channels", xticks=[])
    row[0].set_ylabel("Gain")
    return figure


def flash_lag(outcome: Outcome) -> Figure:
    figure, (example, angles) = page(
        "The flash-lag effect",
        "a: The inner bar turns clockwise, and the outer one flashes in line with it, along the red line. "
        "b: Angles in the prediction made just after a flash, from that line and in the direction of motion. "
        "The published effect is an inner bar ahead of the outer one. Dots are trials; bars, one standard "
        "error.",
        ("A flash, and the next predictions", 2.9),
        ("The bars' angles", 2.5),
    )
    frames = {"The flash": outcome.stimuli["flash"]}
    frames |= {NAMES[name]: outcome.findings[name].pictures["prediction"] for name in NETWORKS}
    for axes, (title, frame) in zip(columns(example, 3), frames.items(), strict=True):
        picture(axes, frame, title)
        middle, slope = (len(frame) - 1) / 2, float(np.tan(np.radians(outcome.stimuli["angle"])))
        axes.axline((middle, middle), slope=slope, color=ALERT, lw=0.6)
    (axes,) = columns(angles, 1)
    labels = {"inner_degrees": "Inner bar", "outer_degrees": "Outer bar", "lag_degrees": "Lag: inner - outer"}
    dots(axes, outcome, labels, "Degrees ahead")
    mark(axes, outcome.protocol["degrees_a_frame"], "The next\nframe")
    panels.legend(angles, axes)
    return figure


def illusory_motion(outcome: Outcome) -> Figure:
    measured = summarize(outcome.findings["frames"].measures["propeller_degrees"]).mean
    figure, (example, turning) = page(
        "Illusory motion",
        "a: Flow between the first two forecast frames; only its tangential part is scored. The propeller "
        "alone turns. b: The published effect is clockwise for the snakes, anticlockwise for their mirror "
        "image, and nothing for the control. Dots are pictures; bars, one standard error. On the propeller's "
        f"own frames the flow gives {measured:.2f} degrees.",
        ("The stimuli, and the model's flow", 2.6),
        ("Rotation of the forecast", 2.5),
    )
    for axes, (name, frame) in zip(columns(example, 4), outcome.stimuli.items(), strict=True):
        vectors = outcome.findings["model"].pictures[name]
        typical = np.fmax(end_point_error(vectors[on_rings()]), 0.005)
        magnify = float(f"{4 / typical:.1g}")  # to about four pixels
        picture(axes, frame, f"{name.capitalize()}, flow x {magnify:g}")
        arrows(axes, vectors, on_rings(), magnify)
    still, moving = columns(turning, 2, width_ratios=(3, 1))
    dots(still, outcome, {f"{name}_degrees": name.capitalize() for name in PATTERNS}, "Degrees clockwise")
    dots(moving, outcome, {"propeller_degrees": "Propeller"}, "Degrees forwards")
    mark(moving, outcome.protocol["propeller_degrees_a_frame"], "True")
    panels.legend(turning, still)
    return figure
