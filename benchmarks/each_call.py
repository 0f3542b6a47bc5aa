"""Times each Python call that takes clips or a PredNet, on a small and a large input of odd sizes."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np

from benchmarks.timing import hardware
from prednet_tf import PredNetModel, load, save
from prednet_tf.analysis.anomalies import find_anomalies
from prednet_tf.analysis.evaluation import evaluate
from prednet_tf.data import Split, Video, windows, write_folder

SHAPES = {"Small": (2, 7, 30, 44, 3), "Large": (6, 17, 150, 202, 3)}
ROUNDS = 3


def calls(shape: tuple[int, ...], folder: Path) -> dict[str, Callable[[], Any]]:
    """Each call that runs the model takes it through all of the clips' frames once."""
    clips, length = np.random.default_rng(0).integers(0, 256, shape, "uint8"), shape[1]
    frames = clips.reshape(-1, *shape[2:])
    write_folder(folder, {"test": [(str(n), clip) for n, clip in enumerate(clips)]}, frames[0].shape)
    np.save(folder / "video.npy", frames)
    model = PredNetModel.from_preset("pred2", connectivity="hybrid", cell="gru")
    model.compile(optimizer="adam")
    layer = model.prednet.replace(output_mode="prediction", return_sequences=True)
    inputs = keras.Input(shape[1:], dtype="uint8")
    functional, stream = keras.Model(inputs, layer(inputs)), model.stream()

    def steps() -> None:
        state = None
        for step in range(length):
            _, state = layer.step(clips[:, step], state)

    return {
        "model.predict": lambda: model.predict(clips, verbose=0),
        "model.predict_on_batch": lambda: model.predict_on_batch(clips),
        "model.forecast": lambda: model.forecast(clips[:, :-5], 5),
        "model.features": lambda: model.features(clips, ["R0", "E2"]),
        "model.evaluate": lambda: model.evaluate(clips, verbose=0),
        "stream.push": lambda: [stream.push(frame) for frame in frames],
        "layer(clips)": lambda: layer(clips),
        "layer.step": steps,
        "keras.Model.predict": lambda: functional.predict(clips, verbose=0),
        "evaluate": lambda: evaluate(model, Split(folder, "test"), window=length),
        "find_anomalies": lambda: find_anomalies(model, Video(folder / "video.npy")),
        "model.train_on_batch": lambda: model.train_on_batch(clips),
        "model.fit": lambda: model.fit(clips, verbose=0),
        "windows": lambda: list(windows(folder, "test", length)),
        "save": lambda: save(model, folder / "model.h5"),
        "load": lambda: load(folder / "model.h5"),
    }


def seconds(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def main() -> None:
    print(hardware())
    rows: dict[str, list[str]] = {}
    for shape in SHAPES.values():
        with TemporaryDirectory() as folder:
            for name, call in calls(shape, Path(folder)).items():
                first, *later = (seconds(call) for _ in range(1 + ROUNDS))
                rows.setdefault(name, []).extend(f"{1000 * x:,.0f}" for x in (first, np.median(later)))
    print(
        "| Call |", " | ".join(f"{size}, first (ms) | Later" for size in SHAPES), "|\n|---|---|---|---|---|"
    )
    for name, cells in rows.items():
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
