"""A model's scores on a split, beside those of copying the last frame."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from prednet_tf.analysis.metrics import METRICS, SSIM_WINDOW, SurveySSIM, frame_scores
from prednet_tf.data.pipeline import batches
from prednet_tf.data.split import Split, spread
from prednet_tf.data.video.frames import as_bytes
from prednet_tf.defaults import BATCH_SIZE, HORIZON, WINDOW
from prednet_tf.errors import InputError, check_count
from prednet_tf.network.model import PredNetModel
from prednet_tf.progress import Progress, silent

EXAMPLES = 40  # as many windows as the original plots


class NotFiniteError(InputError):
    """The model's predictions cannot be scored."""


class Example(NamedTuple):
    """One window, kept for pictures."""

    number: int
    source: str
    start: int
    actual: np.ndarray
    predicted: np.ndarray


@dataclass(frozen=True)
class Protocol:
    """Which steps are scored. With a horizon, the last frames of the window are withheld and forecast."""

    window: int
    horizon: int = 0

    @classmethod
    def choose(cls, window: int | None, horizon: int | None, extrap_start_time: int | None) -> "Protocol":
        """Fills in what is not given from the original's protocol and the model's own setting."""
        shown = WINDOW if extrap_start_time is None else extrap_start_time
        if horizon is None and extrap_start_time is None:
            horizon = 0
        elif horizon is None:
            horizon = HORIZON if window is None else max(window - shown, 0)
        horizon = check_count("horizon", horizon, least=0)
        window = check_count("window", shown + horizon if window is None else window, least=2)
        if window - horizon < 2:
            raise InputError(
                f"A window of {window} frames with a horizon of {horizon} shows the model fewer than 2. "
                "The window counts the forecast frames too: raise --window, or leave it out."
            )
        return cls(window, horizon)

    @property
    def shown(self) -> int:
        return self.window - self.horizon

    @property
    def steps(self) -> list[int]:
        return list(range(self.shown if self.horizon else 1, self.window))

    def last_shown(self, step: int) -> int:
        """The frame that copy-last gives as its prediction of frame `step`."""
        return min(step, self.shown) - 1

    def starts(self, split: Split) -> np.ndarray:
        """The first frame of each window to score. Raises if the split cannot be scored."""
        if min(split.frame_shape[:2]) < SSIM_WINDOW:
            raise InputError(
                f"SSIM needs frames of at least {SSIM_WINDOW} pixels a side; {split.path}'s are smaller."
            )
        return split.starts(self.window, overlap=False)

    def describe(self) -> str:
        steps = f"steps {self.steps[0]} to {self.steps[-1]}, counting from 0"
        if self.horizon:
            return f"{steps}: {self.horizon} frames forecast after {self.shown} were shown"
        return f"{steps}: each frame predicted from those before it"


@dataclass
class Evaluation:
    """The contents of `scores.json`, how they were obtained, and up to 40 windows spread over the split."""

    protocol: Protocol
    scores: dict[str, Any]
    examples: list[Example]

    def describe(self) -> str:
        return (
            f"{count_windows(self.scores['windows'], self.scores['split'])} of "
            f"{self.protocol.window} frames; {self.protocol.describe()}."
        )


def count_windows(count: int, split: str) -> str:
    return f"1 {split} window" if count == 1 else f"{count} non-overlapping {split} windows"


def evaluate(
    model: PredNetModel,
    split: Split,
    window: int | None = None,
    horizon: int | None = None,
    batch_size: int = BATCH_SIZE,
    progress: Progress = silent,
    survey_ssim: bool = False,
) -> Evaluation:
    """Scores every non-overlapping window of a split. Each figure is a mean over frames.

    Args:
        model: What to score.
        split: The frames.
        window: Frames in a window, the forecast ones included. By default 10 (or the model's
            `extrap_start_time`) plus the horizon.
        horizon: Frames to forecast at the window's end; only these are then scored. By default none,
            unless the model extrapolates.
        batch_size: Windows predicted at a time.
        progress: Told of each batch.
        survey_ssim: Whether to add the survey's own SSIM to the overall scores.
    """
    protocol = Protocol.choose(window, horizon, model.prednet.extrap_start_time)
    split.check_channels(model.prednet.stack_sizes[0])
    starts = protocol.starts(split)
    reader = model.reader(("Ahat0",))
    pictured, examples = set(spread(np.arange(len(starts)), EXAMPLES)), []
    rows: dict[str, list[Any]] = {"model": [], "copy_last": []}
    surveyed = {name: SurveySSIM() for name in rows}
    for batch in batches(split, starts, protocol.window, batch_size):
        chunks = reader.follow([batch[:, : protocol.shown]], protocol.horizon)
        predictions = np.concatenate([chunk["Ahat0"] for chunk in chunks], axis=1)
        if not np.isfinite(predictions).all():
            raise NotFiniteError("The model predicts NaN or infinity, so it cannot be scored.")
        if survey_ssim:
            clips, steps = batch.numpy(), protocol.steps
            surveyed["model"].add(clips[:, steps], predictions[:, steps])
            surveyed["copy_last"].add(clips[:, steps], clips[:, list(map(protocol.last_shown, steps))])
        for actual, predicted in zip(batch.numpy(), predictions, strict=True):
            if (number := len(rows["model"])) in pictured:
                start = int(starts[number])
                examples.append(
                    Example(number, split.sources[start], start, *map(as_bytes, (actual, predicted)))
                )
            rows["model"].append([frame_scores(actual[t], predicted[t]) for t in protocol.steps])
            rows["copy_last"].append(
                [frame_scores(actual[t], actual[protocol.last_shown(t)]) for t in protocol.steps]
            )
        progress("Evaluating", len(rows["model"]), len(starts))

    by_step = {name: np.mean(values, axis=0) for name, values in rows.items()}
    scores = {
        **{
            name: dict(zip(METRICS, table.mean(axis=0).tolist(), strict=True)) | surveyed[name].scores()
            for name, table in by_step.items()
        },
        "split": split.name,
        "windows": len(starts),
        "window": protocol.window,
        "horizon": protocol.horizon,
        "steps": protocol.steps,
        "by_step": {
            name: dict(zip(METRICS, table.T.tolist(), strict=True)) for name, table in by_step.items()
        },
        "window_starts": starts.tolist(),
    }
    return Evaluation(protocol, scores, examples)
