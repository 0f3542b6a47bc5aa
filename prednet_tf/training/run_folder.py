"""A run folder, and the checks that keep one run from overwriting another."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from prednet_tf.errors import InputError
from prednet_tf.files import PARTIAL_PREFIX, parse_json, write_json, write_text
from prednet_tf.weights.loading import RUN_MODEL

FORMAT_VERSION = 1
_MAY_CHANGE = {"recipe.epochs", "execution.precision", "execution.recompute"}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / RUN_MODEL
        self.config = path / "config.json"
        self.history = path / "history.csv"
        self.checkpoint = path / "checkpoint.h5"
        self.loss_plot = path / "loss.png"

    @contextmanager
    def claimed(self, config: dict[str, dict[str, Any]]) -> Iterator[None]:
        """Holds the folder for a run with these settings, if it is free, and new or that same run's."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"Another process is training in {self.path}. Choose another --out.") from None
        try:
            self._check_same_run(json.loads(json.dumps(config)))
            for leftover in self.path.glob(f"{PARTIAL_PREFIX}*"):  # of a process killed while writing
                leftover.unlink()
            write_json(self.config, {"format_version": FORMAT_VERSION, **config})
            yield
        finally:
            lock.release()

    def _check_same_run(self, config: dict[str, dict[str, Any]]) -> None:
        results = [
            path for path in (self.model, self.checkpoint, self.history, self.loss_plot) if path.exists()
        ]
        if not (results or self.config.exists()):
            return
        old = parse_json(self.config.read_bytes(), self.config) if self.config.exists() else None
        if not (isinstance(old, dict) and "format_version" in old and "recipe" in old):
            name = (results or [self.config])[0].name
            raise InputError(f"{self.path} holds a {name} that is not a run's. Choose another --out.")
        if old["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer prednet_tf. Upgrade to continue it.")
        if not results:
            return  # that run saved nothing, so there is nothing to lose
        differences = [
            f"{part}.{key} is {old[part].get(key)} there and {value} here"
            for part, settings in config.items()
            for key, value in settings.items()
            if f"{part}.{key}" not in _MAY_CHANGE and old[part].get(key) != value
        ]
        if differences:
            raise InputError(
                f"{self.path} holds another run: {'; '.join(differences)}. Choose another --out."
            )
        if not self.checkpoint.exists():
            raise InputError(
                f"{self.path} has lost its {self.checkpoint.name}, so it cannot continue. "
                f"Choose another --out, with --from {self.path} to start from its weights."
            )

    def write_history(self, rows: list[dict[str, float]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: f"{value:.7g}" for key, value in row.items()} for row in rows)
        write_text(self.history, text.getvalue())
