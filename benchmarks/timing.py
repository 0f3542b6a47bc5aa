"""Timing rivals in turns, and describing the machine that they ran on."""

import os
import platform
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np


def in_turns(rivals: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, np.ndarray]:
    """Seconds for each call. Taking turns spreads the machine's drift over all; two rounds warm up."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 2):
        for name, call in rivals.items():
            began = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - began)
    return {name: np.array(values[2:]) for name, values in seconds.items()}


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> str:
    """The median of the rounds' ratios, with their quartiles."""
    low, middle, high = np.percentile(numerator / denominator, [25, 50, 75])
    return f"{middle:.2f}x ({low:.2f}-{high:.2f})"


def random_clips(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).random(shape, dtype="float32")


def matrix_product_rate(dtype: str) -> float:
    """The best FLOP/s of large products, compiled by the backend."""
    size, depth = 2048, 4
    dense = [keras.layers.Dense(size, use_bias=False, dtype=dtype) for _ in range(depth)]
    last_column = keras.layers.Lambda(lambda x: keras.ops.sum(x, axis=1))
    model = keras.Sequential([keras.Input((size,)), *dense, last_column])
    matrix = keras.ops.convert_to_tensor(random_clips(size, size))
    return 2 * depth * size**3 / in_turns({"": lambda: model.predict_on_batch(matrix)}, 10)[""].min()


def _cpu_info() -> str:
    return path.read_text() if (path := Path("/proc/cpuinfo")).exists() else ""


def has_bfloat16() -> bool:
    return not keras.distribution.list_devices()[0].startswith("cpu") or "bf16" in _cpu_info()


def hardware() -> str:
    name = re.search(r"model name\s*: (.*)", _cpu_info())
    backend = keras.backend.backend()
    return (
        f"{name[1] if name else platform.processor()}, {os.cpu_count()} cores, on "
        f"{keras.distribution.list_devices()[0]}; Keras {keras.__version__}, {backend} "
        f"{__import__(backend).__version__}"
    )
