"""Anomalies as failures of prediction (section 10 of Hosseini and Maida's survey)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prednet_tf.analysis.activity import follow_video
from prednet_tf.data.spool import Spool
from prednet_tf.data.video.footage import Video
from prednet_tf.data.video.frames import as_bytes
from prednet_tf.defaults import WARM_UP
from prednet_tf.errors import InputError, check_count, check_number
from prednet_tf.network.model import PredNetModel
from prednet_tf.progress import Progress, silent

_OUTLIER = 3.5 / 0.6745  # Iglewicz and Hoaglin's cut-off, in median absolute deviations
_LEAST_RISE = 0.25  # of the median, so that a still scene flags nothing
_EVENT_GAP = 5  # frames


class Event(NamedTuple):
    """A peak of the score, and the flagged frames around it. Each is an index into the scores."""

    peak: int
    first: int
    last: int


@dataclass
class Anomalies:
    """Each array has a value for each frame that was taken from the video.

    Attributes:
        numbers: Where the frames stand in the video.
        errors: By unit, such as "E0".
        difference: The same measure of the change from the previous frame.
        warm_up: How many frames at the start have a score of 0, and count for nothing.
        threshold: Scores above it are flagged. By default, those that are outliers in this video.
    """

    numbers: range
    errors: dict[str, np.ndarray]
    difference: np.ndarray
    warm_up: int
    threshold: float = math.nan

    def __post_init__(self) -> None:
        self.scores = np.mean(list(self.errors.values()), axis=0)
        self.scores[: self.warm_up] = 0
        if math.isnan(self.threshold):
            median = np.median(counted := self.scores[self.warm_up :])
            rise = max(_OUTLIER * np.median(np.abs(counted - median)), _LEAST_RISE * median)
            self.threshold = float(median + rise)
        self.flagged = self.scores > self.threshold

    def events(self, count: int) -> list[Event]:
        """The highest peaks, flagged or not, each apart from those above it."""
        events, left = list[Event](), self.scores.copy()
        while len(events) < count and left.max() > 0:
            peak = first = last = int(left.argmax())
            while self.flagged[first - 1]:  # frame 0 never is
                first -= 1
            while last + 1 < len(left) and self.flagged[last + 1]:
                last += 1
            events.append(Event(peak, first, last))
            left[max(first - _EVENT_GAP, 0) : last + _EVENT_GAP + 1] = 0
        return events

    def auc(self, labels: np.ndarray) -> dict[str, float]:
        """Frame-level ROC AUC of the model and of differencing, given a label for each score."""
        from sklearn.metrics import roc_auc_score  # takes a second to import

        rivals = {"model": self.scores, "differencing": self.difference}
        return {
            name: float(roc_auc_score(labels[self.warm_up :], x[self.warm_up :]))
            for name, x in rivals.items()
        }


def find_anomalies(
    model: PredNetModel,
    video: Video,
    levels: Sequence[int] = (0,),
    warm_up: int = WARM_UP,
    threshold: float | None = None,
    keep: Spool | None = None,
    progress: Progress = silent,
) -> Anomalies:
    """Scores each frame by its prediction errors.

    Args:
        model: Trained on normal footage.
        video: What to search.
        levels: Whose errors to use. The score is their mean.
        warm_up: Frames that the model gets to settle.
        threshold: Scores above it are flagged. By default, those that are outliers in this video.
        keep: Gets each frame as uint8, and after it the map of its errors.
        progress: Told of the frames done.
    """
    count = model.prednet.architecture.levels
    if not levels or not set(levels) <= set(range(count)):
        raise InputError(f"levels must be among the model's, 0 to {count - 1}; got {tuple(levels)}.")
    if len(video) <= check_count("warm_up", warm_up):
        raise InputError(f"{video.source} gives {len(video)} frames, and the first {warm_up} are warm-up.")
    limit = math.nan if threshold is None else check_number("threshold", threshold, zero=True)
    units = {f"E{level}": 2**level for level in levels}
    errors, difference, last = {unit: list[float]() for unit in units}, list[float](), None
    for frames, activity in follow_video(model, video, list(units), progress=progress):
        assert frames is not None
        maps = {unit: 2 * _channel_mean(activity[unit]) for unit in units}  # E has each sign apart
        for unit in units:
            errors[unit] += _strength(maps[unit])
        before = np.concatenate([frames[:1] if last is None else last, frames[:-1]])
        difference += _strength(_channel_mean(np.abs(frames - before)))
        last = frames[-1:]
        if keep is not None:
            rows, columns = map(np.arange, frames.shape[1:3])
            heat = np.mean(
                [maps[unit][:, rows // n][:, :, columns // n] for unit, n in units.items()], axis=0
            )
            for frame, one in zip(as_bytes(frames), heat, strict=True):
                keep.append(frame)
                keep.append(one)
    arrays = {unit: np.array(values) for unit, values in errors.items()}
    return Anomalies(video.numbers, arrays, np.array(difference), warm_up, limit)


def _channel_mean(maps: np.ndarray) -> np.ndarray:
    channels = maps.shape[-1]
    return maps @ np.full(channels, 1 / channels, "float32")  # far faster than a mean over a short axis


def _strength(maps: np.ndarray) -> list[float]:
    """The fourth-power mean of each map: a small, strong error counts for more than noise all over."""
    return (np.square(np.square(maps, dtype="float64")).mean(axis=(1, 2)) ** 0.25).tolist()
